"""Tells when the camera is close enough, by zones that widen once it stops getting closer."""

from dataclasses import dataclass

import numpy as np

from .goal import Offset


@dataclass(frozen=True)
class Zone:
    shift: float  # as a share of the goal's height
    turn_deg: float

    def error(self, offset: Offset) -> float:
        """Below 1 inside the zone."""
        return max(offset.shift / self.shift, abs(np.degrees(offset.turn_rad)) / self.turn_deg)

    def holds(self, offset: Offset) -> bool:
        return self.error(offset) < 1


NEAR = Zone(0.04, 4.0)  # parallax is small enough for the full resolution
ARRIVED = Zone(0.004, 0.5)  # and here, for a verdict
_SETTLED = Zone(0.0002, 0.015)


class Progress:
    """Counts frames that bring no gain, which means the same at any frame rate and for any arm."""

    def __init__(self) -> None:
        self.idle_frames = 0
        self._least_error = np.inf
        self._settled_frames = 0

    @property
    def is_settled(self) -> bool:
        return self._settled_frames >= 2  # once may be a pass through the goal

    def record(self, offset: Offset) -> None:
        error = _SETTLED.error(offset)
        if error < 0.97 * self._least_error:
            self._least_error = error
        else:
            self.idle_frames += 1
        is_close = error < 1 + (self.idle_frames / 5) ** 2 and ARRIVED.holds(offset)
        self._settled_frames = self._settled_frames + 1 if is_close else 0
