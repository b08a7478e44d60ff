"""Objects with the weight and the hollows that picking them up and filling them need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import ConvexHull
from shapely.geometry.base import BaseGeometry
from trimesh.remesh import subdivide_to_size

from ...core.arrays import Array, Pose
from ...core.geometry import invert, transform_points
from ...core.scene import Model
from ..bodies import Body, hidden_hull, hull
from ..tasks.grasp import MAX_HEIGHT_M, MAX_WIDTH_M

_EDGE_M = 0.008  # of the triangles that are dealt out among convex pieces
_SECTORS, _BANDS, _SLICES = 16, 3, 5
_LONG_M = 0.14  # longer things may be bent, or thin in part
_DENSITY_KG_M3, _MASSES_KG, _DISH_KG_M2 = 900.0, (0.03, 0.4), 7.0
_MIN_HEIGHT_M = 0.015
_TIPPING_RAD = np.radians(15)


@dataclass(frozen=True, eq=False)
class Item:
    """A model that stands on z = 0, with its length along y."""

    model: Model

    @cached_property
    def height_m(self) -> float:
        return float(self.model.extents_m[2])

    @cached_property
    def floor_m(self) -> float:
        """The height of the surface on which something put in its middle would stand."""
        points_m = self._triangles_m.reshape(-1, 3)
        near = np.linalg.norm(points_m[:, :2], axis=1) < _EDGE_M
        return float(points_m[near, 2].max(initial=0))

    @cached_property
    def is_dish(self) -> bool:
        """Whether it has a floor with a rim all round, as bowls, plates and mugs have."""
        points_m = self._triangles_m.reshape(-1, 3)
        rim_m = points_m[points_m[:, 2] > 0.8 * self.height_m]
        return 0 < self.floor_m < self.height_m / 2 and len(set(_sectors(rim_m))) == _SECTORS

    @cached_property
    def is_movable(self) -> bool:
        """Whether it stands firmly, and the fingers fit around it or around its rim."""
        foot_m = self._corners_m[self._corners_m[:, 2] < 0.002, :2]
        foot = shapely.MultiPoint(foot_m).convex_hull.buffer(0)
        margin_m = np.tan(_TIPPING_RAD) * max(self.height_m, 0.06) / 2
        stands = foot.buffer(-margin_m).contains(self.outline(np.eye(4)).centroid)
        fits = self.model.extents_m[0] <= MAX_WIDTH_M or (self.is_dish and self.height_m > 0.035)
        return bool(stands and fits and _MIN_HEIGHT_M <= self.height_m <= MAX_HEIGHT_M)

    def corners_m(self, base_T_item: Pose) -> Array:
        """Those of its convex hull."""
        return transform_points(base_T_item, self._corners_m)

    def outline(self, base_T_item: Pose) -> BaseGeometry:
        """Its convex hull, seen from above."""
        return shapely.LineString(self.corners_m(base_T_item)[:, :2]).convex_hull

    def resting_height_m(self, item: Item, self_T_item: Pose) -> float:
        """The z at which an upright item, lowered from above this pose, first touches this one."""
        points_m = transform_points(invert(self_T_item), self._triangles_m.reshape(-1, 3))
        outline = item.outline(np.eye(4))
        under_m = points_m[shapely.contains_xy(outline, points_m[:, 0], points_m[:, 1])]
        planes = item._hull.equations[item._hull.equations[:, 2] < -0.05]
        underside_m = (-(under_m[:, :2] @ planes[:, :2].T + planes[:, 3]) / planes[:, 2]).max(1)
        return float(self_T_item[2, 3] + (under_m[:, 2] - underside_m).max(initial=0))

    def body(self, name: str) -> Body:
        low_kg, high_kg = _MASSES_KG
        mass_kg = _DENSITY_KG_M3 * self._hull.volume
        if self.is_dish:
            mass_kg = _DISH_KG_M2 * self.outline(np.eye(4)).area
        pieces = [hull(self.model.parts).decorative(), *map(hidden_hull, self._convex_pieces_m)]
        return Body(name, pieces, min(max(mass_kg, low_kg), high_kg))

    @cached_property
    def _hull(self) -> ConvexHull:
        return ConvexHull(self.model.vertices_m)

    @cached_property
    def _corners_m(self) -> Array:
        return np.asarray(self._hull.points[self._hull.vertices])

    @cached_property
    def _triangles_m(self) -> Array:
        """(N, 3, 3): the surface, in small triangles."""
        fine = [subdivide_to_size(p.vertices_m, p.faces, _EDGE_M) for p in self.model.parts]
        return np.concatenate([vertices_m[faces] for vertices_m, faces in fine])

    @cached_property
    def _convex_pieces_m(self) -> list[Array]:
        """MuJoCo collides convex shapes only, so a dish is a floor in rings of staves."""
        if not self.is_dish and self.model.extents_m[1] < _LONG_M:
            return [self._corners_m]
        centres_m = self._triangles_m.mean(axis=1)
        if self.is_dish:
            in_wall = self._triangles_m[:, :, 2].max(axis=1) > self.floor_m + 0.001
            bands = (_BANDS * centres_m[:, 2] / (self.height_m + 1e-6)).astype(int)
            cells = np.where(in_wall, _sectors(centres_m) * _BANDS + bands, -1)
        else:
            cells = np.floor(_SLICES * (centres_m[:, 1] / self.model.extents_m[1] + 0.5) * 0.999)
        clouds_m = [self._triangles_m[cells == cell].reshape(-1, 3) for cell in np.unique(cells)]
        return [_hull_corners_m(cloud_m) for cloud_m in clouds_m if _has_volume(cloud_m)]


def _sectors(points_m: Array) -> Array:
    turns = np.arctan2(points_m[:, 1], points_m[:, 0]) / (2 * np.pi)
    return np.asarray(np.floor(turns * _SECTORS).astype(int) % _SECTORS)


def _has_volume(points_m: Array) -> bool:
    return bool(np.linalg.eigvalsh(np.cov(points_m.T))[0] > 0.0001**2)


def _hull_corners_m(points_m: Array) -> Array:
    return np.asarray(points_m[ConvexHull(points_m).vertices])
