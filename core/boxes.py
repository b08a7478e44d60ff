"""Upright boxes in a picture: x0, y0, x1, y1."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Mask

type Box = tuple[float, float, float, float]


def as_box(corners: ArrayLike) -> Box:
    x0, y0, x1, y1 = np.asarray(corners, float).tolist()
    return x0, y0, x1, y1


def centre_of(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def box_around(mask: Mask) -> Box:
    """The box of a mask that is not empty."""
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return as_box((columns[0], rows[0], columns[-1] + 1, rows[-1] + 1))


def areas(boxes: ArrayLike) -> Array:
    corners = np.asarray(boxes, float)
    return np.asarray(np.maximum(corners[..., 2:] - corners[..., :2], 0).prod(-1))


def shared_areas(first: ArrayLike, second: ArrayLike) -> Array:
    """The areas of overlap. The two arrays of boxes broadcast."""
    a, b = np.asarray(first, float), np.asarray(second, float)
    low, high = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return areas(np.concatenate([low, high], -1))


def overlaps(first: ArrayLike, second: ArrayLike) -> Array:
    """Intersection over union."""
    shared = shared_areas(first, second)
    return np.asarray(shared / np.maximum(areas(first) + areas(second) - shared, 1e-9))


def shares_inside(inner: ArrayLike, outer: ArrayLike) -> Array:
    """How much of `inner` lies in `outer`, from 0 to 1."""
    return np.asarray(shared_areas(inner, outer) / np.maximum(areas(inner), 1e-9))


def nesting(first: ArrayLike, second: ArrayLike) -> Array:
    """How much of the smaller box lies in the larger."""
    return np.asarray(np.maximum(shares_inside(first, second), shares_inside(second, first)))


def gaps(first: ArrayLike, second: ArrayLike) -> Array:
    """The distance between the nearest points; 0 for boxes that touch."""
    a, b = np.asarray(first, float), np.asarray(second, float)
    apart = np.maximum(a[..., :2], b[..., :2]) - np.minimum(a[..., 2:], b[..., 2:])
    return np.asarray(np.linalg.norm(np.maximum(apart, 0), axis=-1))
