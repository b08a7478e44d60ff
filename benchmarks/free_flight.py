"""A camera that flies freely over a rendered table, for measuring a servo without an arm."""

import time
from dataclasses import dataclass, replace

import cv2
import numpy as np

from showonce.core.geometry import intrinsics, invert, looking_down, make_pose, rotation_vector
from showonce.core.objects.procedural import random_object
from showonce.core.objects.symmetry import ROUND, symmetry_order
from showonce.core.objects.textures import random_colour, random_surface
from showonce.core.scene import Material, Model, Part, Scene, View
from showonce.datagen.scenery import random_lighting
from showonce.policies.servo.command import ServoStatus
from showonce.sim.scene_renderer import LoadedScene
from showonce.trials.true_masks import Found

TOLERANCE_MM, TOLERANCE_DEG = 3.75, 2.0
_START_HEIGHT_M = 0.45
_WORKSPACE_M = np.array([0.2, 0.15])
_FOV_RAD = np.radians(50)
_NOISE_LEVELS = 2.0


@dataclass
class Conditions:
    tilt_deg: float = 0.0  # each trial's camera is tilted by up to this much
    distractors: int = 3
    nudge_mm: float = 0.0  # the object is moved this far, and turned, after a second
    rate_hz: float = 10.0
    latency_frames: int = 1
    timeout_s: float = 20.0
    width_px: int = 640
    height_px: int = 480


@dataclass
class Outcome:
    status: str
    reason: str
    error_mm: float
    error_deg: float
    turned_deg: float
    lowest_mm: float  # the camera's least height, from the demonstrated one
    step_ms: list[float]  # processor time

    @property
    def is_within(self):
        return self.error_mm <= TOLERANCE_MM and self.error_deg <= TOLERANCE_DEG


def painted(model, rng):
    paint = Material(random_colour(rng))
    return replace(model, parts=tuple(replace(part, material=paint) for part in model.parts))


def _table(rng):
    corners_m = np.array([[-2.0, -2, 0], [2, -2, 0], [2, 2, 0], [-2, 2, 0]])
    uv = corners_m[:, :2] / rng.uniform(0.25, 0.8)
    faces = np.array([[0, 1, 2], [0, 2, 3]])
    return Model("table", (Part(corners_m, faces, uv, Material(texture=random_surface(rng))),))


def _scatter(rng, models):
    """The first model in the workspace, and the others close around it."""
    spots_m = [rng.uniform(-0.5, 0.5, 2) * _WORKSPACE_M]
    for model in models[1:]:
        for spread_m in np.linspace(0.15, 0.6, 300):
            spot_m = rng.uniform(-spread_m, spread_m, 2)
            gaps_m = np.linalg.norm(spots_m - spot_m, axis=1) - model.radius_m
            if all(gap_m > other.radius_m for gap_m, other in zip(gaps_m, models, strict=False)):
                break
        spots_m.append(spot_m)
    return [make_pose((*spot_m, 0), (0, 0, rng.uniform(-np.pi, np.pi))) for spot_m in spots_m]


class Flight:
    """A demonstration of one object alone, then a start with it moved, among others, relit."""

    def __init__(self, model, rng, conditions, others=None):
        self.conditions, self.symmetry = conditions, symmetry_order(model)
        if others is None:
            kinds = (random_object(rng) for _ in range(100))
            others = (other for other in kinds if other.name != model.name)
            others = [next(others) for _ in range(conditions.distractors)]
        objects, size_px = [model, *others], (conditions.width_px, conditions.height_px)
        self.K = intrinsics(*size_px, _FOV_RAD)
        self._scene = LoadedScene(
            Scene((*objects, _table(rng)), len(objects), (), self.K, *size_px)
        )
        self._noise = rng.normal(0, _NOISE_LEVELS, (size_px[1] + 64, size_px[0], 3)).round()
        self._noise = self._noise.astype(np.int16)

        tilt_rad = np.radians(rng.uniform(0, conditions.tilt_deg))
        fitting_m = model.radius_m / np.tan(_FOV_RAD / 2) / rng.uniform(0.55, 0.8)
        self.distance_m = float(np.clip(fitting_m, rng.uniform(0.15, 0.22), 0.32))
        aim_m = (*rng.uniform(-0.015, 0.015, 2), 0.75 * model.extents_m[2])
        back = make_pose((0, 0, -self.distance_m))
        self.object_T_goal = looking_down(aim_m, rng.uniform(-np.pi, np.pi), tilt_rad) @ back
        alone = (np.eye(4), *[None] * len(others), np.eye(4))
        self.view = View(self.object_T_goal, alone, *random_lighting(rng))
        self._rng, self._masks_s = rng, 0.0
        self.reference, self.reference_mask = self._image(), self.true_masks()[0]

        start = looking_down((0, 0, 0), 0, tilt_rad)
        start = start @ make_pose((0, 0, -_START_HEIGHT_M / np.cos(tilt_rad)))
        self.start = View(start, (*_scatter(rng, objects), np.eye(4)), *random_lighting(rng))
        push_m = conditions.nudge_mm / 1000 * np.exp(1j * rng.uniform(0, 2 * np.pi))
        self._nudge = make_pose((push_m.real, push_m.imag, 0), (0, 0, rng.uniform(-0.4, 0.4)))

    def close(self):
        self._scene.close()

    def true_masks(self):
        """Of each object, in the picture that the servo was last given."""
        began_s = time.process_time()
        instances = self._scene.instances(self.view)
        self._masks_s += time.process_time() - began_s  # not a servo's own time
        return [instances == number for number in range(1, len(self.view.world_T_models))]

    def fly(self, servo, timestamps=True):
        """Integrates the servo's twists until it stops, or time is up."""
        conditions, views, step_ms, turned_rad = self.conditions, [self.start], [], 0.0
        for frame in range(round(conditions.timeout_s * conditions.rate_hz)):
            self.view = views[max(frame - conditions.latency_frames, 0)]
            image, time_s = self._image(), frame / conditions.rate_hz if timestamps else None
            began_s = time.process_time() - self._masks_s
            command = servo.step(image, self.view.world_T_camera, time_s)
            step_ms.append(1000 * (time.process_time() - self._masks_s - began_s))
            if command.status != ServoStatus.MOVING:
                break
            motion = command.twist / conditions.rate_hz
            camera = views[-1].world_T_camera @ make_pose(motion[:3], motion[3:])
            turned_rad += camera[2, :3] @ motion[3:]
            target, *rest = views[-1].world_T_models
            if conditions.nudge_mm and frame == round(conditions.rate_hz):
                target = target @ self._nudge
            views.append(replace(views[-1], world_T_camera=camera, world_T_models=(target, *rest)))
        status = "timeout" if command.status == ServoStatus.MOVING else str(command.status)
        lowest_m = min(view.world_T_camera[2, 3] for view in views) - self.object_T_goal[2, 3]
        errors = self.errors(views[-1])
        return Outcome(
            status, command.reason, *errors, np.degrees(turned_rad), 1000 * lowest_m, step_ms
        )

    def errors(self, view):
        """The camera's millimetres and degrees from the goal, modulo the object's symmetry."""
        object_T_camera = invert(view.world_T_models[0]) @ view.world_T_camera
        turn_rad = rotation_vector(object_T_camera @ invert(self.object_T_goal))[2]
        if self.symmetry != ROUND:
            period_rad = 2 * np.pi / self.symmetry
            turn_rad = round(turn_rad / period_rad) * period_rad
        miss = invert(make_pose(rotvec_rad=(0, 0, turn_rad)) @ self.object_T_goal) @ object_T_camera
        error_rad = np.linalg.norm(rotation_vector(miss))
        return 1000 * float(np.linalg.norm(miss[:3, 3])), float(np.degrees(error_rad))

    def _image(self):
        noise = self._noise[self._rng.integers(64) :][: self.conditions.height_px]
        return cv2.add(self._scene.image(self.view), noise, dtype=cv2.CV_8U)


class TrueFinder:
    """Stands in for the Segmenter, with the renderer's masks."""

    threshold = 0.5

    def __init__(self, flight):
        self.flight, self.reference_mask = flight, flight.reference_mask

    def candidates(self, image):
        mask = self.flight.true_masks()[0]
        return [Found(mask)] if mask.any() else []
