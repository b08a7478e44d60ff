"""Saves most of the cost of a clip from a fixed camera, by rendering only what has changed.

Each frame is first rendered small. Where that differs clearly from what is already drawn, a
window is rendered at full size. Elsewhere, as in soft shadows, the small picture only shades.
"""

from collections.abc import Callable

import cv2
import numpy as np

from ..core.arrays import Image
from ..core.boxes import Box, box_around

type Window = tuple[int, int, int, int]  # left, top, right and bottom, in pixels

SHRINK = 4
_CLEAR_CHANGE = 12  # of 255
_MARGIN_PX = 6  # kept around a change, and as much again rendered: a window's rim denoises badly
_GRID_PX = 16  # the denoiser gives the same picture for windows that start on this grid
_DARK = 12  # added to both sides of a ratio of brightness, which would be noise near black


def _pixels(window: Window) -> tuple[slice, slice]:
    return slice(window[1], window[3]), slice(window[0], window[2])


class PatchedPicture:
    def __init__(self, width_px: int, height_px: int) -> None:
        self._size_px = (width_px, height_px)
        self._sharp = np.zeros((height_px, width_px, 3), np.uint8)
        # The small picture, enlarged, as it was when each pixel was last rendered at full size.
        self._blurred_then = np.full(self._sharp.shape, np.inf, np.float32)

    def update(self, small: Image, render: Callable[[Window], Image]) -> Image:
        """The next frame, given its small picture and a way to render a window of it."""
        blurred = cv2.resize(small, self._size_px, interpolation=cv2.INTER_LINEAR)
        blurred = blurred.astype(np.float32) + _DARK
        changed = np.abs(blurred - self._blurred_then).max(axis=2) > _CLEAR_CHANGE
        if changed.any():
            kept = self._grown(box_around(changed), 1)
            window, drawn = self._grown(kept, _GRID_PX), np.empty_like(self._sharp)
            drawn[_pixels(window)] = render(window)
            self._sharp[_pixels(kept)] = drawn[_pixels(kept)]
            self._blurred_then[_pixels(kept)] = blurred[_pixels(kept)]
        return np.asarray(cv2.convertScaleAbs(self._sharp * (blurred / self._blurred_then)))

    def _grown(self, box: Box, grid_px: int) -> Window:
        low = np.floor(np.subtract(box[:2], _MARGIN_PX) / grid_px)
        high = np.ceil(np.add(box[2:], _MARGIN_PX) / grid_px)
        corners = (grid_px * np.array([low, high])).clip(0, self._size_px)
        left, top, right, bottom = corners.astype(int).ravel().tolist()
        return left, top, right, bottom
