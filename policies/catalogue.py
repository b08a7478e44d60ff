"""The policies by name, and how each is put together from a demonstration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..core.arrays import Array
from ..networks.servoer import ServoPredictor
from ..perception.segmenter import Segmenter
from .demonstration import Stage
from .dome import DomeServo
from .imitation import Aligner
from .servo.servo import Servo
from .settings import DomeSettings


@dataclass(frozen=True, eq=False)
class Ingredients:
    """What the aligner of one stage may be made from."""

    stage: Stage
    K: Array
    segmenter: Segmenter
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


def _dome(given: Ingredients) -> Aligner:
    mask = given.segmenter.reference_mask
    predict = ServoPredictor(given.stage.image, mask, given.weights["servoer"])
    return DomeServo(given.segmenter, predict, given.dome)


POLICIES = {
    "servo": Recipe(_servo, "poses", ("segmenter", "matcher")),
    "dome": Recipe(_dome, "velocities", ("segmenter", "matcher", "servoer")),
}
