"""Checks the drivers of a rig against the contract that every driver must keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import load_settings
from ..core.errors import ShowonceError
from ..trials.operator.console import Console


@dataclass
class ConformSettings:
    rig: Path = MISSING  # the rig file that names the drivers
    move: bool = False  # also the checks that move the arm and the gripper, once confirmed


def main(argv: Sequence[str]) -> None:
    settings = load_settings(ConformSettings, argv)
    # Slow, so after the settings have been checked.
    from ..robot.conformance import check_rig
    from ..robot.rig import read_rig

    rig = read_rig(settings.rig)
    if settings.move:
        with Console() as console:
            if not console.confirm(
                "The gripper will close and open, and the tool will move by 2 cm and 3 degrees "
                "each way. A faulty driver can do more. Is all clear, with the emergency stop in "
                "your hand?"
            ):
                raise ShowonceError("Not confirmed, so nothing was checked.")
    findings = check_rig(rig, settings.move)
    for finding in findings:
        verdict = "ok  " if finding.problem is None else "FAIL"
        print(f"{verdict} {finding.device}: {finding.check}. {finding.problem or ''}".rstrip())
    if failed := sum(finding.problem is not None for finding in findings):
        raise ShowonceError(f"{failed} of {len(findings)} checks failed.")
    if not settings.move:
        print("Nothing was moved. move=true also checks motion, stopping and the watchdog.")
