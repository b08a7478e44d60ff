"""What stands on a bench: one set-up, laid out for a demonstration or for any trial."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.arrays import Pose
from ..layout import Layout, demonstration_layout, random_layout
from ..settings import Imperfections
from ..setup import Origin, Setup, build_setup
from ..world import BASE_T_START


@dataclass(frozen=True, eq=False)
class Scenes:
    setup: Setup
    layout: Callable[[int | None], Layout]  # of a trial, or of the demonstration for None
    base_T_start: Pose


def wrist_scenes(task: str = "grasp", seed: int = 0, distractors: bool = False) -> Scenes:
    origin = Origin(task, seed)
    setup = build_setup(origin, Imperfections())

    def layout(trial: int | None) -> Layout:
        if trial is None:
            return demonstration_layout(setup.task.targets)
        return random_layout(setup.task.targets, origin.trial_rng(seed, trial), distractors)

    return Scenes(setup, layout, BASE_T_START)
