"""Gives a command its own folder, and continues whatever an earlier attempt left there."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...configs.loader import peek
from ...core.weights_files import SETTINGS_NAME
from ..evaluation_resuming import RUN_FILE

DEFAULT_PARENT = Path("runs", "sweeps")
MAKE_DATA = ("generate", "import")  # the same command continues them
_SETTINGS_FILES = {"train": SETTINGS_NAME, "evaluate": RUN_FILE}


def under_agent(command: str, argv: Sequence[str]) -> Sequence[str]:
    """`wandb agent` sends every run the same `out`, or none, so each takes a folder inside it."""
    sweep_id, run_id = os.environ.get("WANDB_SWEEP_ID"), os.environ.get("WANDB_RUN_ID")
    if not (sweep_id and run_id) or peek(argv, "resume"):
        return argv
    parent = Path(peek(argv, "out") or DEFAULT_PARENT / sweep_id).expanduser()
    if parent.name == run_id:  # a further process of the same run
        return argv
    return in_folder(command, argv, parent / run_id)


def in_folder(command: str, argv: Sequence[str], folder: Path) -> list[str]:
    """The arguments that start the command in a folder which is its alone, or continue it there."""
    if command in MAKE_DATA or not can_continue(command, folder):
        return [*argv, f"out={folder}"]
    return [f"resume={folder}"] if command == "train" else [*argv, f"out={folder}", "resume=true"]


def can_continue(command: str, folder: Path) -> bool:
    """Scoring cannot, and neither can a run that was cut before it had recorded its settings."""
    return command in MAKE_DATA or (folder / _SETTINGS_FILES[command]).is_file()
