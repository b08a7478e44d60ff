"""Trials under `sim.true_masks`, in which the simulator does the Segmenter's work."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from numpy.random import Generator

from ..core.arrays import Image
from ..policies.demonstration_files import load_demonstration
from ..policies.demonstration_review import review_demonstration
from ..sim.mask_noise import MaskNoise
from ..sim.setup import Origin, build_setup
from ..sim.world import WIDTH_PX
from ..trials.footage import panel
from ..trials.simulated import Episode, run_episode, trial_world
from ..trials.true_masks import TrueMaskFinder, bottleneck_masks
from .evaluation_settings import EvaluateSettings
from .trial_policies import imitation


class TrueMaskLesson:
    """Policies are made anew for each trial, since their finders look into its world."""

    clip: str | None = None
    plan_text: str | None = None

    def __init__(
        self, folder: Path, settings: EvaluateSettings, weights: Mapping[str, Path], noise: str
    ) -> None:
        self._folder, self._settings, self._weights, self._noise = folder, settings, weights, noise
        self._shown = load_demonstration(folder)
        self.origin = Origin(**self._shown.origin)
        self._setup = build_setup(self.origin, settings.sim)
        self._masks = bottleneck_masks(self._setup)

    def review(self) -> list[str]:
        return review_demonstration(self._shown, self._masks, self._folder)

    def attempt(self, policy: str, rng: Generator) -> Episode:
        settings = self._settings
        # The world spawns its generators from `rng`, and draws nothing from it.
        noises = [MaskNoise(self._noise, mask, rng) for mask in self._masks]
        with closing(trial_world(self._setup, rng, settings.distractors)) as world:
            finders = [TrueMaskFinder(world, stage, noise) for stage, noise in enumerate(noises)]
            imitator = imitation(policy, self._shown, finders, settings, self._weights)
            episode = run_episode(world, imitator, rng, settings.limits, settings.video)
        return replace(episode, true_masks=self._noise)

    def picture(self, stage: int) -> Image:
        image = self._shown.stages[stage].image
        return panel(image, self._masks[stage], "the demonstration, true mask", WIDTH_PX)
