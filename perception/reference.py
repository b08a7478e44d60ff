"""Finds the object that a reference photo is of."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Image, Mask
from ..core.errors import NoObjectError, ShowonceError
from ..networks.segmenter import CONTACT, OBJECT, SegmenterNetwork
from .instances import objects
from .object_maps import ObjectMaps

_REACH = 0.03  # how far a point may miss its object, as a share of the long side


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


def reference_mask(network: SegmenterNetwork, image: Image, point_px: Array | None) -> Mask:
    """The object under the point or, with no point, the one nearest the centre."""
    maps = ObjectMaps(network, image, np.zeros(image.shape[:2], bool))
    logits = maps.mean_logits(image, (0.5, 0.75, 1.0, 1.3))
    aim_px = (np.array(image.shape[1::-1]) - 1) / 2 if point_px is None else point_px
    found = objects(logits[OBJECT], logits[CONTACT])
    if not found:
        raise NoObjectError("No object stands out in the reference. Show it whole, on a table.")
    nearest = min(found, key=lambda mask: _distance_px(mask, aim_px))
    return maps.refined(image, nearest, (0.4, 0.55, 0.7))
