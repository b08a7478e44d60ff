"""DOME's visual servoing controller, as in section III-C of the paper."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, Image, Mask, Pose
from ..core.pairs import ServoError
from .servo.command import ServoCommand, ServoStatus
from .settings import DomeSettings

_GAINS = np.array([0.07, 0.084, 0.015, 0.4])  # g_x, g_y and g_s in m/s, g_r in rad/s
_PATIENCE = 10  # frames in a row with an empty mask


def normalised_error(error: ServoError, width_px: int, height_px: int) -> Array:
    """Equation 1 before the gains: x, y, scale and rotation, each from -1 to 1."""
    e_x, e_y = error.e_xy_px
    scale = np.clip(error.e_s, 0, 2) - 1
    return np.array([e_x / width_px, e_y / height_px, scale, error.e_r_rad / np.pi])


class DomeServo:
    """Segments, predicts the error, moves in proportion to it, and stops when it is small.

    With `follow`, which finds the last frame's object again, it segments only when that fails.
    """

    def __init__(
        self,
        segment: Callable[[Image], Mask],
        predict: Callable[[Image, Mask], ServoError],
        settings: DomeSettings,
        follow: Callable[[Image, Mask], Mask] | None = None,
    ) -> None:
        self._segment, self._predict, self._follow = segment, predict, follow
        self._gains = settings.gain * _GAINS
        xy, turn = settings.threshold_xy, settings.threshold_deg / 180
        self._thresholds = np.array([xy, xy, settings.threshold_scale, turn])
        self.reset()

    def reset(self) -> None:
        self._unseen = 0
        self._last: Mask | None = None

    def step(self, image: Image, _base_T_camera: Pose, _time_s: float, /) -> ServoCommand:
        mask = self._look(image)
        self._last = mask if mask.any() else self._last
        self._unseen = 0 if mask.any() else self._unseen + 1
        if self._unseen:
            status = ServoStatus.MOVING if self._unseen < _PATIENCE else ServoStatus.NOT_FOUND
            return ServoCommand(status=status, mask=mask, reason="the mask is empty")
        error = normalised_error(self._predict(image, mask), image.shape[1], image.shape[0])
        if (np.abs(error) < self._thresholds).all():
            return ServoCommand(status=ServoStatus.ALIGNED, mask=mask)
        v_x, v_y, v_z, w_z = error * self._gains
        reason = "the predicted error is above the threshold"
        return ServoCommand(np.array([v_x, v_y, v_z, 0, 0, w_z]), mask=mask, reason=reason)

    def _look(self, image: Image) -> Mask:
        if self._follow is not None and self._last is not None:
            mask = self._follow(image, self._last)
            if mask.any():
                return mask
        return self._segment(image)
