"""Turns an `episodes` sample into one task for the meta-learner."""

from dataclasses import dataclass
from itertools import cycle, islice

import cv2
import numpy as np
from numpy.random import Generator

from ..configs.models.meta import ExampleSettings
from ..core.arrays import Array, Image
from ..core.episodes import DEMONSTRATORS, TARGET, Episode, PlacingTask, decode_task
from ..core.shards import Sample
from .augment import saturation_matrix
from .episode_augment import Shot, clean, corrupted, varied
from .shards import Example

# The paper's test sets: who demonstrates, and whether the pictures are corrupted.
TEST_SETS = {"set1": ("human", False), "set2": ("human", True), "set3": ("robot", True)}
BACKGROUNDS = ("plain", "complex")
_VALIDATION_QUERIES = 2
_MIN_VISIBLE = 0.6
_MARGIN = 0.02  # of the picture: a thing whose centre is nearer the border is half gone


def _drawn(task: PlacingTask, kinds: list[str], rng: Generator, strict: int = 0) -> list[Episode]:
    """A demonstration for each kind: another one each time, and of that kind, while any is left.

    The first `strict` would sooner repeat one than be of the other kind.
    """
    shown = [episode for episode in task.episodes if episode.demonstrator]
    drawn: list[Episode] = []
    for slot, kind in enumerate(kinds):
        pool = (task.shown_by(kind) or shown) if slot < strict else shown
        order = [pool[index] for index in rng.permutation(len(pool))]
        drawn.append(min(order, key=lambda e: (drawn.count(e), e.demonstrator != kind)))
    return drawn


def _images(episode: Episode, count: int) -> list[Image]:
    return [episode.image(index) for index in range(count)]


def _inside(episode: Episode, shot: Shot) -> Array:
    """The target's outline, filled."""
    height_px, width_px = shot.images[0].shape[:2]
    mask = np.zeros((height_px, width_px), np.uint8)
    if episode.target is not None:
        outline_px = shot.points(episode.target.outline_px) * [width_px, height_px] - 0.5
        cv2.fillPoly(mask, [outline_px.round().astype(np.int32)], 1)
    return mask.astype(bool)


@dataclass(frozen=True)
class MetaExamples:
    settings: ExampleSettings
    size_px: tuple[int, int]

    def __call__(self, sample: Sample, rng: Generator, training: bool) -> list[Example]:
        task = decode_task(sample)
        return [self._for_training(task, rng) if training else self._for_validation(task, rng)]

    def _for_training(self, task: PlacingTask, rng: Generator) -> Example:
        """Labels cover the demonstrations' first pictures, then the queries."""
        settings = self.settings
        kinds = ["human"] * settings.humans + ["robot"] * settings.robots
        strict = len(kinds) if len(set(kinds)) == 1 else 0  # one domain must not see the other
        episodes = _drawn(task, kinds + ["robot"] * settings.queries, rng, strict)
        absent = task.shown_by(None)
        for slot in range(len(kinds), len(episodes)):
            seen_already = episodes[slot] in episodes[:slot]
            if absent and (seen_already or rng.random() < settings.absent_share):
                episodes[slot] = absent[rng.integers(len(absent))]
        hues = np.eye(3)
        if settings.augmentation == "all" and rng.random() < 0.6:  # new bins for free
            hues = saturation_matrix(rng.uniform(0.8, 1.1)) @ hues[rng.permutation(3)]
        shots = []
        for slot, episode in enumerate(episodes):
            images = _images(episode, 3 if slot < len(kinds) else 1)
            shots.append(self._augmented(episode, [cv2.transform(i, hues) for i in images], rng))
        return {
            "keyframes": np.array([shot.images for shot in shots[: len(kinds)]]),
            "queries": np.array([shot.images[0] for shot in shots[len(kinds) :]]),
            "tables": np.array([task.episodes.index(episode) for episode in episodes]),
            "mixtures": self._mixtures(kinds, rng),
            "jitter": rng.standard_normal((len(kinds), settings.things, 2), np.float32),
            **self._labels(episodes, shots, rng),
        }

    def _augmented(self, episode: Episode, images: list[Image], rng: Generator) -> Shot:
        if self.settings.augmentation == "none":
            return clean(images, self.size_px)
        change = varied if self.settings.augmentation == "all" else corrupted
        return change(episode, images, self.size_px, rng)

    def _mixtures(self, kinds: list[str], rng: Generator) -> Array:
        """(mixtures, demonstrations): a on one person's demonstration and b on one robot's."""
        mixtures = np.zeros((self.settings.mixtures, len(kinds)), np.float32)
        first = rng.integers(len(kinds))
        for mixture, main in zip(mixtures, cycle(np.roll(range(len(kinds)), first))):
            others = [slot for slot, kind in enumerate(kinds) if kind != kinds[main]]
            a, b = rng.uniform(1e-3, 1, 2) * [1, rng.random() >= self.settings.lone_share]
            if self.settings.domain_weights == "fixed":
                a = b = 0.5
            mixture[main] = a
            if others:
                mixture[rng.choice(others)] = b
        return mixtures

    def _labels(self, episodes: list[Episode], shots: list[Shot], rng: Generator) -> Example:
        """Per table and thing. A thing that is partly there is neither `present` nor `absent`."""
        is_bin = {thing.identity: thing.is_bin for e in episodes for thing in e.things}
        order = sorted(is_bin, key=lambda i: (i != TARGET, not is_bin[i], rng.random()))
        chosen, shape = order[: self.settings.things], (len(episodes), self.settings.things)
        points = np.full((*shape, 2), 0.5, np.float32)
        present, absent = np.zeros(shape, bool), np.ones(shape, bool)
        for row, (episode, shot) in enumerate(zip(episodes, shots, strict=True)):
            for thing in (thing for thing in episode.things if thing.identity in chosen):
                at = row, chosen.index(thing.identity)
                points[at] = shot.points(thing.centre_px)
                off_centre = np.abs(points[at] - 0.5).max()
                whole = thing.visible >= _MIN_VISIBLE and off_centre < 0.5 - _MARGIN
                present[at] = whole or (thing.identity == TARGET and off_centre < 0.5)
                absent[at] = thing.visible == 0 or off_centre > 0.6
        bins = np.array([is_bin[i] for i in chosen] + [False] * (shape[1] - len(chosen)))
        return {"points": points, "present": present, "absent": absent & ~present, "bins": bins}

    def _for_validation(self, task: PlacingTask, rng: Generator) -> Example:
        """A demonstration for each test set, with its queries; the last may lack the target."""
        human, robot, *tables = _drawn(task, [*DEMONSTRATORS, "robot", "robot"], rng)
        sets = []
        for kind, corrupt in TEST_SETS.values():
            shown = human if kind == "human" else robot
            others = [e for e in dict.fromkeys([*tables, robot, human]) if e is not shown]
            queries = list(islice(cycle(others or [shown]), _VALIDATION_QUERIES))
            queries += task.shown_by(None)[:1] or queries[:1]
            shots = [
                corrupted(e, _images(e, count), self.size_px, rng)
                if corrupt
                else clean(_images(e, count), self.size_px)
                for e, count in [(shown, 3), *((query, 1) for query in queries)]
            ]
            sets.append(
                {
                    "keyframes": shots[0].images,
                    "queries": [shot.images[0] for shot in shots[1:]],
                    "inside": [_inside(*pair) for pair in zip(queries, shots[1:], strict=True)],
                    "shown_inside": _inside(shown, shots[0]),
                    "bins": [sum(thing.is_bin for thing in query.things) for query in queries],
                    "backgrounds": [task.background == name for name in BACKGROUNDS],
                }
            )
        return {name: np.array([arrays[name] for arrays in sets]) for name in sets[0]}
