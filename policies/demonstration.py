"""A demonstration: for each stage, a picture at the bottleneck and the motion that followed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Array, Image, Pose
from ..core.geometry import invert
from ..robot.motion import rotate_twist, twist_between

FROM_START_PX = 320  # of a picture's longer side


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The tool's motion from the bottleneck on, at two or more rising times from 0."""

    times_s: Array  # (N,)
    bottleneck_T_tools: Array  # (N, 4, 4)
    openings_m: Array  # (N,) commanded from that time on; NaN where none is given

    def twists_tool(self) -> Array:
        """(N - 1, 6): the twist over each interval, along the tool's axes at its start."""
        poses, durations_s = self.bottleneck_T_tools, np.diff(self.times_s)
        return np.array(
            [
                rotate_twist(invert(start), twist_between(start, end, duration_s))
                for start, end, duration_s in zip(poses, poses[1:], durations_s, strict=False)
            ]
        )

    def opening_at(self, time_s: float) -> float | None:
        """The last opening commanded up to this time."""
        given = self.openings_m[(self.times_s <= time_s + 1e-6) & ~np.isnan(self.openings_m)]
        return float(given[-1]) if len(given) else None


@dataclass(frozen=True, eq=False)
class Stage:
    image: Image
    trajectory: Trajectory
    point_px: tuple[float, float] | None = None  # on the object; None for the one at the centre
    distance_m: float | None = None  # rough, from the camera to the object


@dataclass(frozen=True, eq=False)
class FromStart:
    """The whole task, from the pose at which trials begin, with a picture for each time.

    The trajectory is relative to `base_T_start`. Its first opening is the one that the gripper was
    keeping then: 0 if it held something.
    """

    base_T_start: Pose
    trajectory: Trajectory
    images: Sequence[Image]  # shrunk to FROM_START_PX at most


@dataclass(frozen=True, eq=False)
class Demonstration:
    stages: Sequence[Stage]
    K: Array
    tool_T_camera: Pose
    origin: Mapping[str, Any] = field(default_factory=dict)  # where it was made; no policy reads it
    from_start: FromStart | None = None  # a second showing, for policies that clone all of it
