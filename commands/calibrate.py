"""Calibrates a camera, from files or guided on the robot, and enters the result in a rig file."""

from collections.abc import Sequence

from ..configs.loader import load_settings
from ..experiments.calibration_settings import CalibrateSettings


def main(argv: Sequence[str]) -> None:
    settings = load_settings(CalibrateSettings, argv)
    from ..experiments.calibration import calibrate_camera  # slow, so after the refusals

    calibrate_camera(settings)
