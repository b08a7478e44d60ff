"""A thing leaving its place for good, or coming to stay."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Array, Mask
from ...core.boxes import Box, nesting, overlaps
from .colours import blurred, likeness
from .tracks import Rest

CLEAR = 0.7  # presence at which a thing is plainly there
_TRACE = 0.25  # and at which some of it still shows from under a hand
_MAX_HIDDEN_FRAMES = 25


def ramp(value: float, low: float, high: float) -> float:
    """0 at `low`, 1 at `high`, and level beyond them. Each cue is weighed with one."""
    return float(min(max((value - low) / (high - low), 0.0), 1.0))


@dataclass(frozen=True, eq=False)
class Event:
    """The difference between a frame with the thing and a frame without it."""

    box: Box
    with_frame: int
    without_frame: int
    mask: Mask  # over the box
    colours: Array
    quality: float  # 0 to 1: how much the difference looks like one whole object
    score: float  # the detector's, or 0
    presence: Array  # (T,)
    held: bool = False  # the hand was not seen to be off it

    @property
    def departs(self) -> bool:
        return self.without_frame > self.with_frame

    @cached_property
    def blurred_colours(self) -> Array:
        return blurred(self.colours)

    @cached_property
    def rest(self) -> tuple[int, int]:
        """The first and the last frame in which it is in its place."""
        clear, floor = np.flatnonzero(self.presence > CLEAR), self.presence[self.without_frame]
        showing = np.flatnonzero(self.presence > min(floor + _TRACE * (1 - floor), CLEAR))
        # A hand may hide all of it for a while, and then show some of it again.
        spells = np.split(showing, np.flatnonzero(np.diff(showing) > _MAX_HIDDEN_FRAMES) + 1)
        own = np.concatenate([s for s in spells if s[-1] >= clear[0] and s[0] <= clear[-1]])
        own = own[(own < self.without_frame) == self.departs]
        return int(own[0]), int(own[-1])

    @property
    def frame(self) -> int:
        """The last frame in its place for a departure, the first for an arrival."""
        return self.rest[self.departs]

    def as_rest(self) -> Rest:
        frames = (self.with_frame, self.without_frame)
        return Rest(*self.rest, self.box, *frames, self.presence, self.held)

    def shares_a_rest_with(self, other: Event) -> bool:
        together = self.rest[0] <= other.rest[1] and other.rest[0] <= self.rest[1]
        return together and bool(nesting(self.box, other.box) > 0.6)

    def is_the_same_thing_as(self, other: Event) -> bool:
        """As opposed to another thing that lies on it or under it."""
        if not self.shares_a_rest_with(other):
            return False
        alike = likeness(self.blurred_colours, other.blurred_colours)
        return bool(alike > 0.85 or (alike > 0.65 and overlaps(self.box, other.box) > 0.5))

    def is_a_view_of(self, other: Event) -> bool:
        """Whether both describe one happening."""
        if self.departs != other.departs or not self.shares_a_rest_with(other):
            return False
        return abs(self.frame - other.frame) < 12 or self.is_the_same_thing_as(other)
