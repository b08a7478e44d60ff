"""Finds the object that a reference photo is of, and what else is in it."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Image, Mask
from ..core.errors import NoObjectError, ShowonceError
from ..networks.segmenter import CONTACT, OBJECT, SegmenterNetwork
from .instances import objects
from .object_maps import ObjectMaps

_REACH = 0.03  # how far a point may miss its object, as a share of the long side
_LENIENCIES = (0.0, 1.5, 3.0)  # logits; a point is the user's word that an object is there
_MAX_OTHERS = 6


def check_point(point: ArrayLike, image: Image) -> Array:
    height_px, width_px = image.shape[:2]
    problem = f"point={point} must be an (x, y) pixel of the {width_px}x{height_px} reference."
    try:
        x, y = np.asarray(point, float).reshape(2)
    except (TypeError, ValueError) as error:
        raise ShowonceError(problem) from error
    if not (0 <= x < width_px and 0 <= y < height_px):
        raise ShowonceError(problem)
    return np.array([x, y])


def _distance_px(mask: Mask, point_px: Array) -> float:
    return float(np.linalg.norm(np.argwhere(mask) - point_px[::-1], axis=1).min())


def _surrounds(mask: Mask, point_px: Array) -> bool:
    """Whether the point is on or near the object, or in a hole of it."""
    x, y = point_px.astype(int)
    enclosed = all(ray.any() for ray in (mask[y, :x], mask[y, x:], mask[:y, x], mask[y:, x]))
    return enclosed or _distance_px(mask, point_px) <= _REACH * max(mask.shape)


def _chosen(logits: Array, point_px: Array | None) -> Mask:
    centre_px = (np.array(logits.shape[:0:-1]) - 1) / 2
    aim_px = centre_px if point_px is None else point_px
    for leniency in _LENIENCIES[:1] if point_px is None else _LENIENCIES:
        found = objects(logits[OBJECT] + leniency, logits[CONTACT])
        if found := [mask for mask in found if point_px is None or _surrounds(mask, point_px)]:
            return min(found, key=lambda mask: _distance_px(mask, aim_px))
    where = "in the reference" if point_px is None else "at the point in the reference"
    raise NoObjectError(f"No object stands out {where}. Show it whole, on a plainer surface.")


def reference_masks(
    network: SegmenterNetwork, image: Image, point_px: Array | None
) -> tuple[Mask, list[Mask]]:
    """The object under the point (with none, the one nearest the centre), and the largest others."""
    maps = ObjectMaps(network, image, np.zeros(image.shape[:2], bool))
    logits = maps.mean_logits(image, (0.5, 0.75, 1.0, 1.3))
    mask = maps.refined(image, _chosen(logits, point_px), (0.4, 0.55, 0.7))
    others = [
        other for other in objects(logits[OBJECT], logits[CONTACT]) if mask[other].mean() < 0.1
    ]
    return mask, sorted(others, key=np.count_nonzero, reverse=True)[:_MAX_OTHERS]
