"""What a baseline that must first learn is given, and what it hands back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch

from ...core.arrays import Pose
from ...policies.demonstration import Demonstration
from ...policies.policy import Policy
from ...robot.safety import Limits
from ...trials.practice import Budget, Practice
from ..trial_settings import TrialSettings
from .experience import Experience

type PracticeOpener = Callable[[Budget, int], AbstractContextManager[Practice]]


@dataclass(frozen=True, eq=False)
class Site:
    """What a robot knows of the place where it was taught. Nothing here is ground truth."""

    base_T_start: Pose  # of the tool, in every trial
    base_T_bottleneck: Pose  # of the tool, when the demonstration's picture was taken
    table_height_m: float
    area_m: tuple[float, float]  # along the base's x and y, within which trials put the object
    limits: Limits
    open_practice: PracticeOpener


@dataclass(frozen=True, eq=False)
class Given:
    shown: Demonstration  # of one stage; it has `from_start` if the baseline needs that
    site: Site
    settings: TrialSettings
    experience: Experience  # not empty if an earlier attempt was stopped
    seed: int  # torch has been seeded with it
    device: torch.device  # to train on

    @contextmanager
    def practice(self, minutes: float, width_px: int) -> Iterator[Practice]:
        """The robot, for what earlier attempts have left of these minutes.

        `width_px` is that to which the learner shrinks a frame. The simulator then saves time by
        rendering smaller frames than in a trial, though at least twice that wide if it can.
        """
        self.experience.budget.total_s = 60 * minutes
        with self.site.open_practice(self.experience.budget, width_px) as practice:
            yield practice


@dataclass(frozen=True, eq=False)
class Learned:
    """Saved as weights of a model with the baseline's name: see `networks.weights`."""

    network: Any  # a dataclass or dict, fit for JSON, that rebuilds the networks
    tensors: Mapping[str, torch.Tensor]
    samples: int  # that it was trained on


class Learner(Protocol):
    """The module of this package that has the baseline's name."""

    def learn(self, given: Given) -> Learned: ...

    def make_policy(self, weights: Path, shown: Demonstration, settings: TrialSettings) -> Policy:
        """Its runs must end by themselves."""
