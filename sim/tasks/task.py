"""What a simulated task consists of: objects, a scripted demonstration and a judge."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Pose
from ...core.geometry import invert, looking_down, make_pose, rotation_vector
from ..bodies import Body
from ..manipulator import MAX_OPENING_M, TOOL_T_CAMERA
from ..physics import Physics

OPEN, SHUT = MAX_OPENING_M, 0.0
HANDLE_M = 0.012  # the width of the handles of tools that are fixed to the gripper


@dataclass(frozen=True)
class Waypoint:
    """Where the task's tip goes next, in the target's frame, and how long it takes."""

    position_m: tuple[float, float, float]
    duration_s: float
    opening_m: float | None = None  # commanded as the move starts; None keeps the last
    tilt_rad: float = 0.0  # positive points the fingers towards the target's +y


@dataclass(frozen=True, eq=False)
class Target:
    """An object that the robot aligns with, and what it then does: one stage."""

    body: Body
    script: Sequence[Waypoint]
    symmetry: int = 1  # equivalent yaws in a full turn; 0 for a round object
    room_m: Sequence[tuple[float, float]] = ((0, 0.075),)  # (y, radius) of discs to keep free

    @property
    def target_T_bottleneck(self) -> Pose:
        """The tool's pose with the camera over the object, high enough to see all of it."""
        model = self.body.model
        height_m = max(0.26, model.extents_m[2] + max(0.19, 2.8 * model.radius_m))
        return np.asarray(looking_down((0, 0, height_m)) @ np.linalg.inv(TOOL_T_CAMERA))

    def bottleneck_error(self, physics: Physics) -> tuple[float, float]:
        """The tool's metres and radians from the nearest equivalent of the bottleneck.

        The distance is that of the point of the tool's frame which belongs on the object's axis,
        so that it does not count the yaw twice.
        """
        offset = physics.pose("tool", self.body.name) @ invert(self.target_T_bottleneck)
        yaw_rad = np.arctan2(offset[1, 0], offset[0, 0])
        if self.symmetry:
            step_rad = 2 * np.pi / self.symmetry
            yaw_rad = step_rad * np.round(yaw_rad / step_rad)
        turn_rad = rotation_vector(make_pose(rotvec_rad=(0, 0, -yaw_rad)) @ offset)
        return float(np.linalg.norm(offset[:3, 3])), float(np.linalg.norm(turn_rad))


class Task(ABC):
    """Subclasses take a random generator, which decides how their objects look."""

    targets: Sequence[Target]
    tip_m: tuple[float, float, float] = (0, 0, 0)  # what waypoints steer, in the tool frame
    fixed_tool: Body | None = None  # bolted to the gripper
    held: Body | None = None  # between the fingers at the start, placed in the tool frame
    opening_m: float = OPEN  # at the start
    inked: Body | None = None  # the body on which a marker leaves `Physics.ink_m`

    def target_T_tool(self, waypoint: Waypoint) -> Pose:
        target_T_tip = looking_down(waypoint.position_m, tilt_rad=waypoint.tilt_rad)
        return np.asarray(target_T_tip @ make_pose(-np.array(self.tip_m)))

    def watch(self, physics: Physics) -> None:  # noqa: B027 (most tasks leave no trace)
        """Called after each step, to record what the final state would not show."""

    def errors(self, physics: Physics) -> list[tuple[float, float]]:
        """How far objects are from their goals, in metres and radians, if the task has such."""
        return []

    @abstractmethod
    def failure(self, physics: Physics) -> str | None:
        """Why the task is not done, from the physical state alone; None if it is done."""
