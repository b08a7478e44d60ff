"""Finds places on a table that leave room for fingers, and that the head can see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.random import Generator
from shapely.geometry.base import BaseGeometry

from ...core.arrays import Pose
from ...core.geometry import invert, project, transform_points
from ...robot.rig import FixedCamera
from ..layout import random_pose
from .items import Item

AREA_M = np.array([0.54, 0.36])  # in which the middles of objects lie
GAP_M, FINGER_GAP_M = 0.015, 0.03
MAX_HIDDEN = 0.25  # of an object, by any one other
_TRIES = 60


class Crowded(Exception):
    """This draw led to no table on which the moves can be made."""


@dataclass(frozen=True, eq=False)
class Spot:
    """An item in a place, and the gap that it needs."""

    item: Item
    base_T_item: Pose
    gap_m: float
    camera: FixedCamera

    @cached_property
    def outline(self) -> BaseGeometry:
        return self.item.outline(self.base_T_item)

    @cached_property
    def silhouette(self) -> BaseGeometry:
        camera_T_base = invert(self.camera.base_T_camera)
        corners_m = transform_points(camera_T_base, self.item.corners_m(self.base_T_item))
        return shapely.LineString(project(self.camera.K, corners_m)).convex_hull

    def distance_m(self, other: Spot) -> float:
        return float(np.linalg.norm((self.base_T_item - other.base_T_item)[:2, 3]))

    def suits(self, others: list[Spot]) -> bool:
        if any(self.outline.distance(o.outline) < max(self.gap_m, o.gap_m) for o in others):
            return False
        picture = shapely.box(0, 0, self.camera.width_px, self.camera.height_px)
        return picture.contains(self.silhouette) and not any(map(self._hides, others))

    def _hides(self, other: Spot) -> bool:
        shared = self.silhouette.intersection(other.silhouette).area
        return bool(shared > MAX_HIDDEN * min(self.silhouette.area, other.silhouette.area))


def free_spot(
    item: Item, gap_m: float, camera: FixedCamera, others: list[Spot], rng: Generator
) -> Spot:
    """Anywhere in the area, at any yaw."""
    for _ in range(_TRIES):
        spot = Spot(item, random_pose(rng, AREA_M), gap_m, camera)
        if spot.suits(others):
            return spot
    raise Crowded
