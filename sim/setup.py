"""What stays the same from a demonstration to its trials: the objects, table and camera."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..core.arrays import Pose
from ..core.geometry import make_pose
from ..core.objects.meshes import load_mesh
from ..core.objects.shapes import moved, prism, rectangle
from ..core.objects.textures import random_surface
from ..core.scene import Material, Model
from ..robot.rig import FixedCamera
from .layout import Lighting, random_lighting
from .manipulator import TOOL_T_CAMERA
from .settings import Imperfections
from .tasks import TASKS
from .tasks.grasp import Grasp
from .tasks.task import Task

# Training draws its objects from stream 7001, so none of these is ever trained on.
_SETUP_STREAM, _TRIAL_STREAM, _PRACTICE_STREAM = 9001, 9002, 9003
_HAND_EYE_M, _HAND_EYE_RAD = 0.001, np.radians(0.3)  # standard deviations, per axis


@dataclass(frozen=True)
class Origin:
    """All that is needed to build a set-up again."""

    task: str
    seed: int
    variant: int = 0  # which of the task's sets of objects
    mesh: str | None = None  # the file of the object to grasp, or the folder of those to rearrange

    def setup_rng(self) -> Generator:
        task = zlib.crc32(self.task.encode())
        return np.random.default_rng([_SETUP_STREAM, self.seed, task, self.variant])

    def trial_rng(self, seed: int, trial: int) -> Generator:
        return np.random.default_rng([_TRIAL_STREAM, seed, zlib.crc32(self.task.encode()), trial])

    def practice_rng(self, seed: int, from_s: int) -> Generator:
        return np.random.default_rng([_PRACTICE_STREAM, seed, self.variant, from_s])


@dataclass(frozen=True, eq=False)
class Head:
    """A fixed camera, as it is and as its calibration has it."""

    true: FixedCamera
    believed: FixedCamera


@dataclass(frozen=True, eq=False)
class Setup:
    task: Task
    table: Model
    lighting: Lighting  # during the demonstration
    true_tool_T_camera: Pose
    imperfections: Imperfections
    head: Head | None = None  # if there is one, policies look through it


def _table(rng: Generator) -> Model:
    material = Material(texture=random_surface(rng), roughness=rng.uniform(0.5, 1))
    (top,) = moved(prism(rectangle(2.4, 2.4), 0.03, material), (0, 0.3, -0.03))
    parts = [replace(top, uv=top.vertices_m[:, :2] / rng.uniform(0.3, 0.6))]
    paint = Material((0.8, 0.82, 0.85), roughness=1)
    wall = prism(rectangle(2.4, 0.02), 0.7, paint)
    parts += moved(wall, (0, -0.9, 0)) + moved(wall, (-1.2, 0.3, 0), (0, 0, np.pi / 2))
    return Model("table", tuple(parts))


def calibration_error(rng: Generator, imperfections: Imperfections) -> Pose:
    """A camera's true frame in its believed one."""
    error = make_pose(rng.normal(0, _HAND_EYE_M, 3), rng.normal(0, _HAND_EYE_RAD, 3))
    return error if imperfections.hand_eye else np.eye(4)


def build_setup(origin: Origin, imperfections: Imperfections) -> Setup:
    for_task, rng = origin.setup_rng().spawn(2)
    if origin.mesh is None:
        task = TASKS[origin.task](for_task)
    else:
        task = Grasp(for_task, load_mesh(Path(origin.mesh)))
    true_tool_T_camera = TOOL_T_CAMERA @ calibration_error(rng, imperfections)
    return Setup(task, _table(rng), random_lighting(rng), true_tool_T_camera, imperfections)
