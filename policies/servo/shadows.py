"""Takes cast shadows and bits of table out of the reference's mask: they do not move with it."""

import cv2
import numpy as np

from ...core.arrays import Array, Image, Mask
from .edges import compare_colours
from .table import grown

_WORKING_PX = 640
_TABLE_SAMPLES = 40
_MIN_VOTES = 0.12  # of those samples, of which a few may be parts that the mask missed
_SAME_HUE = 0.05
_MAX_SHARE = 0.35  # beyond it, the object itself is of the table's hue
_MIN_CONTACT = 0.25  # of a shadow's boundary; a handle or a blade touches its object less


def without_shadows(image: Image, mask: Mask) -> Mask:
    """The mask, less the patches along its rim that look like the table, or the table in shade."""
    scale = min(1, _WORKING_PX / max(mask.shape))
    colours = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    colours = cv2.GaussianBlur(colours, (3, 3), 0).astype(np.float32)
    inside = cv2.resize(mask.astype(np.uint8), colours.shape[1::-1]) > 0
    around = colours[grown(inside, 24) & ~grown(inside, 8)]
    if len(around) < _TABLE_SAMPLES:
        return mask
    table = around[:: len(around) // _TABLE_SAMPLES]
    hue_change, ratio = compare_colours(colours[inside][:, None], table)
    is_brighter = (colours[inside].sum(axis=1)[:, None] > table.sum(axis=1)) & (ratio > 1.1)
    is_alike = hue_change < _SAME_HUE
    if (is_alike.mean(axis=1) > _MIN_VOTES).mean() > _MAX_SHARE:
        return mask
    suspect = np.zeros(inside.shape, np.uint8)
    suspect[inside] = (is_alike & (ratio < 3) & ~is_brighter).mean(axis=1) > _MIN_VOTES
    shadows = _hugging_rim(cv2.morphologyEx(suspect, cv2.MORPH_OPEN, np.ones((4, 4))), inside)
    shadows = cv2.resize(grown(shadows, 1).astype(np.uint8), mask.shape[::-1])
    return np.asarray(mask & (shadows == 0))


def _hugging_rim(patches: Array, inside: Mask) -> Mask:
    count, labels = cv2.connectedComponents(patches)
    rim = grown(~inside, 3)
    body = grown(inside & ~rim & (patches == 0), 2)
    boundary = (patches > 0) & grown(patches == 0, 1)
    whole, on_rim, on_body = (
        np.bincount(labels[boundary & part], minlength=count) for part in (inside, rim, body)
    )
    return np.isin(
        labels, np.flatnonzero((on_rim > 0.2 * whole) & (on_body > _MIN_CONTACT * whole))
    )
