"""DOME H: the servoing error worked out from two masks, with no network (section IV-C1)."""

import cv2
import numpy as np

from ...core.arrays import Array, Image, Mask
from ...core.pairs import ServoError, centroid_px

_TURNS_DEG = np.arange(-180, 180)
_RINGS = 128


def median_px(mask: Mask) -> Array:
    """(x, y) that halves a mask's area each way. Pixels count as squares, so it has fractions."""
    middle = []
    for axis in (0, 1):
        areas = np.cumsum([0, *np.count_nonzero(mask, axis=axis)])
        middle.append(np.interp(areas[-1] / 2, areas, np.arange(len(areas)) - 0.5))
    return np.array(middle)


def _polar(mask: Mask, radius_px: float) -> Array:
    """(360 degrees, rings) from 0 to 1, about the centroid: unlike the median, it turns along."""
    centre_px, flags = centroid_px(mask).tolist(), cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    size = (_RINGS, len(_TURNS_DEG))
    return np.asarray(cv2.warpPolar(mask * np.uint8(255), size, centre_px, radius_px, flags) / 255)


class TurnMatcher:
    """Template matching of masks, once their centroids and areas have been made the same.

    In polar coordinates a turn is a shift, so one FFT gives the intersection at every turn.
    """

    def __init__(self, reference: Mask) -> None:
        reach_px = np.linalg.norm(np.argwhere(reference)[:, ::-1] - centroid_px(reference), axis=1)
        self._radius_px, self._area_px = float(reach_px.max()) + 2, np.count_nonzero(reference)
        shares = _polar(reference, self._radius_px) * np.arange(_RINGS)  # a ring's area grows
        self._spectrum = np.fft.rfft(shares / shares.sum(), axis=0).conj()

    def ious(self, live: Mask) -> Array:
        """With the live mask taken to be turned clockwise by -180°, -179°, … 179°."""
        scale = np.sqrt(np.count_nonzero(live) / self._area_px)
        spectrum = np.fft.rfft(_polar(live, scale * self._radius_px), axis=0)
        shared = np.fft.irfft((self._spectrum * spectrum).sum(axis=1))[_TURNS_DEG]
        return np.asarray(shared / (2 - shared))


def best_turn_deg(ious: Array, tie_iou: float) -> int:
    """The top of the nearest peak that is within `tie_iou` of the highest; 0 if every turn is.

    Noise would otherwise choose anew in each frame among a symmetric mask's equal turns.
    """
    tied = ious >= ious.max() - tie_iou
    if tied.all():
        return 0
    peaks = np.cumsum(~tied)  # neighbours that are tied share a number
    peaks[peaks == 0] = peaks[-1]  # a peak may lie across the half turn
    nearest = np.argmin(np.where(tied, np.abs(_TURNS_DEG), np.inf))
    return int(_TURNS_DEG[np.argmax(np.where(tied & (peaks == peaks[nearest]), ious, -1))])


class HandCraftedPredictor:
    """Stands where DOME has its servoing network."""

    def __init__(self, reference_mask: Mask, tie_iou: float) -> None:
        self._median_px, self._area_px = median_px(reference_mask), np.count_nonzero(reference_mask)
        self._turns, self._tie_iou = TurnMatcher(reference_mask), tie_iou

    def __call__(self, _image: Image, mask: Mask) -> ServoError:
        e_x, e_y = median_px(mask) - self._median_px
        e_r_rad = np.radians(best_turn_deg(self._turns.ious(mask), self._tie_iou))
        e_s = self._area_px / np.count_nonzero(mask)
        return ServoError((float(e_x), float(e_y)), float(e_s), float(e_r_rad))
