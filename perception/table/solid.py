"""An object as a simple upright solid."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Array, Pose
from ...core.geometry import make_pose, transform_points

# Plates and trays are bowls, cups are cylinders, and a rod is anything long that lies on its side.
type Kind = Literal["box", "cylinder", "bowl", "bottle", "ball", "rod"]
MAX_SIZE_M = 0.6  # anything larger is furniture, a person or the robot


@dataclass(frozen=True, eq=False)
class Solid:
    kind: Kind
    position_m: Array  # the middle of its underside in the base frame
    yaw_rad: float  # of its length, from the base's x; a half turn is not told apart
    outline_m: Array  # (N, 2): as seen from above, about its middle, with x along its length
    height_m: float

    @property
    def length_m(self) -> float:
        return float(np.ptp(self.outline_m[:, 0]))

    @property
    def width_m(self) -> float:
        return float(np.ptp(self.outline_m[:, 1]))

    @property
    def top_m(self) -> float:
        return float(self.position_m[2] + self.height_m)

    @property
    def base_T_solid(self) -> Pose:
        return make_pose(self.position_m, (0, 0, self.yaw_rad))

    @property
    def footprint_m(self) -> Array:
        """(N, 2): the outline in the base frame."""
        return transform_points(self.base_T_solid, np.pad(self.outline_m, ((0, 0), (0, 1))))[:, :2]

    def moved_to(self, position_m: ArrayLike, yaw_rad: float) -> Solid:
        return replace(self, position_m=np.array(position_m, float), yaw_rad=yaw_rad)
