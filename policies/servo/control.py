"""Turns the offset from the goal into a bounded velocity: vx vy vz wz in the base frame."""

import numpy as np

from ...core.arrays import Array, Pose
from .goal import Offset
from .level import down_direction

MAX_SPEED_M_S = 0.25
MAX_TURN_RAD_S = 1.5
_LIMITS = np.array([MAX_SPEED_M_S, MAX_TURN_RAD_S])
_RAMP_S = 0.25  # from rest to the limits
_GAIN_PER_S = 3.5
_MAX_GAIN_PER_FRAME = 0.3  # stable with up to three frames of latency
_MAX_DESCENT_PER_S = 0.8  # of the height above the object
_RIGHTING_PER_S = 2.5
_MAX_HOVER = 0.25  # of the goal's height


def approach(offset: Offset, period_s: float) -> Array:
    """Circles the object while closing in, so that it stays in view, and comes down last."""
    gain_per_s = min(_GAIN_PER_S, _MAX_GAIN_PER_FRAME / period_s)
    to_anchor_m, drop_m = offset.to_anchor_m, max(-offset.to_anchor_m[2], 0)
    aside = np.linalg.norm((to_anchor_m - offset.wanted_m * drop_m / offset.height_m)[:2])
    hover = max(aside / offset.height_m - 0.05, 0) + 0.2 * max(abs(offset.turn_rad) - 0.3, 0)
    closing_m_s = gain_per_s * (to_anchor_m - offset.wanted_m * (1 + min(hover, _MAX_HOVER)))
    closing_m_s *= _share(np.linalg.norm(closing_m_s), MAX_SPEED_M_S)
    # Braking early keeps latency from carrying the camera below the goal.
    braking_m_s = 0.015 + 0.6 * gain_per_s * max(drop_m - offset.height_m, 0)
    closing_m_s *= _share(-closing_m_s[2], min(braking_m_s, _MAX_DESCENT_PER_S * drop_m))
    turn_rad_s = np.clip(gain_per_s * offset.turn_rad, -MAX_TURN_RAD_S, MAX_TURN_RAD_S)
    circling_m_s = np.cross(to_anchor_m, [0, 0, turn_rad_s])
    return np.append(closing_m_s + circling_m_s, turn_rad_s)


def limited(velocity: Array, previous: Array, period_s: float) -> Array:
    """Scaled down as a whole, which keeps the path. It speeds up gradually and may stop at once."""
    allowed = np.minimum(_LIMITS, _speeds(previous) + _LIMITS * period_s / _RAMP_S)
    return velocity * min(map(_share, _speeds(velocity), allowed, strict=True))


def camera_twist(velocity: Array, base_T_camera: Pose, wanted_down: Array) -> Array:
    """The velocity in the camera's frame, plus whatever undoes a drift of the camera's tilt."""
    down = down_direction(base_T_camera)
    righting_rad_s = _RIGHTING_PER_S * np.cross(wanted_down, down)
    return np.concatenate(
        [velocity[:3] @ base_T_camera[:3, :3], righting_rad_s - velocity[3] * down]
    )


def _speeds(velocity: Array) -> Array:
    return np.array([np.linalg.norm(velocity[:3]), abs(velocity[3])])


def _share(speed: float | np.floating, limit: float) -> float:
    """The factor that brings a speed within its limit."""
    return float(limit / speed) if speed > limit else 1.0
