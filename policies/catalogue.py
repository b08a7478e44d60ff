"""The policies by name, and how each is put together from a demonstration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.arrays import Array, Image, Mask
from ..core.pairs import ServoError
from ..networks.servoer import ServoPredictor
from ..perception.segmenter import Segmenter
from .baselines.dome_h import HandCraftedPredictor
from .demonstration import Stage
from .dome import DomeServo
from .imitation import Aligner
from .servo.finding import Finder
from .servo.servo import Servo
from .settings import DomeSettings


@dataclass(frozen=True, eq=False)
class Ingredients:
    """What the aligner of one stage may be made from."""

    stage: Stage
    K: Array
    segmenter: Finder
    weights: Mapping[str, Path]  # by model
    dome: DomeSettings


@dataclass(frozen=True)
class Recipe:
    make_aligner: Callable[[Ingredients], Aligner]
    replay: str
    models: tuple[str, ...]  # whose weights it runs on


def _servo(given: Ingredients) -> Aligner:
    stage = given.stage
    return Servo(stage.image, given.K, stage.point_px, stage.distance_m, finder=given.segmenter)


def _equation_1(given: Ingredients, predict: Callable[[Image, Mask], ServoError]) -> Aligner:
    finder = given.segmenter
    if isinstance(finder, Segmenter):
        return DomeServo(
            finder, predict, given.dome, finder.followed if given.dome.follow else None
        )

    def best_mask(image: Image) -> Mask:
        found = finder.candidates(image)
        return found[0].mask if found else np.zeros(image.shape[:2], bool)

    return DomeServo(best_mask, predict, given.dome)


def _dome(given: Ingredients) -> Aligner:
    mask = given.segmenter.reference_mask
    return _equation_1(given, ServoPredictor(given.stage.image, mask, given.weights["servoer"]))


def _dome_h(given: Ingredients) -> Aligner:
    return _equation_1(
        given, HandCraftedPredictor(given.segmenter.reference_mask, given.dome.tie_iou)
    )


POLICIES = {
    "servo": Recipe(_servo, "poses", ("segmenter", "matcher")),
    "dome": Recipe(_dome, "velocities", ("segmenter", "matcher", "servoer")),
    "dome_h": Recipe(_dome_h, "velocities", ("segmenter", "matcher")),
}
