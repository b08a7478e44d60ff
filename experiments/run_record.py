"""What a resume must know even if the run was killed before its first checkpoint."""

import json
import os
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ..core.errors import ShowonceError
from ..core.files import write_atomically
from .recipe import published_command, read_recipe

FORMAT_VERSION = 1
RECORD_NAME = "run.json"


@dataclass
class RunRecord:
    wandb_id: str
    commands: list[str]
    finished_at: int | None = None  # the step after which W&B got the weights and the trials

    def save(self, out: Path) -> None:
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_atomically(out / RECORD_NAME, json.dumps(content, indent=1).encode())


def continued_record(
    out: Path, argv: Sequence[str], steps_done: int, checkpoint_id: str | None
) -> RunRecord:
    """The run's record with this command added, or the first one of a new run."""
    if (path := out / RECORD_NAME).is_file():
        record = _read(path)
    else:  # the first release kept these in its checkpoints and its recipe
        wandb_id = checkpoint_id or os.environ.get("WANDB_RUN_ID") or secrets.token_hex(6)
        record = RunRecord(wandb_id, read_recipe(out).get("commands", []), steps_done or None)
    record.commands.append(published_command(argv))
    return record


def _read(path: Path) -> RunRecord:
    try:
        content = json.loads(path.read_bytes())
        if (version := content.pop("format_version")) == FORMAT_VERSION:
            return RunRecord(**content)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ShowonceError(f"{path} is damaged. Delete it, and resume.") from error
    raise ShowonceError(f"{path} has format version {version}. Upgrade showonce to read it.")
