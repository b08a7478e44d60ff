"""The demonstrations that an evaluation imitates: scripted ones, or one that was saved."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from ..core.errors import ShowonceError
from ..core.objects.meshes import find_meshes
from ..policies.demonstration import Demonstration
from ..policies.demonstration_files import load_demonstration, save_demonstration
from ..sim.manipulator import TOOL_T_CAMERA
from ..sim.settings import REARRANGE, SORT
from ..sim.setup import Origin, build_setup
from ..sim.tasks import TASKS
from ..sim.world import wrist_lens
from ..trials.origins import ORIGIN_FILE, read_origin, write_origin
from ..trials.rearranging import Staging
from ..trials.scripted import demonstrate, demonstrate_from_start
from ..trials.sorting import SortStaging
from .baselines.learning import require_learnable
from .evaluation_settings import WAYS, EvaluateSettings, suits
from .trial_settings import CLONERS

# A wrist-camera demonstration, a person who is yet to be filmed, or the folder of a filmed one.
type Source = Demonstration | Origin | Path
_STAGINGS: dict[str, type[Staging | SortStaging]] = {REARRANGE: Staging, SORT: SortStaging}


def _scripted(origin: Origin, settings: EvaluateSettings) -> Demonstration:
    return demonstrate(build_setup(origin, settings.sim), origin)


def _for_learners(shown: Demonstration, settings: EvaluateSettings) -> Demonstration:
    """With a second showing, from the start, if a policy clones that."""
    origin = Origin(**shown.origin)
    names = [name for name in settings.learners if suits(name, origin.task)]
    if set(CLONERS) & set(names) and len(shown.stages) == 1:
        from_start = demonstrate_from_start(build_setup(origin, settings.sim), origin)
        shown = replace(shown, from_start=from_start)
    require_learnable(shown, names, f"task={origin.task}", "")
    return shown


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
            f"demo={folder} was not recorded in this simulator: its origin names no set-up. "
            "To run it on the robot that it was taught on, add rig=FILE."
        ) from error
    if settings.task not in ([], [origin.task]):
        raise ShowonceError(f"demo={folder} shows {origin.task}. Leave out task, or name that.")
    if len(demonstration.stages) != len(targets):
        raise ShowonceError(f"demo={folder} must have {len(targets)} stage(s) for {origin.task}.")
    lens = wrist_lens(settings.sim)
    same_size = demonstration.stages[0].image.shape[:2] == (lens.height_px, lens.width_px)
    same_mount = np.allclose(demonstration.tool_T_camera, TOOL_T_CAMERA)
    if not (same_size and same_mount and np.allclose(demonstration.K, lens.K)):
        raise ShowonceError(
            f"demo={folder} was recorded with another camera. Give its sim.wrist_width_px, or "
            "record it again."
        )
    return demonstration


def _filmed_task(folder: Path, settings: EvaluateSettings) -> str:
    """The task of a folder in which a person was filmed, if this run can repeat it."""
    origin = read_origin(folder)
    if settings.task not in ([], [origin.task]):
        raise ShowonceError(f"demo={folder} shows {origin.task}. Leave out task, or name that.")
    settings.require_suited([origin.task])
    _STAGINGS[origin.task](origin, settings.sim).check_recording(folder)
    return origin.task


def _to_film(task: str, settings: EvaluateSettings) -> list[Origin]:
    """One for each trial. Filming is slow, so it is left to the workers."""
    meshes = str(settings.meshes.resolve()) if settings.meshes and task == REARRANGE else None
    origins = [Origin(task, settings.seed, n, meshes) for n in range(settings.trials)]
    if meshes:
        Staging(origins[0], settings.sim)  # so that unfit meshes are refused before a run begins
    return origins


def save_source(source: Source, folder: Path) -> None:
    if isinstance(source, Demonstration):
        save_demonstration(source, folder)
    elif isinstance(source, Origin):
        write_origin(folder, source)
    else:
        write_origin(folder, origin := read_origin(source))
        for name in _STAGINGS[origin.task].FILES:
            shutil.copyfile(source / name, folder / name)


def demonstrations_by_task(settings: EvaluateSettings) -> dict[str, Sequence[Source]]:
    if settings.demo is not None:
        is_filmed = (settings.demo / ORIGIN_FILE).exists()
        if is_filmed or (WAYS.keys() & settings.policy and not settings.demo.is_dir()):
            return {_filmed_task(settings.demo, settings): [settings.demo]}
        demonstration = _saved(settings.demo, settings)
        settings.require_suited([demonstration.origin["task"]])
        remedy = "Give one from a run with that policy, or leave out demo."
        require_learnable(demonstration, settings.learners, f"demo={settings.demo}", remedy)
        return {demonstration.origin["task"]: [demonstration]}
    by_task: dict[str, Sequence[Source]] = {}
    for task in settings.task:
        if task in _STAGINGS:
            by_task[task] = _to_film(task, settings)
        elif task == "grasp" and settings.meshes is not None:
            count = settings.objects or settings.trials
            graspable = islice(_of_meshes(settings.meshes, settings), count)
            by_task[task] = [_for_learners(shown, settings) for shown in graspable]
        else:
            origins = [Origin(task, settings.seed, n) for n in range(settings.objects or 1)]
            by_task[task] = [_for_learners(_scripted(each, settings), settings) for each in origins]
    return by_task
