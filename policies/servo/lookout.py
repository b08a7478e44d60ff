"""What to do while the object is unseen or cut off by the image's border."""

import numpy as np

from ...core.arrays import Array, Mask
from .command import ServoStatus, Stop
from .level import Frame
from .template import Template

_MAX_MISSES = 9
_MAX_RISE_M = 0.06
_MAX_SIDESTEP_M = 0.15
_SPEED_M_S = 0.15
_GAIN_PER_S = 3.0


class Lookout:
    """Rises to a little above the start, and moves towards a glimpse. It never descends."""

    def __init__(self, template: Template, start_z_m: float) -> None:
        self._template = template
        self._ceiling_m = start_z_m + _MAX_RISE_M
        self.reset()

    def reset(self) -> None:
        self._misses = 0
        self._origin_m: Array | None = None
        self._target_m: Array | None = None

    @property
    def is_exhausted(self) -> bool:
        return self._misses >= _MAX_MISSES - 1

    def missed(self, frame: Frame, glimpse: Mask | None, height_m: float) -> str:
        """Takes in a detection that gave no pose, and says what follows. Raises Stop in the end."""
        self._misses += 1
        if self._misses >= _MAX_MISSES:
            raise Stop(ServoStatus.NOT_FOUND, "Nothing in view matches the object.")
        if self._origin_m is None:
            self._origin_m = frame.position_m
        aside_m = complex(*(frame.position_m - self._origin_m)[:2])
        if glimpse is not None:
            centre, _ = self._template.camera.measure(glimpse)
            aside_m += (
                (centre - self._template.home.anchor) * height_m * np.exp(1j * frame.heading_rad)
            )
            aside_m *= _MAX_SIDESTEP_M / max(abs(aside_m), _MAX_SIDESTEP_M)
        x_m, y_m, _ = self._origin_m
        self._target_m = np.array([x_m + aside_m.real, y_m + aside_m.imag, self._ceiling_m])
        return "Looking for the object." if glimpse is None else "Bringing the object into view."

    def velocity(self, frame: Frame) -> Array:
        if self._target_m is None:
            return np.zeros(4)
        velocity_m_s = _GAIN_PER_S * (self._target_m - frame.position_m)
        velocity_m_s[2] = max(velocity_m_s[2], 0)
        velocity_m_s *= _SPEED_M_S / max(float(np.linalg.norm(velocity_m_s)), _SPEED_M_S)
        return np.append(velocity_m_s, 0)
