"""What changes between trials: where the objects are, what else is there, and the light."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..core.arrays import Array, Pose
from ..core.geometry import make_pose, transform_points
from ..core.objects.procedural import random_object
from ..core.scene import Colour, Light, Model
from .tasks.task import Target

BASE_T_AREA: Pose = make_pose((0, 0.52, 0))  # the middle of the task area, on the table
AREA_M = np.array([0.20, 0.15])
_DISTRACTOR_COUNTS = (3, 6)
_DISTRACTOR_AREA_M = np.array([0.5, 0.4])
_DISTRACTOR_HEIGHT_M = 0.08  # taller ones would stand in the way of the camera and the tools
_DEMONSTRATION_GAP_M = 0.16


@dataclass(frozen=True)
class Lighting:
    lights: tuple[Light, ...]
    ambient: Colour


@dataclass(frozen=True, eq=False)
class Layout:
    base_T_targets: Sequence[Pose]
    distractors: Sequence[tuple[Model, Pose]] = ()


def random_lighting(rng: Generator) -> Lighting:
    """Two lamps from any side, from dim to bright and from warm to cool."""
    level, ambient_share = rng.uniform(0.55, 1.15), rng.uniform(0.25, 0.6)
    tint = np.exp(rng.uniform(-0.15, 0.15) * np.array([1, 0, -1]))
    lights = [
        Light(
            tuple(rng.uniform([-0.9, -0.9, 1.2], [0.9, 0.9, 1.8])),
            tuple(tint),
            level * (1 - ambient_share) * share,
        )
        for share in (0.7, 0.3)
    ]
    return Lighting(tuple(lights), tuple(level * ambient_share * tint))


def demonstration_layout(targets: Sequence[Target]) -> Layout:
    """The targets in a row, with nothing else on the table."""
    places_m = (np.arange(len(targets)) - (len(targets) - 1) / 2) * _DEMONSTRATION_GAP_M
    return Layout([BASE_T_AREA @ make_pose((x_m, 0, 0)) for x_m in places_m])


def random_pose(rng: Generator, area_m: Array, max_yaw_rad: float = np.pi) -> Pose:
    x_m, y_m = rng.uniform(-area_m / 2, area_m / 2)
    yaw_rad = rng.uniform(-max_yaw_rad, max_yaw_rad)
    return np.asarray(BASE_T_AREA @ make_pose((x_m, y_m, 0), (0, 0, yaw_rad)))


def _discs(pose: Pose, room_m: Sequence[tuple[float, float]]) -> list[Array]:
    """(x, y, radius) of each disc in the base frame."""
    return [
        np.array([*transform_points(pose, (0, y_m, 0))[:2], radius_m]) for y_m, radius_m in room_m
    ]


def _apart(some: list[Array], others: list[Array]) -> bool:
    return all(np.linalg.norm(a[:2] - b[:2]) > a[2] + b[2] for a in some for b in others)


def random_layout(
    targets: Sequence[Target], rng: Generator, distractors: bool, max_yaw_rad: float = np.pi
) -> Layout:
    """Targets anywhere in the area, and turned. Their poses do not depend on `distractors`."""
    while True:
        poses = [random_pose(rng, AREA_M, max_yaw_rad) for _ in targets]
        rooms = [_discs(pose, target.room_m) for pose, target in zip(poses, targets, strict=True)]
        if all(_apart(room, other) for i, room in enumerate(rooms) for other in rooms[:i]):
            break
    taken = [disc for room in rooms for disc in room]
    return Layout(poses, _random_distractors(rng, taken) if distractors else ())


def _random_distractors(rng: Generator, taken: list[Array]) -> list[tuple[Model, Pose]]:
    """As close to the targets as leaves the task possible."""
    placed: list[tuple[Model, Pose]] = []
    count = rng.integers(*_DISTRACTOR_COUNTS)
    while len(placed) < count:
        model = random_object(rng)
        if model.extents_m[2] > _DISTRACTOR_HEIGHT_M:
            continue
        for _ in range(20):
            pose = random_pose(rng, _DISTRACTOR_AREA_M)
            footprint = _discs(pose, [(0, model.radius_m)])
            if _apart(footprint, taken):
                placed.append((model, pose))
                taken = taken + footprint
                break
    return placed
