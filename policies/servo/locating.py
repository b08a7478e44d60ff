"""Turns a finder's masks into poses of the object, judged by the picture and not by the masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Mask
from .alignment import Fit, align, loosest_motion
from .finding import MAX_BLOBS, Blob
from .level import Frame, Warp
from .search import Guess, TurnSearch
from .template import Template

_OTHER_TURNS = 4
_TURN_COST = 0.12  # of score, for half a turn
_CONFIDENCE_WEIGHT = 0.2
_WELL_COVERED = 0.9
_SELF_EVIDENT = 0.7


@dataclass(frozen=True, eq=False)
class Option:
    """One way in which the object may lie."""

    fit: Fit
    score: float  # of edges, colours and silhouette together


@dataclass(frozen=True, eq=False)
class Match:
    """A blob that may be the object. The first option is the one near the expected turn."""

    mask: Mask
    confidence: float
    options: list[Option]

    @property
    def edge_score(self) -> float:
        return max(option.fit.score for option in self.options)

    @property
    def merit(self) -> float:
        return max(option.score for option in self.options) + _CONFIDENCE_WEIGHT * self.confidence

    @property
    def is_credible(self) -> bool:
        """Edges can outvote the finder, but hardly those of a plain, symmetric shape."""
        *others, best = sorted(option.fit.score for option in self.options)
        is_distinctive = max(others, default=0) < 0.8 * best and self.options[0].fit.fixes_turn
        return self.confidence >= 0 or (
            best > _SELF_EVIDENT and (is_distinctive or self.confidence > -0.7)
        )

    @property
    def is_cut_off(self) -> bool:
        return touches_border(self.mask)

    def likeliest(self, expected_turn_rad: float) -> Option:
        """Of options that fit alike, as a symmetric object's do, the one nearest the expected."""

        def worth(option: Option) -> float:
            surprise_rad = np.angle(option.fit.warp.spin * np.exp(-1j * expected_turn_rad))
            return option.score - _TURN_COST * float(np.sqrt(abs(surprise_rad) / np.pi))

        return max(self.options, key=worth)

    def is_twin_of(self, other: Match) -> bool:
        """Whether the finder, the edges and the size all fail to tell the two apart."""
        scales = [match.likeliest(0).fit.warp.scale for match in (self, other)]
        low, high = sorted([self.edge_score, other.edge_score])
        return (
            min(self.confidence, other.confidence) >= 0
            and abs(self.confidence - other.confidence) < 0.3
            and low > max(0.6, 0.85 * high)
            and max(scales) < 1.08 * min(scales)
            and not (self.mask & other.mask).any()
        )


class Locator:
    def __init__(self, template: Template) -> None:
        self._template = template
        self._search = TurnSearch(template)

    def matches(self, frame: Frame, blobs: Sequence[Blob], expected_turn_rad: float) -> list[Match]:
        """Matches for the likeliest of these masks and confidences, the best first."""
        rough = []
        for mask, confidence in blobs[:MAX_BLOBS]:
            guesses = self._search.guesses(frame.picture, mask, _OTHER_TURNS, expected_turn_rad)
            merit = max(guess.score for guess in guesses) + _CONFIDENCE_WEIGHT * confidence
            rough.append((merit, mask, confidence, guesses))
        rough.sort(key=lambda entry: -entry[0])
        found = [
            Match(mask, confidence, [self._option(frame, guess) for guess in _plausible(guesses)])
            for merit, mask, confidence, guesses in rough[:2]
            if merit > rough[0][0] - 0.3
        ]
        return sorted(found, key=lambda match: -match.merit)

    def follow(self, frame: Frame, warp: Warp, reach_px: int = 4) -> Fit:
        """Aligns from coarse to a middling resolution, at which parallax does little harm."""
        for layer in self._template.layers[self._template.tracking_layer :][::-1]:
            fit = align(layer, frame.picture, warp, reach_px)
            warp, reach_px = fit.warp, 3
        return fit

    def finish(self, frame: Frame, fit: Fit, expected: Warp) -> Fit:
        """Carries on from `follow` to the full resolution, or from `expected` if better."""
        warp = fit.warp
        for layer in self._template.layers[: max(self._template.tracking_layer, 1)][::-1]:
            fine = align(layer, frame.picture, warp, 2)
            warp = fine.warp
        if fine.coverage < _WELL_COVERED:  # coarse layers blur the few edges at a tool's tips
            direct = align(fine.layer, frame.picture, expected, 2)
            if direct.quality > fine.quality - 0.05:  # a tie keeps the goal from hopping
                fine = direct
        return replace(fine, coarser=fit)

    def shake(self, frame: Frame, fit: Fit) -> Fit | None:
        """A clearly better fit nearby, if there is one. Long smooth shapes snag on themselves."""
        growth, shift = loosest_motion(fit.layer)
        steps_px = fit.layer.radius_px * np.array([-0.12, -0.05, -0.02, 0.02, 0.05, 0.12])
        fits = [
            align(fit.layer, frame.picture, fit.warp.after(np.exp(px * growth), px * shift), 3)
            for px in steps_px
        ]
        best = max(fits, key=lambda other: other.quality)
        return best if best.quality > fit.quality + 0.06 else None

    def _option(self, frame: Frame, guess: Guess) -> Option:
        fit = self.follow(frame, guess.warp, 3)
        return Option(fit, (fit.score + guess.score) / 2)


def _plausible(guesses: list[Guess]) -> list[Guess]:
    least = max(guess.score for guess in guesses) / 2
    return [guesses[0], *(guess for guess in guesses[1:] if guess.score > least)]


def touches_border(mask: Mask) -> bool:
    return bool(mask[:2].any() or mask[-2:].any() or mask[:, :2].any() or mask[:, -2:].any())
