"""Finds Blender's own Python environment, and installs it on first use."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from ...core.errors import ShowonceError

PYTHON_VARIABLE = "SHOWONCE_BLENDER_PYTHON"
_PYTHON_VERSION = "3.11"
_REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def blender_python() -> Path:
    """An interpreter that imports `bpy` and BlenderProc."""
    if given := os.environ.get(PYTHON_VARIABLE):
        if not Path(given).is_file():
            raise ShowonceError(f"{PYTHON_VARIABLE}={given} is not a file.")
        return Path(given)
    digest = hashlib.sha256(_REQUIREMENTS.read_bytes()).hexdigest()[:8]
    folder = user_cache_path("showonce") / f"blender-{digest}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not (ready.exists() and python.exists()):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not (ready.exists() and python.exists()):  # another process may have installed it
                _install(folder)
                ready.touch()
    return python


def _install(folder: Path) -> None:
    try:
        from uv import find_uv_bin
    except ImportError:
        raise ShowonceError(
            'renderer=blender needs the datagen extra: run `pip install ".[datagen]"` in the '
            "checkout, or set renderer=mujoco."
        ) from None
    print(f"Installing Blender and BlenderProc, once, in {folder}", file=sys.stderr, flush=True)
    for words in (
        ["venv", "--no-project", "--clear", "--python", _PYTHON_VERSION, folder],
        ["pip", "install", "--compile-bytecode", "--python", folder, "-r", _REQUIREMENTS],
    ):
        line = [find_uv_bin(), "--quiet", *map(str, words)]
        done = subprocess.run(line, cwd=folder.parent, capture_output=True, text=True)
        if done.returncode:
            raise ShowonceError(
                f"Blender, which needs Python {_PYTHON_VERSION}, could not be installed: "
                f"{' '.join(done.stderr.split())}\nTry again with a connection, or set "
                f"renderer=mujoco, or set {PYTHON_VARIABLE} to a Python that has {_REQUIREMENTS}."
            )
