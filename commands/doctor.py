"""Checks a rig without moving it, and gives a fix for each problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import check_range, load_settings
from .arguments import name_bare_argument


@dataclass
class DoctorSettings:
    rig: Path = MISSING  # the rig file; may be given without `rig=`
    duration_s: float = 2.0  # for which the devices are watched

    def __post_init__(self) -> None:
        check_range("duration_s", self.duration_s, 0.2, 600)


def main(argv: Sequence[str]) -> None:
    settings = load_settings(DoctorSettings, name_bare_argument(argv, "rig"))
    # Slow, so after the settings have been checked.
    from ..robot.doctor import examine
    from ..robot.doctor_checks import Level
    from ..robot.rig import read_rig

    problems = 0
    for subject, findings in examine(read_rig(settings.rig), settings.duration_s).items():
        print(subject)
        for level, text in findings:
            print(f"  {level:<8}{text}")
            problems += level is Level.PROBLEM
    print(f"{problems} problem(s)." if problems else "No problems.", "Nothing was moved.")
    if problems:
        raise SystemExit(1)
