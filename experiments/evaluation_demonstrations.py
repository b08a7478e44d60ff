"""The demonstrations that an evaluation imitates: scripted ones, or one that was saved."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ..core.errors import ShowonceError
from ..core.objects.meshes import find_meshes
from ..policies.demonstration import Demonstration
from ..policies.demonstration_files import load_demonstration
from ..sim.manipulator import TOOL_T_CAMERA
from ..sim.setup import Origin, build_setup
from ..sim.tasks import TASKS
from ..sim.world import HEIGHT_PX, WIDTH_PX, K
from ..trials.scripted import demonstrate
from .evaluation_settings import EvaluateSettings


def _scripted(origin: Origin, settings: EvaluateSettings) -> Demonstration:
    return demonstrate(build_setup(origin, settings.sim), origin)


def _of_meshes(folder: Path, settings: EvaluateSettings) -> Iterator[Demonstration]:
    """One for each mesh that can be read and grasped, in an order that the seed decides."""
    paths, found = find_meshes(folder), False
    for variant, index in enumerate(np.random.default_rng(settings.seed).permutation(len(paths))):
        origin = Origin("grasp", settings.seed, variant, str(paths[index].resolve()))
        try:
            demonstration = _scripted(origin, settings)
        except ShowonceError as error:
            print(f"Leaving out {paths[index]}: {error}", file=sys.stderr)
        else:
            found = True
            yield demonstration
    if not found:
        raise ShowonceError(f"meshes={folder} holds nothing that the gripper can grasp.")


def _saved(folder: Path, settings: EvaluateSettings) -> Demonstration:
    """A demonstration whose objects and camera the simulator can build again."""
    demonstration = load_demonstration(folder)
    try:
        origin = Origin(**demonstration.origin)
        if origin.task not in TASKS or min(origin.seed, origin.variant) < 0:
            raise TypeError("unknown task or seed")
        targets = build_setup(origin, settings.sim).task.targets
    except TypeError as error:
        raise ShowonceError(
            f"demo={folder} was not recorded in this simulator: its origin names no set-up."
        ) from error
    if settings.task not in ([], [origin.task]):
        raise ShowonceError(f"demo={folder} shows {origin.task}. Leave out task, or name that.")
    if len(demonstration.stages) != len(targets):
        raise ShowonceError(f"demo={folder} must have {len(targets)} stage(s) for {origin.task}.")
    same_size = demonstration.stages[0].image.shape[:2] == (HEIGHT_PX, WIDTH_PX)
    same_mount = np.allclose(demonstration.tool_T_camera, TOOL_T_CAMERA)
    if not (same_size and same_mount and np.allclose(demonstration.K, K)):
        raise ShowonceError(f"demo={folder} was recorded with another camera. Record it again.")
    return demonstration


def demonstrations_by_task(settings: EvaluateSettings) -> dict[str, list[Demonstration]]:
    if settings.demo is not None:
        demonstration = _saved(settings.demo, settings)
        return {demonstration.origin["task"]: [demonstration]}
    by_task = {}
    for task in settings.task or ["grasp"]:
        if task == "grasp" and settings.meshes is not None:
            count = settings.objects or settings.trials
            by_task[task] = list(islice(_of_meshes(settings.meshes, settings), count))
        else:
            origins = [Origin(task, settings.seed, n) for n in range(settings.objects or 1)]
            by_task[task] = [_scripted(origin, settings) for origin in origins]
    return by_task
