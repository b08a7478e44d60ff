"""The peer: SIFT and RANSAC, given true masks and the true distance, with Servo's controller."""

import cv2
import numpy as np

from showonce.core.geometry import project
from showonce.policies.servo.command import ServoCommand, ServoStatus
from showonce.policies.servo.control import approach, camera_twist, limited
from showonce.policies.servo.goal import Goal
from showonce.policies.servo.level import Frame, LevelCamera, Picture, Warp, down_direction
from showonce.policies.servo.progress import Zone

_MIN_INLIERS = 5
_MIN_CONTRAST = 0.01  # the default, 0.04, finds next to nothing on plain objects
_RATIO = 0.8
_FRAMES_TO_SETTLE = 8


class SiftServo:
    """Without matches it goes by the mask's centre and area, in the hope of some from closer."""

    def __init__(self, flight):
        self._flight, self._sift = flight, cv2.SIFT_create(contrastThreshold=_MIN_CONTRAST)
        self._camera = LevelCamera(flight.K, down_direction(flight.object_T_goal))
        anchor, self._area = self._camera.measure(flight.reference_mask)
        self._goal = Goal(Warp(1, anchor), flight.distance_m / np.hypot(1, abs(anchor)))
        points, self._descriptors = self._features(flight.reference, flight.reference_mask)
        self._points = points - anchor
        self._velocity, self._frames_close = np.zeros(4), 0

    def step(self, image, base_T_camera, time_s):
        mask = self._flight.true_masks()[0]
        if not mask.any():
            return ServoCommand(status=ServoStatus.NOT_FOUND)
        heading_rad = self._camera.heading_rad(base_T_camera)
        frame = Frame(Picture(self._camera, image), base_T_camera[:3, 3], heading_rad)
        warp = self._matched_warp(image, mask)
        self._goal.observe(frame, warp or self._mask_warp(mask), is_steady=self._frames_close > 2)
        offset = self._goal.offset(frame)
        self._frames_close += Zone(0.008, 1.0).holds(offset)
        if self._frames_close > _FRAMES_TO_SETTLE:
            return ServoCommand(status=ServoStatus.ALIGNED if warp else ServoStatus.AMBIGUOUS)
        period_s = 1 / self._flight.conditions.rate_hz
        self._velocity = limited(approach(offset, period_s), self._velocity, period_s)
        return ServoCommand(camera_twist(self._velocity, base_T_camera, self._camera.down))

    def _features(self, image, mask):
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        found, descriptors = self._sift.detectAndCompute(grey, mask.astype(np.uint8))
        pixels = np.array([(*point.pt, 1) for point in found]).reshape(-1, 3)
        return project(self._camera.level_H_pixel, pixels) @ [1, 1j], descriptors

    def _mask_warp(self, mask):
        centre, area = self._camera.measure(mask)
        return Warp(np.sqrt(area / self._area), centre)

    def _matched_warp(self, image, mask):
        points, descriptors = self._features(image, mask)
        if min(len(points), len(self._points)) < _MIN_INLIERS:
            return None
        pairs = cv2.BFMatcher().knnMatch(self._descriptors, descriptors, k=2)
        good = [best for best, second in pairs if best.distance < _RATIO * second.distance]
        if len(good) < _MIN_INLIERS:
            return None
        shown, live = self._points[[m.queryIdx for m in good]], points[[m.trainIdx for m in good]]
        similarity, inliers = cv2.estimateAffinePartial2D(
            *(np.column_stack([side.real, side.imag]) for side in (shown, live)),
            ransacReprojThreshold=2 / self._flight.K[0, 0],
        )
        if similarity is None or inliers.sum() < _MIN_INLIERS:
            return None
        warp = Warp(complex(*similarity[:, 0]), complex(*similarity[:, 2]))
        return warp if 0.7 < warp.scale / self._mask_warp(mask).scale < 1.4 else None
