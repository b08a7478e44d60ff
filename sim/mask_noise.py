"""DOME's ways of spoiling a true mask (section IV-E). The paper gives no sizes; these are ours."""

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array, Mask
from .settings import MASK_NOISES

_WARP_CELLS = 8  # across the image
_LIVE_WARP, _REFERENCE_WARP = 0.02, 3 / 640  # of the image's width, at most: 13 and 3 px of 640


def perlin(rng: Generator, shape: tuple[int, ...], cells: int) -> Array:
    """Gradient noise, scaled to a largest value of 1."""
    rows, columns = np.indices(shape) * cells / max(shape)
    gradients = np.exp(2j * np.pi * rng.random((cells + 1, cells + 1)))
    top, left = rows.astype(int), columns.astype(int)
    noise = np.zeros(shape)
    for row, column in ((top, left), (top, left + 1), (top + 1, left), (top + 1, left + 1)):
        x, y = columns - column, rows - row
        fade_x, fade_y = (1 - t**3 * (6 * t**2 - 15 * t + 10) for t in (abs(x), abs(y)))
        noise += fade_x * fade_y * (gradients[row, column] * (x + 1j * y)).real
    return np.asarray(noise / np.abs(noise).max())


class PerlinWarp:
    """Displaces masks by one fixed, smooth field, of at most `share` of their width."""

    def __init__(self, rng: Generator, shape: tuple[int, ...], share: float) -> None:
        self._y, self._x = (
            (axis + share * shape[1] * perlin(rng, shape, _WARP_CELLS)).astype(np.float32)
            for axis in np.indices(shape)
        )

    def __call__(self, mask: Mask) -> Mask:
        return np.asarray(cv2.remap(mask.astype(np.uint8), self._x, self._y, cv2.INTER_NEAREST) > 0)


def add_artefacts(rng: Generator, mask: Mask, count: int) -> Mask:
    """Adds ragged regions of a tenth to the whole of the mask's area, half of them touching it."""
    spoilt, pixels = mask.astype(np.uint8), np.argwhere(mask)[:, ::-1]
    for _ in range(count if len(pixels) else 0):
        radius_px = np.sqrt(rng.uniform(0.1, 1) * len(pixels) / np.pi)
        centre = rng.choice(pixels) + rng.normal(0, 0.5 * radius_px, 2)
        if rng.random() < 0.5:
            centre = rng.uniform(0, mask.shape[::-1])
        rim = radius_px * rng.uniform(0.6, 1.4, 10) * np.exp(2j * np.pi * np.arange(10) / 10)
        cv2.fillPoly(spoilt, [(centre + np.column_stack([rim.real, rim.imag])).astype(np.int32)], 1)
    return np.asarray(spoilt > 0)


class MaskNoise:
    """One trial's noise, of a kind in MASK_NOISES. Artefacts are drawn anew in each frame."""

    def __init__(self, kind: str, reference_mask: Mask, rng: Generator) -> None:
        self.reference_mask, self._rng = reference_mask, rng
        is_warped, self._artefacts = MASK_NOISES[kind]
        self._warp: PerlinWarp | None = None
        if is_warped:
            shape = reference_mask.shape
            self.reference_mask = PerlinWarp(rng, shape, _REFERENCE_WARP)(reference_mask)
            self._warp = PerlinWarp(rng, shape, _LIVE_WARP)

    def __call__(self, live: Mask) -> Mask:
        if self._warp is not None:
            live = self._warp(live)
        return add_artefacts(self._rng, live, self._artefacts) if self._artefacts else live
