"""Samples DOME's training scenes: one bottleneck view of a target, then cluttered live views."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..core.arrays import Array, Pose
from ..core.geometry import intrinsics, looking_down, make_pose, transform_points
from ..core.objects.materials import any_material
from ..core.objects.shapes import random_resting_pose
from ..core.scene import Model, Scene, View
from .assets import Assets, repainted, restricted
from .scenery import bare_table, random_fingers, random_lighting, random_room, random_room_pose
from .settings import PairSettings

TRAINING_STREAM = 7001  # keeps these objects apart from those of the simulator's trials
_CLEAR_RADIUS_M = 0.3
_LOOKALIKE_CHANCE = 0.15
_OTHER_FACE_CHANCE = 0.25
_ABSENT_CHANCE = 0.1


def _objects(rng: Generator, assets: Assets, count: int) -> list[Model]:
    """Some objects share another's shape or its paint, so that neither cue alone is enough."""
    models = assets.objects(rng, count)
    for index in range(1, len(models)):
        other, draw = models[rng.integers(index)], rng.random()
        if draw < _LOOKALIKE_CHANCE:
            models[index] = repainted(other, [any_material(rng) for _ in other.parts])
        elif draw < 2 * _LOOKALIKE_CHANCE:
            models[index] = repainted(models[index], [part.material for part in other.parts])
    return models


def _footprint_m(model: Model, pose: Pose) -> tuple[Array, float]:
    """Three points along the model's long axis, and a radius about them that covers it roughly."""
    flat = transform_points(pose, model.vertices_m)[:, :2]
    axes = np.linalg.eigh(np.cov(flat.T))[1]
    low, high = (flat @ axes).min(axis=0), (flat @ axes).max(axis=0)
    width_m, length_m = high - low
    offsets_m = np.outer([-0.5, 0, 0.5], axes[:, 1]) * max(length_m - width_m, 0)
    return axes @ (low + high) / 2 + offsets_m, width_m / 2


def _arrange(
    rng: Generator, models: list[Model], resting: list[Pose | None], spread_m: float
) -> list[Pose | None]:
    """Scatters the models, which may touch. One that finds no room is left out."""
    poses: list[Pose | None] = []
    taken: list[tuple[Array, float]] = []
    for model, table_T_model in zip(models, resting, strict=True):
        poses.append(None)
        if table_T_model is None:
            continue
        turned = make_pose(rotvec_rad=(0, 0, rng.uniform(0, 2 * np.pi))) @ table_T_model
        points_m, radius_m = _footprint_m(model, turned)
        for spot_m in rng.uniform(-1, 1, (25, 2)) * (spread_m if taken else spread_m / 2):
            here_m = points_m + spot_m
            fits = np.linalg.norm(here_m, axis=1).max() + radius_m < _CLEAR_RADIUS_M
            if not taken or (
                fits
                and all(
                    np.linalg.norm(here_m[:, None] - other_m, axis=2).min()
                    > 1.1 * (radius_m + size_m)
                    for other_m, size_m in taken
                )
            ):
                taken.append((here_m, radius_m))
                poses[-1] = make_pose((*spot_m, 0)) @ turned
                break
    return poses


def _camera(rng: Generator, aim_m: Array, distance_m: float, tilt_rad: float) -> Pose:
    aimed = looking_down(aim_m, rng.uniform(0, 2 * np.pi), tilt_rad)
    return aimed @ make_pose((0, 0, -distance_m))


def sample_pair_scene(settings: PairSettings, assets: Assets, split: str, index: int) -> Scene:
    """Scene number `index` of a split, which is the same whichever process samples it."""
    rng = np.random.default_rng([TRAINING_STREAM, settings.seed, split == "val", index])
    randomise = settings.randomise
    objects = _objects(rng, assets, int(rng.integers(5, 10)) if randomise.distractors else 1)
    objects = [restricted(model, randomise) for model in objects]
    fov_rad = np.radians(rng.uniform(40, 70))
    half_view = np.tan(fov_rad / 2)
    tilt_rad = 0.0 if rng.random() < 0.6 else rng.uniform(-0.55, 0.55)
    room = random_room(rng, assets, _CLEAR_RADIUS_M) if randomise.backgrounds else bare_table()
    fingers = random_fingers(rng, (half_view * settings.width_px / settings.height_px, half_view))
    has_fingers = randomise.backgrounds and rng.random() < 0.4
    usual = [random_resting_pose(m, rng) if rng.random() < 0.3 else np.eye(4) for m in objects]

    def view(camera: Pose, poses: list[Pose | None]) -> View:
        scenery = (random_room_pose(rng), camera if has_fingers else None)
        even = View(camera, (*poses, *scenery), (), (0.9, 0.9, 0.9))
        if not randomise.lights:
            return even
        lights, ambient = random_lighting(rng)
        return replace(even, lights=lights, ambient=ambient)

    def bottleneck() -> View:
        clutter = 0.0 if rng.random() < 0.4 or settings.lone_bottleneck else 1.0
        resting = [
            pose if i == 0 or rng.random() < clutter else None for i, pose in enumerate(usual)
        ]
        poses = _arrange(rng, objects, resting, 0.16)
        vertices_m = transform_points(np.asarray(poses[0]), objects[0].vertices_m)
        centre_m, size_m = (vertices_m.min(0) + vertices_m.max(0)) / 2, np.ptp(vertices_m, axis=0)
        half_height_m = np.linalg.norm(size_m[:2]) / 2 / rng.uniform(0.3, 0.85)
        aim_m = centre_m + np.append(rng.normal(0, 0.1 * half_height_m, 2), 0)
        distance_m = max(half_height_m / half_view, 0.12) + size_m[2] / 2
        return view(_camera(rng, aim_m, distance_m, tilt_rad), poses)

    def live() -> View:
        resting: list[Pose | None] = [
            random_resting_pose(model, rng) if rng.random() < _OTHER_FACE_CHANCE else pose
            for model, pose in zip(objects, usual, strict=True)
        ]
        if randomise.distractors:
            resting = [None if rng.random() < _ABSENT_CHANCE else pose for pose in resting]
        half_height_m = float(np.exp(rng.uniform(np.log(0.12), np.log(0.42))))
        poses = _arrange(rng, objects, resting, min(0.22, 1.2 * half_height_m))
        aim_m = np.array([*rng.normal(0, 0.2 * half_height_m, 2), 0])
        return view(_camera(rng, aim_m, max(half_height_m / half_view, 0.26), tilt_rad), poses)

    return Scene(
        (*objects, room, fingers),
        len(objects),
        (bottleneck(), *(live() for _ in range(settings.live_views))),
        intrinsics(settings.width_px, settings.height_px, fov_rad),
        settings.width_px,
        settings.height_px,
    )
