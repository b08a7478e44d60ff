"""Decides whether the pose that the camera has reached is the demonstrated one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.geometry import wrap_angle
from .alignment import Fit
from .command import ServoStatus, Stop
from .search import SECTOR_RAD

_MARGIN = 0.04  # of score: less than this is the light's doing
_MAX_VISITS = 5
_SOMETHING_ELSE = 0.4


@dataclass(frozen=True, eq=False)
class Place:
    """A goal in the base frame, and how well the reference fits for it."""

    anchor_m: Array
    heading_rad: float
    fit: Fit


def is_acceptable(fit: Fit) -> bool:
    """Good enough if no other turn does better."""
    if fit.coarser and fit.score >= 0.45 and is_convincing(fit.coarser):
        return True  # glare or darkness has wiped out the finest edges
    # A high score with low coverage is a nearly round object at the wrong turn.
    return fit.score >= 0.55 and fit.coverage >= max(0.38, fit.score - 0.33)


def is_convincing(fit: Fit) -> bool:
    """Good enough to stop looking."""
    return fit.score >= 0.75 and fit.coverage >= 0.7 and not fit.has_other_print


def _kept_share(fit: Fit) -> float:
    """How much of its score the right turn keeps, at least, when seen from another direction."""
    view_change_rad = abs(fit.warp.anchor * (1 - np.exp(1j * fit.warp.turn_rad)))
    return float(max(0.85 - 1.2 * view_change_rad, 0.35))


class Verifier:
    """Parallax spoils the fit of any goal but the one reached, so doubts are settled by going."""

    def __init__(self) -> None:
        self._visited: list[Place] = []
        self._tried_rad: list[float] = []
        self._is_returning = False

    @property
    def is_exploring(self) -> bool:
        return bool(self._visited)

    def next_place(self, here: Place, seen: Sequence[Place]) -> Place | None:
        """None if `here` is verified, else the goal to try. Raises Stop when none is left.

        `seen` is how each turn fits from here, at one resolution, starting with this turn.
        """
        if self._is_returning:
            return self._conclude(here)
        self._visited.append(here)
        self._tried_rad.append(here.heading_rad)
        best = max(self._visited, key=lambda place: place.fit.score + _MARGIN * (place is here))
        if len(self._visited) < _MAX_VISITS and (rival := self._rival(here, best, seen)):
            self._tried_rad.append(rival.heading_rad)
            return rival
        if best is here or not is_acceptable(best.fit):
            return self._conclude(best)
        self._is_returning = True
        return best

    def _rival(self, here: Place, best: Place, seen: Sequence[Place]) -> Place | None:
        untried = [place for place in seen[1:] if self._novelty_rad(place.heading_rad) > SECTOR_RAD]
        rival = max(untried, key=lambda place: place.fit.score, default=None)
        score = seen[0].fit.score
        if rival and rival.fit.score > score + _MARGIN + best.fit.score - here.fit.score:
            return rival
        # Two passes alike are a symmetric object's, unless its print says otherwise.
        passes = sum(is_acceptable(place.fit) for place in self._visited)
        if is_convincing(best.fit) or passes >= (3 if best.fit.has_other_print else 2):
            return None
        is_choosy = passes > 0 and len(self._visited) > 1  # long shots are then not worth the time
        if rival and rival.fit.score > score * (0.9 if is_choosy else _kept_share(rival.fit)):
            return rival
        if is_acceptable(best.fit) or (len(self._visited) > 2 and self._is_something_else):
            return None
        # A tall object hides its other sides from a tilted camera: look from the widest gap.
        headings_rad = here.heading_rad + np.radians([90, -90, 135, -135, 180, 45, -45])
        widest_rad = max(headings_rad, key=lambda angle: min(self._novelty_rad(angle), 1.2))
        return Place(here.anchor_m, widest_rad, here.fit)

    @property
    def _is_something_else(self) -> bool:
        return all(place.fit.score < _SOMETHING_ELSE for place in self._visited)

    def _novelty_rad(self, heading_rad: float) -> float:
        return min(abs(wrap_angle(heading_rad - tried_rad)) for tried_rad in self._tried_rad)

    def _conclude(self, place: Place) -> Place | None:
        if is_acceptable(place.fit):
            return None
        evidence = f"{place.fit.score:.0%} of the reference's edges match at best"
        if self._is_something_else:
            raise Stop(ServoStatus.NOT_FOUND, f"What was found is another object: {evidence}.")
        raise Stop(
            ServoStatus.AMBIGUOUS,
            f"No turn could be verified: {evidence}, and {place.fit.coverage:.0%} of those that "
            "fix the pose. The object may be covered, or lie on another side.",
        )
