"""Where the object is in the robot's base frame, and so where the camera has to go."""

import cmath
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.geometry import wrap_angle
from .level import Frame, Warp

_HEIGHTS_M = (0.02, 3.0)
_BASELINES_M = (0.004, 0.04)  # the least that gives depth, and the most that is waited for
_PRIOR_BASELINE_M = 0.006  # the caller's distance counts as much as a move this long
_AVERAGED = 3
_MAX_WIND_RAD = np.radians(225)


def _ray(point: complex, heading_rad: float) -> Array:
    """A level point as a direction in the base frame that drops by one."""
    offset = point * cmath.rect(1, heading_rad)
    return np.array([offset.real, offset.imag, -1.0])


@dataclass(frozen=True, eq=False)
class _Sighting:
    """The anchor lies at `position_m + height_m * ray`, for the reference's height above it."""

    position_m: Array
    ray: Array
    heading_rad: float  # of the camera at the goal


@dataclass(frozen=True, eq=False)
class Offset:
    """How far the camera is from the goal. Vectors are in the base frame."""

    to_anchor_m: Array
    wanted_m: Array  # what `to_anchor_m` would be at the goal, for the camera's present heading
    turn_rad: float

    @property
    def height_m(self) -> float:
        """Of the goal above the object."""
        return float(-self.wanted_m[2])

    @property
    def shift(self) -> float:
        """The distance left once the turn is made, as a share of the goal's height."""
        return float(np.linalg.norm(self.to_anchor_m - self.wanted_m)) / self.height_m


class Goal:
    """One picture fixes the goal up to the reference's height. The camera's motion gives that.

    A wrong height only scales the remaining move, so it cannot shift the final pose.
    """

    def __init__(self, home: Warp, height_m: float) -> None:
        self._home = home
        self.height_m = height_m
        self._heights = deque([(height_m, _PRIOR_BASELINE_M**2)], maxlen=60)
        self._past: deque[_Sighting] = deque(maxlen=30)
        self._recent: deque[_Sighting] = deque(maxlen=_AVERAGED)
        self._headings_rad: tuple[float, float] | None = None  # first and latest, not wrapped
        self._turn_rad = 0.0

    @property
    def anchor_m(self) -> Array:
        anchors_m = [seen.position_m + self.height_m * seen.ray for seen in self._recent]
        return np.asarray(np.mean(anchors_m, axis=0))

    @property
    def heading_rad(self) -> float:
        return cmath.phase(sum(cmath.rect(1, seen.heading_rad) for seen in self._recent))

    def anchor_for(self, frame: Frame, warp: Warp) -> Array:
        """Where the anchor would be if this warp were true."""
        return frame.position_m + self.height_m * _ray(warp.anchor, frame.heading_rad) / warp.scale

    def observe(self, frame: Frame, warp: Warp, *, is_steady: bool = False) -> None:
        """Takes in a measurement. Steady ones, made close to the goal, are averaged."""
        ray = _ray(warp.anchor, frame.heading_rad) / warp.scale
        sighting = _Sighting(frame.position_m, ray, frame.heading_rad + warp.turn_rad)
        self._triangulate(sighting)
        if not is_steady:
            self._recent.clear()
        self._recent.append(sighting)

    def aim(self, anchor_m: Array, heading_rad: float) -> None:
        """Sets out for another goal than the one last seen."""
        self._recent.clear()
        self._past.clear()
        self._recent.append(_Sighting(anchor_m, np.zeros(3), heading_rad))

    def offset(self, frame: Frame) -> Offset:
        return Offset(
            self.anchor_m - frame.position_m,
            self.height_m * _ray(self._home.anchor, frame.heading_rad),
            self._turn_to_goal(frame.heading_rad),
        )

    def predict(self, frame: Frame) -> Warp:
        """The warp that this frame should show if the object has stayed put."""
        offset = self.offset(frame)
        x_m, y_m, z_m = offset.to_anchor_m
        drop_m = max(-z_m, 0.2 * self.height_m)
        anchor = complex(x_m, y_m) / drop_m * cmath.rect(1, -frame.heading_rad)
        return Warp(cmath.rect(self.height_m / drop_m, offset.turn_rad), anchor)

    def _turn_to_goal(self, heading_rad: float) -> float:
        """The short way, unless that reverses a half turn under way or winds the wrist too far."""
        first_rad, latest_rad = self._headings_rad or (heading_rad, heading_rad)
        latest_rad += wrap_angle(heading_rad - latest_rad)
        turn_rad = wrap_angle(self.heading_rad - heading_rad)
        other_rad = turn_rad - math.copysign(2 * np.pi, turn_rad)
        is_under_way = abs(other_rad - self._turn_rad) < 0.5
        winds_up = abs(turn_rad) > 0.5 and abs(latest_rad + turn_rad - first_rad) > _MAX_WIND_RAD
        self._headings_rad = (first_rad, latest_rad)
        self._turn_rad = other_rad if is_under_way or winds_up else turn_rad
        return self._turn_rad

    def _triangulate(self, new: _Sighting) -> None:
        """The height is a weighted median over pairs of sightings, which a nudge cannot drag."""
        moves_m = [np.linalg.norm(new.position_m - old.position_m) for old in self._past]
        if moves_m and moves_m[-1] < _BASELINES_M[0]:
            return
        self._past.append(new)
        if not moves_m:
            return
        far = [index for index, move_m in enumerate(moves_m) if move_m > _BASELINES_M[1]]
        old = self._past[far[-1] if far else int(np.argmax(moves_m))]
        move_m, change = new.position_m - old.position_m, old.ray - new.ray
        height_m = move_m @ move_m / max(move_m @ change, 1e-12)  # the noise is all in `change`
        is_static = np.linalg.norm(move_m - height_m * change) < 0.6 * np.linalg.norm(move_m)
        if is_static and _HEIGHTS_M[0] < height_m < _HEIGHTS_M[1]:
            self._heights.append((height_m, min(move_m @ move_m, _BASELINES_M[1] ** 2)))
            heights_m, weights = np.array(self._heights).T
            median_m = np.quantile(heights_m, 0.5, weights=weights, method="inverted_cdf")
            self.height_m = float(median_m)
