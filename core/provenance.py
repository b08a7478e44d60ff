"""What a result records about the code and the files that made it."""

import hashlib
import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

from .. import __version__

_ROOT = Path(__file__).resolve().parents[1]


@cache
def code_version() -> str:
    """The release, and the commit where it is known: `0.1.0+1a2b3c4d5e6f`, or `…-dirty`."""
    commit = _checkout_commit() if (_ROOT / ".git").exists() else _installed_commit()
    return f"{__version__}+{commit}" if commit else __version__


def _checkout_commit() -> str:
    if shutil.which("git") is None:
        return ""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    return subprocess.run(command, cwd=_ROOT, capture_output=True, text=True).stdout.strip()


def _installed_commit() -> str:
    """The commit that pip recorded, if it installed from a git URL."""
    from importlib import metadata  # slow, and every command imports this file

    for distribution in metadata.distributions(name="showonce", path=[str(_ROOT.parent)]):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        return str(origin.get("vcs_info", {}).get("commit_id", ""))[:12]
    return ""


def file_sha256(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
