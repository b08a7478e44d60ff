"""The checks that move nothing. Each one's name says what a driver must do."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.errors import ShowonceError
from ..contract import ArmDriver, CameraDriver, GripperDriver
from ..protocols import Clock, RobotFault
from ..rig_parts import RigFile
from ..supervisor import CYCLE_S

type Check = Callable[[Any, RigFile, Clock], None]  # raises if the driver fails it

_SAMPLES = 25
_MAX_CALL_S = CYCLE_S / 4  # the arm, the gripper and two cameras are read in one cycle


def expect(holds: object, problem: str) -> None:
    if not holds:
        raise ShowonceError(problem)


def _refuses(command: Callable[[], object]) -> None:
    try:
        command()
    except RobotFault:
        return
    raise ShowonceError("It took a command before take_control. It must raise RobotFault.")


def _is_live(read: Callable[[], Any], clock: Clock, max_age_s: float) -> None:
    """Medians, so that a hiccup of the computer is not blamed on the driver."""
    samples = []
    for _ in range(_SAMPLES):
        asked_s = clock.now_s()
        time_s, now_s, again_s = read().time_s, clock.now_s(), read().time_s
        samples.append((time_s, now_s - asked_s, now_s - time_s, again_s != time_s))
        clock.wait_until(asked_s + CYCLE_S)
    times_s = [sample[0] for sample in samples]
    _, call_s, age_s, restamped = np.median(samples, axis=0)
    expect(call_s < _MAX_CALL_S, f"A read takes {1000 * call_s:.0f} ms. Read in a thread.")
    expect(times_s[-1] > times_s[0], "Its time does not advance.")
    expect(all(a <= b for a, b in pairwise(times_s)), "Its time goes backwards.")
    expect(
        -CYCLE_S <= age_s <= max_age_s,
        f"Its data are {age_s:.3g} s old, and the limit is {max_age_s:g}. Date them by "
        "context.clock, and hand out the newest.",
    )
    expect(not restamped, "It dates data by the call, so a dead device would look alive.")


def reports_a_pose_in_metres(arm: ArmDriver, rig: RigFile, clock: Clock) -> None:
    state = arm.state()
    pose = state.base_T_tool
    expect(np.shape(pose) == (4, 4) and np.isfinite(pose).all(), "The pose is no finite 4x4.")
    turn = pose[:3, :3]
    is_rotation = np.allclose(turn.T @ turn, np.eye(3), atol=1e-3) and np.linalg.det(turn) > 0
    expect(is_rotation and np.allclose(pose[3], [0, 0, 0, 1]), "The pose is not rigid.")
    expect(np.linalg.norm(pose[:3, 3]) < 10, f"The tool is at {pose[:3, 3]}. Report metres.")
    if state.wrench is not None:
        is_wrench = np.shape(state.wrench) == (6,) and np.isfinite(state.wrench).all()
        expect(is_wrench, "The wrench must be six finite numbers, or None.")


def gives_fresh_states_without_waiting(arm: ArmDriver, rig: RigFile, clock: Clock) -> None:
    _is_live(arm.state, clock, rig.limits.max_state_age_s)


def refuses_twists_until_armed(arm: ArmDriver, rig: RigFile, clock: Clock) -> None:
    try:
        _refuses(lambda: arm.move(np.zeros(6)))
    finally:
        arm.stop()


def reports_an_opening_in_metres(gripper: GripperDriver, rig: RigFile, clock: Clock) -> None:
    opening_m = gripper.state().opening_m
    expect(
        rig.gripper_shape and -0.005 <= opening_m <= rig.gripper_shape.max_opening_m + 0.005,
        f"The opening is {opening_m:g}, not between 0 and gripper.max_opening_m.",
    )


def refuses_openings_until_armed(gripper: GripperDriver, rig: RigFile, clock: Clock) -> None:
    opening_m = gripper.state().opening_m  # so that nothing moves if it obeys
    _refuses(lambda: gripper.move(opening_m))


def gives_fresh_frames_without_waiting(camera: CameraDriver, rig: RigFile, clock: Clock) -> None:
    _is_live(camera.frame, clock, rig.limits.max_frame_age_s)


def leaves_given_pictures_alone(camera: CameraDriver, rig: RigFile, clock: Clock) -> None:
    image = camera.frame().image
    before = image.copy()
    for _ in range(_SAMPLES):
        clock.wait_until(clock.now_s() + CYCLE_S)
        camera.frame()
        expect(np.array_equal(image, before), "A later picture overwrote it. Copy the buffer.")


def camera_checks(name: str) -> list[Check]:
    def gives_colour_pictures_of_the_set_size(camera: CameraDriver, rig: RigFile, _: Clock) -> None:
        image, capture = camera.frame().image, rig.camera(name).capture
        shape = (capture.height_px or len(image), capture.width_px or image.shape[1], 3)
        expect(
            image.dtype == np.uint8 and image.shape == shape,
            f"A picture is {image.shape} of {image.dtype}, not {shape} of uint8.",
        )

    return [
        gives_colour_pictures_of_the_set_size,
        gives_fresh_frames_without_waiting,
        leaves_given_pictures_alone,
    ]


ARM: list[Check] = [
    reports_a_pose_in_metres,
    gives_fresh_states_without_waiting,
    refuses_twists_until_armed,
]
GRIPPER: list[Check] = [reports_an_opening_in_metres, refuses_openings_until_armed]
