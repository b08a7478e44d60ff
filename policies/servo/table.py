"""Completes masks by colour: a network drops thin parts that plainly differ from the table."""

import cv2
import numpy as np
from scipy.ndimage import maximum_filter

from ...core.arrays import Array, Image, Mask

_LEVELS = 32  # of each colour channel
_SHADES = (1.08, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.42)
_RARE = 0.003  # of the table's pixels
_MIN_SAMPLES = 500
_RIM_PX = 4


def grown(mask: Mask, by_px: int) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((2 * by_px + 1,) * 2)) > 0)


def off_table(image: Image, objects: Mask) -> Mask:
    """Pixels of a colour that is rare away from `objects`, and is no common one in shade."""
    colours = cv2.GaussianBlur(image, (3, 3), 0)
    table = colours[::3, ::3][~grown(objects, max(objects.shape) // 50)[::3, ::3]]
    if len(table) < _MIN_SAMPLES:
        return np.zeros_like(objects)
    shaded = np.concatenate([cv2.convertScaleAbs(table, alpha=shade) for shade in _SHADES])
    counts = np.bincount(_bins(shaded), minlength=_LEVELS**3).reshape((_LEVELS,) * 3)
    is_rare = maximum_filter(counts, 3).ravel() < _RARE * len(table)
    rare = is_rare[_bins(colours)].astype(np.uint8)
    return np.asarray(cv2.morphologyEx(rare, cv2.MORPH_OPEN, np.ones((3, 3))) > 0)


def completed(mask: Mask, standing_out: Mask) -> Mask:
    """The mask and what stands out next to it, but for cables and fingers, which leave the view."""
    rim = grown(mask, _RIM_PX)  # kept out, or a sliver along it would join all parts into one
    count, labels = cv2.connectedComponents((standing_out & ~rim).astype(np.uint8))
    numbers = labels.astype(int)
    joins = np.bincount(numbers[grown(rim, 1)], minlength=count) > 0
    joins[np.concatenate([[0], numbers[0], numbers[-1], numbers[:, 0], numbers[:, -1]])] = False
    return np.asarray(mask | joins[numbers] | (standing_out & rim))


def _bins(colours: Array) -> Array:
    red, green, blue = np.moveaxis(colours // (256 // _LEVELS), -1, 0).astype(np.int32)
    return np.asarray((red * _LEVELS + green) * _LEVELS + blue)
