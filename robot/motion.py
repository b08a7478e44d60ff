"""Twists and poses. A twist is the velocity of a frame's origin and its spin, in base axes."""

import numpy as np

from ..core.arrays import Array, Pose
from ..core.geometry import invert, make_pose, rotation_vector


def advance(base_T_frame: Pose, twist: Array, duration_s: float) -> Pose:
    """Where the frame is after moving at a constant twist."""
    moved = make_pose(rotvec_rad=twist[3:] * duration_s) @ base_T_frame
    moved[:3, 3] = base_T_frame[:3, 3] + twist[:3] * duration_s
    return np.asarray(moved)


def twist_between(start: Pose, end: Pose, duration_s: float) -> Array:
    """The constant twist that takes `start` to `end`, turning the short way."""
    turn_rad = rotation_vector(end @ invert(start))
    return np.asarray(np.concatenate([end[:3, 3] - start[:3, 3], turn_rad]) / duration_s)


def interpolate(start: Pose, end: Pose, fraction: float) -> Pose:
    return advance(start, twist_between(start, end, 1), fraction)


def pose_at(times_s: Array, poses: Array, time_s: float) -> Pose:
    """The pose along a timed path, which stands still before its start and after its end."""
    place = float(np.interp(time_s, times_s, np.arange(len(times_s))))
    before = int(place)
    return interpolate(poses[before], poses[min(before + 1, len(poses) - 1)], place - before)


def rotate_twist(a_T_b: Pose, twist_b: Array) -> Array:
    """The same point's twist along a's axes."""
    return np.asarray((twist_b.reshape(2, 3) @ a_T_b[:3, :3].T).ravel())


def carrying_twist(base_T_tool: Pose, tool_T_frame: Pose, twist_frame: Array) -> Array:
    """The tool's twist that gives a frame fixed to it, such as the camera, its own twist."""
    base_T_frame = base_T_tool @ tool_T_frame
    twist = rotate_twist(base_T_frame, twist_frame)
    twist[:3] += np.cross(twist[3:], base_T_tool[:3, 3] - base_T_frame[:3, 3])
    return twist
