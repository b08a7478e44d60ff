"""Coarse-to-Fine imitation (Johns, 2021) at test time: a filtered approach, then the last inch.

The networks tell the pose of a frame that is fixed to the object. The bottleneck is fixed to that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, Image, Pose
from ...core.geometry import invert
from ...robot.motion import rotate_twist, twist_between
from ...robot.safety import shrunk
from ..servo.command import ServoCommand, ServoStatus
from .ctf_views import SmallCamera, planar, yaw_of

type Predictor = Callable[[Image], Array]  # from a top view to x_px, y_px and yaw_rad

_APPROACH_S = 0.5  # time constant, long enough for a pose that is as old as its frame
_SPEED_M_S, _TURN_RAD_S = 0.12, 1.0
_LEVEL_M = 0.01  # from the bottleneck's height, where the approach stops estimating
_NEAR_M, _ARRIVED_M, _RAD_PER_M = 0.002, 0.0005, 8.0


@dataclass(frozen=True, eq=False)
class CtfFacts:
    """What collecting and training found out, besides the weights."""

    base_T_camera: Pose  # at the bottleneck
    base_T_object: Pose  # meanwhile: under the middle of its outline, at the height of its face
    prior_spread_m: float  # of the object's place in a trial, along each axis
    error_spread_m: float  # of the coarse network on held-out pictures, along each axis


class PriorFilter:
    """Fuses estimates of a pose that stands still, each weighted by its inverse variance.

    Poses are planar, and the prior is centred on the identity. Every yaw is as likely at first, and
    the estimates are equally certain, so the yaw is their circular mean.
    """

    def __init__(self, prior_spread_m: float, error_spread_m: float) -> None:
        self._position_m, self._heading = np.zeros(2), 0j
        self.variance_m2, self._error_m2 = prior_spread_m**2, error_spread_m**2

    def update(self, estimate: Pose) -> Pose:
        gain = self.variance_m2 / (self.variance_m2 + self._error_m2)
        self._position_m += gain * (estimate[:2, 3] - self._position_m)
        self.variance_m2 *= 1 - gain
        self._heading += np.exp(1j * yaw_of(estimate))
        x_m, y_m = self._position_m
        return planar(x_m, y_m, float(np.angle(self._heading)))


class CtfAligner:
    """Has no notion of an absent object: it goes where its networks say, and calls that aligned."""

    def __init__(
        self,
        coarse: Predictor,
        fine: Predictor,
        facts: CtfFacts,
        reference: Image,
        K: Array,
        corrections: int,
    ) -> None:
        self._coarse, self._fine, self._facts = coarse, fine, facts
        self._camera, self._corrections = SmallCamera.of(K, reference), corrections
        self._height_m = float(facts.base_T_object[2, 3])
        self._coarse_m, self._fine_m = self._camera.pixels_m(facts.base_T_camera, self._height_m)
        # A person who puts the object back for collecting misses its place by a little, so the
        # demonstration's own picture says where the camera belongs.
        base_T_shown = self._corrected(reference, facts.base_T_camera, facts.base_T_object)
        self._object_T_goal = invert(base_T_shown) @ facts.base_T_camera
        self.reset()

    def reset(self) -> None:
        self._filter = PriorFilter(self._facts.prior_spread_m, self._facts.error_spread_m)
        self._base_T_object, self._is_level = self._facts.base_T_object, False
        self._left = self._corrections

    def step(self, image: Image, base_T_camera: Pose, _time_s: float, /) -> ServoCommand:
        if not self._is_level:
            self._base_T_object = self._filtered(image, base_T_camera)
            self._is_level = abs(self._way(base_T_camera)[2]) < _LEVEL_M
        elif self._left and self._is_within(_NEAR_M, base_T_camera):
            self._base_T_object = self._corrected(image, base_T_camera, self._base_T_object)
            self._left -= 1
        elif self._is_within(_ARRIVED_M, base_T_camera):
            return ServoCommand(status=ServoStatus.ALIGNED)
        twist = shrunk(self._way(base_T_camera) / _APPROACH_S, _SPEED_M_S, _TURN_RAD_S)
        reason = f"{self._left} corrections are left" if self._is_level else "approaching"
        return ServoCommand(rotate_twist(invert(base_T_camera), twist), reason=reason)

    def _way(self, base_T_camera: Pose) -> Array:
        return twist_between(base_T_camera, self._base_T_object @ self._object_T_goal, 1)

    def _is_within(self, distance_m: float, base_T_camera: Pose) -> bool:
        way_m, way_rad = np.linalg.norm(self._way(base_T_camera).reshape(2, 3), axis=1)
        return bool(max(way_m, way_rad / _RAD_PER_M) < distance_m)

    def _filtered(self, image: Image, base_T_camera: Pose) -> Pose:
        camera, base_T_prior = self._camera, self._facts.base_T_object
        base_T_view = camera.view_at(base_T_camera, camera.centre_px, self._height_m)
        size_px = camera.whole_size_px(base_T_camera, self._height_m, self._coarse_m)
        frame = camera.shrink(image)
        view = camera.top_view(frame, base_T_camera, base_T_view, self._coarse_m, size_px)
        estimate = base_T_view @ _in_metres(self._coarse(view), self._coarse_m)
        return np.asarray(base_T_prior @ self._filter.update(invert(base_T_prior) @ estimate))

    def _corrected(self, image: Image, base_T_camera: Pose, base_T_guess: Pose) -> Pose:
        frame = self._camera.shrink(image)
        view = self._camera.top_view(frame, base_T_camera, base_T_guess, self._fine_m)
        return np.asarray(base_T_guess @ _in_metres(self._fine(view), self._fine_m))


def _in_metres(prediction: Array, pixel_m: float) -> Pose:
    x_px, y_px, yaw_rad = prediction
    return planar(x_px * pixel_m, y_px * pixel_m, yaw_rad)
