"""Keeps one run from writing over another."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from ..core.errors import ShowonceError
from ..core.files import PARTIAL_SUFFIX

_LOCK = ".lock"


def require_unused(out: Path, advice: str = "Choose another.") -> None:
    if out.exists() and (not out.is_dir() or not all(map(_is_leftover, out.iterdir()))):
        raise ShowonceError(f"out={out} exists and is not an empty folder. {advice}")


def require_new_run(out: Path) -> None:
    require_unused(out, f"Choose another, or continue a training run with resume={out}.")


def _is_leftover(path: Path) -> bool:
    """Of a run that was killed before it had written anything."""
    return path.name == _LOCK or (path.name.startswith(".") and path.suffix == PARTIAL_SUFFIX)


def new_folder(parent: Path, name: str) -> Path:
    """A path that does not exist yet: the name itself, or else with the first free number."""
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(path for each in names if not (path := parent / each).exists())


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Holds the folder for this process. The system frees it, however the process ends."""
    out.mkdir(parents=True, exist_ok=True)
    with (out / _LOCK).open("w") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise ShowonceError(f"Another process is writing to {out}.") from error
        yield
