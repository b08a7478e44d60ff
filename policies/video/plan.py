"""What a video showed, as moves of objects."""

from dataclasses import dataclass
from typing import Literal

from ...core.boxes import Box, centre_of

type Position = tuple[float, float, float]


@dataclass(frozen=True)
class Sighting:
    """An object at rest, at the moment when it could be seen best."""

    time_s: float
    box_px: Box  # in the clip's own upright pixels
    position_m: Position | None = None  # the middle of its underside in the base frame

    @property
    def pixel(self) -> tuple[float, float]:
        return centre_of(self.box_px)


@dataclass(frozen=True)
class Support:
    """What an object was put on or in."""

    relation: Literal["on", "in"]
    name: str
    object_id: int
    sighting: Sighting  # from before the object was put there, when there is one


@dataclass(frozen=True)
class Move:
    name: str  # the detector's guess, for people to read; nothing depends on it
    object_id: int  # the same for each move of one object
    grasp_s: float
    release_s: float
    before: Sighting
    after: Sighting
    support: Support | None = None  # None: the table

    @property
    def pick_pixel(self) -> tuple[float, float]:
        return self.before.pixel

    @property
    def place_pixel(self) -> tuple[float, float]:
        return self.after.pixel


@dataclass(frozen=True)
class Span:
    """A stretch of the clip with one action."""

    action: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Plan:
    """A plan with doubts is never executed."""

    moves: tuple[Move, ...]
    doubts: tuple[str, ...]
    timeline: tuple[Span, ...]
    size_px: tuple[int, int]  # the clip's upright width and height
