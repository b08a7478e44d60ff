"""Finders that start from the true mask, and DOME's ways of spoiling it."""

from dataclasses import dataclass

import cv2
import numpy as np

_WARP_CELLS = 8  # across the image
_WARP_SHARE = 0.02  # of the image's width, at most: 13 px of 640


@dataclass(frozen=True)
class Found:
    mask: np.ndarray
    score: float = 1.0


def perlin(rng, shape, cells):
    """Gradient noise, scaled to a largest value of 1."""
    rows, columns = np.indices(shape) * cells / max(shape)
    gradients = np.exp(2j * np.pi * rng.random((cells + 1, cells + 1)))
    top, left = rows.astype(int), columns.astype(int)
    noise = np.zeros(shape)
    for row, column in ((top, left), (top, left + 1), (top + 1, left), (top + 1, left + 1)):
        x, y = columns - column, rows - row
        fade_x, fade_y = (1 - t**3 * (6 * t**2 - 15 * t + 10) for t in (abs(x), abs(y)))
        noise += fade_x * fade_y * (gradients[row, column] * (x + 1j * y)).real
    return noise / np.abs(noise).max()


def perlin_warp(rng, shape, most_px):
    """A function that displaces masks by one fixed, smooth field."""
    y, x = (
        (axis + most_px * perlin(rng, shape, _WARP_CELLS)).astype(np.float32)
        for axis in np.indices(shape)
    )
    return lambda mask: cv2.remap(mask.astype(np.uint8), x, y, cv2.INTER_NEAREST) > 0


def add_artefacts(rng, mask, count):
    """Adds ragged regions of a tenth to the whole of the mask's area, half of them touching it."""
    spoilt, pixels = mask.astype(np.uint8), np.argwhere(mask)[:, ::-1]
    for _ in range(count if len(pixels) else 0):
        radius_px = np.sqrt(rng.uniform(0.1, 1) * len(pixels) / np.pi)
        centre = rng.choice(pixels) + rng.normal(0, 0.5 * radius_px, 2)
        if rng.random() < 0.5:
            centre = rng.uniform(0, mask.shape[::-1])
        rim = radius_px * rng.uniform(0.6, 1.4, 10) * np.exp(2j * np.pi * np.arange(10) / 10)
        cv2.fillPoly(spoilt, [(centre + np.column_stack([rim.real, rim.imag])).astype(np.int32)], 1)
    return spoilt > 0


class TrueFinder:
    """Stands in for the Segmenter, with the renderer's masks."""

    threshold = 0.5

    def __init__(self, flight):
        self.flight, self.reference_mask = flight, flight.reference_mask

    def candidates(self, image):
        mask = self.flight.true_masks()[0]
        return [Found(mask)] if mask.any() else []


class NoisyFinder(TrueFinder):
    """Warps every live mask and adds 1 to 3 artefacts. The reference's is up to 3 px off."""

    def __init__(self, flight, rng):
        super().__init__(flight)
        shape = flight.reference_mask.shape
        self.reference_mask = perlin_warp(rng, shape, 3)(flight.reference_mask)
        self._warp = perlin_warp(rng, shape, _WARP_SHARE * shape[1])
        self._rng, self._artefacts = rng, rng.integers(1, 4)

    def candidates(self, image):
        return [
            Found(add_artefacts(self._rng, self._warp(found.mask), self._artefacts))
            for found in super().candidates(image)
        ]
