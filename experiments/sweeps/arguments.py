"""Gives a command its own folder, and continues whatever an earlier attempt left there."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...configs.loader import peek

DEFAULT_PARENT = Path("runs", "sweeps")


def under_agent(command: str, argv: Sequence[str]) -> Sequence[str]:
    """`wandb agent` sends every run the same `out`, or none, so each takes a folder inside it."""
    sweep_id, run_id = os.environ.get("WANDB_SWEEP_ID"), os.environ.get("WANDB_RUN_ID")
    if not (sweep_id and run_id):
        return argv
    parent = Path(peek(argv, "out") or DEFAULT_PARENT / sweep_id).expanduser()
    return in_folder(command, argv, parent / run_id)


def in_folder(command: str, argv: Sequence[str], folder: Path) -> list[str]:
    """The arguments that start the command in a folder which is its alone, or continue it there."""
    if command == "train":
        if (folder / "settings.yaml").is_file():
            return [f"resume={folder}"]
    elif command == "generate":
        return [*argv, f"out={folder}"]  # which continues by itself
    elif (folder / "run.json").is_file():
        return [*argv, f"out={folder}", "resume=true"]
    return [*argv, f"out={folder}"]
