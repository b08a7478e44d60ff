"""What `showonce doctor` looks for in a rig file and in its devices' readings, with the fixes."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

import numpy as np

from ..core.arrays import Image
from ..core.errors import ShowonceError
from ..core.geometry import rotation_vector
from ..core.images import check_image
from .guard import PERIOD_S
from .paths import path_problem
from .protocols import ArmState, Frame, GripperState
from .rig_parts import RigFile

_SLOW_STOP_S = 0.2
_DARK, _CLIPPED, _CLIPPED_SHARE, _DRIFT = 25, 250, 0.3, 0.1
_TIMING_FIXES = {
    "max_state_age_s": "Use a cable, not Wi-Fi, and raise the rate at which the arm reports.",
    "max_frame_age_s": "Raise rate_hz, shorten exposure_s, or give it a USB 3 port of its own.",
}


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "PROBLEM"


type Finding = tuple[Level, str]


def of_file(rig: RigFile) -> Iterator[Finding]:
    yield Level.OK, f"{rig.path} is read" + (", and is simulated." if rig.simulated else ".")
    try:
        rig.require_workspace()
    except ShowonceError as error:
        yield Level.PROBLEM, str(error)
    if rig.table_height_m is None:
        yield Level.PROBLEM, "Give table.height_m, the z of the table's top in the base frame."
    if not rig.cameras:
        yield Level.PROBLEM, "It has no camera. Add wrist_camera or fixed_camera."
    for name in rig.cameras:
        try:
            rig.calibration(name)
        except ShowonceError:
            fix = f"Run `showonce calibrate rig={rig.path} mount={name} board=…`."
            yield Level.PROBLEM, f"The {name} camera is not calibrated. {fix}"
    if rig.arm and rig.tool.payload_kg is None:
        yield Level.NOTE, "It has no tool.payload_kg, so the controller's own setting holds."
    for key in ("watchdog_s", *_TIMING_FIXES):
        if (limit_s := getattr(rig.limits, key)) > _SLOW_STOP_S:
            travel = f"the tool can go {100 * limit_s * rig.limits.speed_m_s:.0f} cm before a stop"
            yield Level.NOTE, f"limits.{key} is {limit_s:g}, so {travel}. Lower it if you can."


def of_timing(rig: RigFile, key: str, rate_hz: float, ages_s: Sequence[float]) -> Iterator[Finding]:
    limit_s, oldest_s = getattr(rig.limits, key), max(ages_s)
    measured = f"{rate_hz:.0f} readings a second, up to {1000 * oldest_s:.0f} ms old"
    if rate_hz == 0:
        yield Level.PROBLEM, "It is connected, but nothing new comes from it. Restart it."
    elif min(ages_s) < -limit_s:
        fix = "Synchronise its computer's clock with this one."
        yield Level.PROBLEM, f"Its readings are dated {-min(ages_s):.2f} s ahead. {fix}"
    elif not oldest_s <= limit_s:
        yield Level.PROBLEM, f"{measured}, over limits.{key} = {limit_s:g}. {_TIMING_FIXES[key]}"
    elif rate_hz < 0.9 / PERIOD_S:
        yield Level.PROBLEM, f"{measured}, and policies need 10. {_TIMING_FIXES[key]}"
    elif oldest_s + 1 / rate_hz > limit_s:
        yield Level.NOTE, f"{measured}, so one lost reading stops the arm. {_TIMING_FIXES[key]}"
    else:
        yield Level.OK, f"{measured}."


def of_arm(rig: RigFile, state: ArmState) -> Iterator[Finding]:
    wrench = np.zeros(6) if state.wrench is None else state.wrench
    if not np.isfinite([*state.base_T_tool.ravel(), *wrench]).all():
        yield Level.PROBLEM, "Its pose or its force is not finite. Restart its controller."
        return
    where = "The tool is at x {:.3f}, y {:.3f}, z {:.3f} m".format(*state.base_T_tool[:3, 3])
    if rig.table_height_m is not None and state.base_T_tool[2, 3] < rig.table_height_m - 0.005:
        yield Level.PROBLEM, f"{where}, under the table. Check tool.offset_m and table.height_m."
    elif rig.has_workspace and path_problem(rig.limits, state.base_T_tool):
        fix = "Move it inside with the pendant, or check the limits and tool.offset_m."
        yield Level.PROBLEM, f"{where}, outside the workspace. {fix}"
    else:
        turn = "[{:.3f}, {:.3f}, {:.3f}]".format(*rotation_vector(state.base_T_tool))
        yield Level.OK, f"{where}, with rotation_rad {turn}."
    if state.wrench is None:
        yield Level.NOTE, "It reports no force, so limits.force_n cannot stop it."


def of_gripper(rig: RigFile, state: GripperState) -> Iterator[Finding]:
    widest_m = rig.gripper_shape.max_opening_m if rig.gripper_shape else 0.0
    opening = f"It is open by {1000 * state.opening_m:.0f} mm"
    if -0.005 <= state.opening_m <= widest_m + 0.005:
        yield Level.OK, f"{opening}."
    else:
        yield Level.PROBLEM, f"{opening}, not 0 to {1000 * widest_m:.0f}. Check max_opening_m."


def of_camera(
    rig: RigFile, name: str, driver: object, frames: Sequence[Frame], rate_hz: float
) -> Iterator[Finding]:
    entry = rig.camera(name)
    try:
        first, last = (check_image(frames[index].image, "Its picture") for index in (0, -1))
        if entry.lens is not None:
            entry.lens.undistort(last)
    except ShowonceError as error:
        yield Level.PROBLEM, str(error)
        return
    size = f"Its pictures are {last.shape[1]}x{last.shape[0]}"
    yield Level.OK, size + (", as calibrated." if entry.lens else ".")
    if (asked_hz := entry.capture.rate_hz) and 0 < rate_hz < 0.8 * min(asked_hz, 100):
        yield Level.NOTE, f"It is slower than its rate_hz, {asked_hz:g}. Shorten exposure_s."
    if getattr(driver, "is_recording", False):
        level = Level.NOTE if rig.simulated else Level.PROBLEM
        yield level, "It plays a recording, by which no real arm may move. Name a live camera."
        return
    if rate_hz and not rig.simulated and np.array_equal(first, last):
        yield Level.PROBLEM, "Its picture never changes, not even by noise. Uncover or restart it."
    yield from _of_exposure(name, getattr(driver, "locked", {}), first, last)


def _of_exposure(
    name: str, locked: dict[str, float], first: Image, last: Image
) -> Iterator[Finding]:
    if locked:
        values = ", ".join(f"{key}: {value:g}" for key, value in locked.items())
        yield Level.OK, f"Locked at {values}. Under {name}_camera, these hold on every run."
    if loose := [key for key in ("exposure_s", "white_balance_k") if key not in locked]:
        yield Level.NOTE, f"{' and '.join(loose)}: not locked from here. Do it in the camera."
    brightness = float(last.mean())
    if brightness < _DARK:
        yield Level.PROBLEM, "Its picture is dark. Uncover it, add light or raise exposure_s."
    elif (share := (last.min(axis=2) >= _CLIPPED).mean()) > _CLIPPED_SHARE:
        yield Level.PROBLEM, f"{share:.0%} of its picture is pure white. Lower exposure_s or gain."
    elif (drift := abs(float(first.mean()) / brightness - 1)) > _DRIFT:
        fix = "Keep the scene still, lock the exposure, and look for a flickering lamp."
        yield Level.PROBLEM, f"Its brightness changed by {drift:.0%}. {fix}"
