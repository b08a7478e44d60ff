"""Turns the fits of an object's silhouettes into solids."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
import shapely
from scipy.special import softmax
from shapely.geometry.base import BaseGeometry

from ...core.arrays import Array
from ...core.objects.shapes import rectangle
from .families import FAMILIES, KINDS, TURNS_RAD, Sections, sections
from .fitting import Fits, fit_one, fit_together, spills
from .silhouette import Silhouette, on_plane
from .solid import Solid

type Relation = Literal["on", "in"]

_BENT_SOLIDITY = 0.82  # no convex solid explains a silhouette that fills less of its hull
_CONVEX_SOLIDITY = 0.94  # one silhouette that fills more shows that the others were hidden
_MAX_SPILL = 2.0  # in units of noise
_SPILL_RATIO = 3.0  # over that of a silhouette's own solid
_WHOLE_SHARE = 0.85
_HANDLE_WIDTH_M = 0.014
_BEARS = {  # the odds of each family, for a thing that something was put on or in
    "on": {"box": 1, "mat": 1.5, "disc": 3, "plate": 3, "can": 0.3, "tin": 0.3},
    "in": {"bowl": 3, "basin": 3, "tray": 3, "cup": 1, "mug": 1, "box": 0.1, "can": 0.1},
}


def fit_all(silhouettes: Sequence[Silhouette]) -> Fits:
    alone = [fit_one(each) for each in silhouettes]
    return alone[0] if len(alone) == 1 else fit_together(silhouettes, alone)


def as_support(fits: Fits, relation: Relation | None) -> Fits:
    """The fits, ranked again if another object was put on or in this one."""
    if relation is None:
        return fits
    odds = np.array([_BEARS[relation].get(name, 1e-6) for name in FAMILIES])
    return fits.ranked(fits.cost - np.log(odds[fits.family]))


def is_bent(silhouettes: Sequence[Silhouette]) -> bool:
    """From one side a banana looks straight, and a neighbour can bite into anything."""
    solidities = [each.solidity for each in silhouettes]
    return bool(np.mean(solidities) < _BENT_SOLIDITY and max(solidities) < _CONVEX_SOLIDITY)


def solids(silhouettes: Sequence[Silhouette], fits: Fits) -> list[Solid]:
    """The object as it stands in each silhouette. Where it lies on another face, on its own."""
    if is_bent(silhouettes):
        height_m = float(np.median([_thickness_m(each) for each in silhouettes]))
        return [_carved(each, height_m) for each in silhouettes]
    shared = _best(silhouettes, fits)
    if len(silhouettes) > 1:
        for index, spill in enumerate(spills(silhouettes, fits)):
            one = silhouettes[index : index + 1]
            if spill > _MAX_SPILL and spill > _SPILL_RATIO * spills(one, fit_one(*one))[0]:
                shared[index] = _best(one, fit_one(*one))[0]
    return shared


def _expected(fits: Fits) -> tuple[Sections, Array]:
    """The best fit and its poses. A rim alone may be a plate's or a bowl's, so round fits blend."""
    leaders = fits.leaders(1)
    is_round = TURNS_RAD[leaders.family] == 0
    alike = leaders.subset(is_round if is_round[0] else np.arange(1))
    weights = softmax(-alike.cost)
    solid = Sections._make(weights @ each for each in sections(alike.family, alike.shape))
    return solid, np.tensordot(weights, alike.poses, 1)


def _best(silhouettes: Sequence[Silhouette], fits: Fits) -> list[Solid]:
    solid, poses = _expected(fits)
    length_m, width_m, corner_m = (each.max() for each in solid[:3])
    outline: BaseGeometry = shapely.Polygon(rectangle(2 * length_m, 2 * width_m, 0.999 * corner_m))
    if solid.tip_m[0] > 0:
        outline |= shapely.box(0, -_HANDLE_WIDTH_M / 2, solid.tip_m[0], _HANDLE_WIDTH_M / 2)
    shift_m = (outline.bounds[0] + outline.bounds[2]) / 2
    outline_m = shapely.get_coordinates(outline)[:-1] - [shift_m, 0]
    return [
        Solid(
            KINDS[fits.family[0]],
            np.array([x_m + shift_m * np.cos(yaw), y_m + shift_m * np.sin(yaw), each.floor_m]),
            float(yaw % (2 * np.pi)),
            outline_m,
            float(solid.z_m[-1]),
        )
        for each, (x_m, y_m, yaw) in zip(silhouettes, poses, strict=True)
    ]


def _thickness_m(silhouette: Silhouette) -> float:
    depth_px = cv2.distanceTransform(silhouette.mask.astype(np.uint8), cv2.DIST_L2, 5)
    return float((2 * depth_px.max() - 1) * silhouette.pixel_m)


def _shadow(silhouette: Silhouette, height_m: float) -> BaseGeometry:
    """What the silhouette covers of the plane at this height above its floor."""
    points_m = on_plane(silhouette.camera, silhouette.contour_px, silhouette.floor_m + height_m)
    return shapely.concave_hull(shapely.MultiPoint(points_m[:, :2]), ratio=0.1)


def _carved(silhouette: Silhouette, height_m: float) -> Solid:
    """A bent or branched object, taken to lie flat and to be as high as it is thick."""
    middle = _shadow(silhouette, 0.5 * height_m)
    carved = _shadow(silhouette, 0.4 * height_m) & _shadow(silhouette, 0.6 * height_m)
    largest = max(shapely.get_parts(carved), key=shapely.area, default=middle)
    # Fingers can cut an outline into pieces, of which the largest is only one end.
    is_whole = largest.area > max(middle.area / 2, _WHOLE_SHARE * carved.area)
    outline = largest if is_whole else middle
    points_m = shapely.get_coordinates(outline.simplify(silhouette.pixel_m))[:-1]
    centre_m, sides_m, angle_deg = cv2.minAreaRect(points_m.astype(np.float32))
    yaw_rad = float(np.radians(angle_deg + 90 * (sides_m[1] > sides_m[0])) % np.pi)
    axes: Array = np.array(
        [[np.cos(yaw_rad), -np.sin(yaw_rad)], [np.sin(yaw_rad), np.cos(yaw_rad)]]
    )
    position_m = np.array([*centre_m, silhouette.floor_m])
    return Solid("rod", position_m, yaw_rad, (points_m - centre_m) @ axes, height_m)
