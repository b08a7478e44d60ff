"""Verdicts and errors from the simulator's ground truth."""

import numpy as np

from ..core.geometry import invert, make_pose, rotation_vector
from ..sim.physics import Physics
from ..sim.tasks.task import Target, Task


def judge(task: Task, physics: Physics) -> str | None:
    """Why the task is not done, or None. What the policy believes plays no part."""
    return "the arm made a protective stop" if physics.stopped else task.failure(physics)


def bottleneck_error(target: Target, physics: Physics) -> tuple[float, float]:
    """How far the tool is from the nearest equivalent of the bottleneck, in metres and radians.

    The distance is that of the point of the tool's frame which belongs on the object's axis, so
    that it does not count the yaw twice.
    """
    offset = physics.pose("tool", target.body.name) @ invert(target.target_T_bottleneck)
    yaw_rad = np.arctan2(offset[1, 0], offset[0, 0])
    if target.symmetry:
        step_rad = 2 * np.pi / target.symmetry
        yaw_rad = step_rad * np.round(yaw_rad / step_rad)
    turn_rad = rotation_vector(make_pose(rotvec_rad=(0, 0, -yaw_rad)) @ offset)
    return float(np.linalg.norm(offset[:3, 3])), float(np.linalg.norm(turn_rad))
