"""Finds the object that a reference photo is of, and what else is in it."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Image, Mask
from ..core.errors import NoObjectError, ShowonceError
from ..networks.outliner import outlines
from ..networks.segmenter import CONTACT, OBJECT, SegmenterNetwork
from .instances import blobs, iou, objects
from .object_maps import ObjectMaps

_REACH = 0.03  # how far a point may miss its object, as a share of the long side
_ZOOMS = (0.4, 0.6, 0.9)  # a reference is a close-up, so its object is large
_CONTACT_DOUBT = 2.0  # logits; to lose a part of the object is worse than to gain a neighbour
_SPECK_SHARE = 0.001  # of the picture
_MAX_SHARE = 0.8  # more than this is the table
_CLEAR = 0.8  # how sure SAM must be of an object that the U-Net does not see
_MAX_OTHERS = 6


def check_point(point: ArrayLike, image: Image) -> Array:
    height_px, width_px = image.shape[:2]
    problem = f"point={point!s} must be an (x, y) pixel of the {width_px}x{height_px} reference."
    try:
        x, y = np.asarray(point, float).reshape(2)
    except (TypeError, ValueError) as error:
        raise ShowonceError(problem) from error
    if not (0 <= x < width_px and 0 <= y < height_px):
        raise ShowonceError(problem)
    return np.array([x, y])


def _distance_px(mask: Mask, point_px: Array) -> float:
    return float(np.linalg.norm(np.argwhere(mask) - point_px[::-1], axis=1).min())


def _nearest(masks: list[Mask], point_px: Array) -> Mask:
    return min(masks, key=lambda mask: _distance_px(mask, point_px))


def _surrounds(mask: Mask, point_px: Array) -> bool:
    """Whether the point is on or near the object, or in a hole of it."""
    x, y = point_px.astype(int)
    enclosed = all(ray.any() for ray in (mask[y, :x], mask[y, x:], mask[:y, x], mask[y:, x]))
    return enclosed or _distance_px(mask, point_px) <= _REACH * max(mask.shape)


def _innermost_px(mask: Mask) -> Array:
    depth_px = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3)
    return np.array(np.unravel_index(depth_px.argmax(), mask.shape)[::-1], float)


def _outlined(image: Image, point_px: Array, rough: Mask) -> Mask:
    """SAM draws the better line, but only the U-Net knows a whole object from one of its parts."""
    readings = [
        each for each in outlines(image, point_px, rough) if 0 < each.mask.mean() < _MAX_SHARE
    ]
    if rough.any():  # a reading may leave out a shadow, but not half of the object
        readings = [each for each in readings if each.mask[rough].mean() > 0.55]
    else:
        readings = [each for each in readings if min(each.confidence, each.stability) > _CLEAR]
    best = max(
        readings,
        key=lambda each: each.confidence + 2 * each.stability + 0.6 * iou(each.mask, rough),
        default=None,
    )
    pieces = blobs(rough if best is None else best.mask)
    largest_px = max(map(np.count_nonzero, pieces), default=0)
    if not (kept := [piece for piece in pieces if piece.sum() > 0.05 * largest_px]):
        raise NoObjectError("No object stands out at the point in the reference.")
    return np.asarray(np.any(kept, axis=0))


def reference_masks(
    network: SegmenterNetwork, image: Image, point_px: Array | None
) -> tuple[Mask, list[Mask]]:
    """The object under the point (by default the most central one), and the largest others."""
    nothing = np.zeros(image.shape[:2], bool)
    logits = ObjectMaps(network, image, nothing).mean_logits(image, _ZOOMS)
    found = objects(logits[OBJECT], logits[CONTACT] - _CONTACT_DOUBT)
    if point_px is None:
        if not found:
            raise NoObjectError("No object stands out in the reference. Give a point on it.")
        centre_px = (np.array(image.shape[1::-1]) - 1) / 2
        sizeable = [mask for mask in found if mask.mean() > _SPECK_SHARE] or found
        point_px = _innermost_px(_nearest(sizeable, centre_px))
    near = [mask for mask in found if _surrounds(mask, point_px)]
    rough = _nearest(near, point_px) if near else nothing
    if near and not rough[int(point_px[1]), int(point_px[0])]:
        point_px = _innermost_px(rough)
    mask = _outlined(image, point_px, rough)
    others = [other for other in found if mask[other].mean() < 0.1]
    return mask, sorted(others, key=np.count_nonzero, reverse=True)[:_MAX_OTHERS]
