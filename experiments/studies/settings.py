"""The settings of `showonce study`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...configs.launching import Launching
from ...configs.loader import check_choice, check_range, peek
from ...core.errors import ShowonceError

SCALES = ("paper", "reduced", "smoke")


@dataclass
class StudySettings(Launching):
    name: str | None = (
        None  # dome/gains, dome or FILE.yaml, or several with commas; none lists them
    )
    scale: str = "reduced"  # or paper, or smoke: the least that runs every step
    out: Path = Path("runs/studies")  # studies in one folder share their runs
    workers: int | None = None  # cores to keep busy; default: all, as far as the memory allows
    dry_run: bool = False  # true: check every step's settings, and list the runs
    report: bool = False  # true: run nothing, and make the tables of what has been recorded

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("scale", self.scale, SCALES)
        check_range("workers", self.workers, 1, 256)
        if self.dry_run and self.report:
            raise ShowonceError("Give dry_run=true or report=true, not both.")


def study_names(argv: Sequence[str]) -> list[str]:
    """Ahead of the other settings, since the studies say which further keys there are."""
    text = peek(argv, "name") or ""
    return [text] if Path(text).is_file() else [name for name in text.split(",") if name]
