"""From clicks to a mask. The costly encoding of a photo is made once, for all its clicks."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from ..core.arrays import Array, Mask
from ..core.images import resize
from .media import Media

if TYPE_CHECKING:
    from ..networks.outliner import Outliner

_KEPT_PHOTOS = 8
_SPECK_SHARE = 0.03  # of the largest part


class Click(NamedTuple):
    x_px: int
    y_px: int
    is_inside: bool


class Outlining:
    def __init__(self, media: Media, side_px: int) -> None:
        self._media, self._side_px = media, side_px
        self._lock = threading.Lock()  # a click waits for an encoding under way
        self._encoded = lru_cache(_KEPT_PHOTOS)(self._encode)

    def prepare(self, photo: str) -> Outliner:
        with self._lock:
            return self._encoded(photo, self._media.path(photo).stat().st_mtime_ns)

    def finish(self) -> None:
        """Waits for an encoding under way: torch aborts if Python ends in the middle of one."""
        with self._lock:
            self._encoded.cache_clear()

    def _encode(self, photo: str, _written_ns: int) -> Outliner:
        from ..networks.outliner import Outliner  # the other jobs need no torch

        return Outliner(resize(self._media.photo(photo).image, self._side_px, self._side_px))

    def mask(self, photo: str, clicks: list[Click], choice: int) -> Mask:
        """At the photo's own size. `choice` counts through one click's readings, surest first."""
        size_px, table = self._media.photo(photo).size_px, np.array(clicks)
        points_px = (table[:, :2] + 0.5) * self._side_px / np.array(size_px) - 0.5
        readings = self.prepare(photo).clicked(points_px, table[:, 2])
        readings.sort(key=lambda reading: -reading.confidence)
        logits = _without_specks(readings[choice % len(readings)].logits, table, size_px)
        return np.asarray(resize(logits, *size_px) > 0)


def _without_specks(logits: Array, clicks: Array, size_px: tuple[int, int]) -> Array:
    """Drops stray bits, which are too small to see and click away, unless one was clicked."""
    _, parts, statistics, _ = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    is_speck = areas < _SPECK_SHARE * areas[1:].max(initial=0)
    x, y = (clicks[clicks[:, 2] > 0, :2] * len(logits) // np.array(size_px)).T
    is_speck[0] = is_speck[parts[y, x]] = False
    return np.where(is_speck[parts], -logits, logits)
