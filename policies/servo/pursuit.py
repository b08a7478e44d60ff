"""One approach to the goal: find the object, track it, verify the pose, and settle."""

import cmath

import numpy as np

from ...core.arrays import Array, Image, Mask
from ...core.geometry import wrap_angle
from .alignment import Fit
from .command import ServoStatus, Stop
from .control import approach
from .goal import Goal, Offset
from .level import Frame, Warp
from .locating import Finder, Locator, Match, find_blobs, touches_border
from .lookout import Lookout
from .template import Template
from .verification import Place, Verifier, is_acceptable

# Zones about the goal: (shift as a share of the height, turn in degrees).
_NEAR = (0.04, 4.0)
_ARRIVED = (0.004, 0.5)
_SETTLED = (0.0002, 0.015)
_STALL_FRAMES = 40
_MAX_SETTLING_FRAMES = 90
_DETECTION_FRAMES = 3  # at least, between calls to the finder
_NEW_VIEW = 0.6  # change in turn (radians) plus twice that in log scale, worth another detection
_MIN_TRACKING_SCORE = 0.35
_BLIND_SPEED = 0.6  # of the usual, while only detections see the object


class Pursuit:
    """The finder runs on one frame and its masks are matched on the next, to keep steps short."""

    def __init__(self, template: Template, locator: Locator, finder: Finder, height_m: float):
        self._template, self._locator, self._finder = template, locator, finder
        self._goal = Goal(template.home, height_m)
        self._lookout = Lookout(template)
        self._verifier = Verifier()
        self._has_goal = False
        self._detection: tuple[Frame, list[tuple[Mask, float]]] | None = None
        self._frames_since_detection = _DETECTION_FRAMES
        self._detected_warp = template.home
        self._usual_score = 0.0
        self._fit: Fit | None = None  # None while tracking fails
        self._frames_near = 0
        self._frames_verified: int | None = None
        self.mask: Mask | None = None
        self.activity = "Looking for the object."

    def step(self, frame: Frame, image: Image, period_s: float) -> Array:
        """The velocity wanted, in the base frame. Raises Stop at the end."""
        if self._detection:
            self._relocate(*self._detection)
            self._detection = None
        if self._has_goal:
            self._track(frame)
        self._frames_since_detection += 1
        if self._frames_since_detection >= _DETECTION_FRAMES and self._needs_detection(frame):
            self._detection = (frame, find_blobs(self._finder, image))
            self._frames_since_detection = 0
        if not self._has_goal:
            return self._lookout.velocity(frame)
        offset = self._goal.offset(frame)
        self._settle(offset)
        return approach(offset, period_s) * (1 if self._fit else _BLIND_SPEED)

    def _track(self, frame: Frame) -> None:
        offset, warp = self._goal.offset(frame), self._goal.predict(frame)
        fit = self._locator.follow(frame, warp)
        self._frames_near = self._frames_near + 1 if offset.within(*_NEAR) else 0
        if fit.score < max(_MIN_TRACKING_SCORE, 0.7 * self._usual_score):
            self._fit = self._frames_verified = None
        else:
            self._usual_score += 0.3 * (fit.score - self._usual_score)
            self._fit = self._locator.finish(frame, fit) if self._frames_near else fit
            warp = self._fit.warp
            if self._frames_near and not self._fit.fixes_turn:
                warp = Warp(warp.scale, warp.anchor)  # a round object needs no further turn
            self._goal.observe(frame, warp, is_steady=self._is_steady(warp))
        self.mask = self._template.mask(warp)

    def _is_steady(self, warp: Warp) -> bool:
        shift = abs(warp.anchor - self._template.home.anchor) + abs(warp.scale - 1)
        return shift < _ARRIVED[0] / 2 and abs(warp.turn_rad) < np.radians(_ARRIVED[1] / 2)

    def _needs_detection(self, frame: Frame) -> bool:
        if self._fit is None:
            return True
        if self._frames_verified is not None:
            return False
        change = cmath.log(self._fit.warp.spin / self._detected_warp.spin)
        return self._has_arrived(frame) or abs(change.imag) + 2 * abs(change.real) > _NEW_VIEW

    def _has_arrived(self, frame: Frame) -> bool:
        return self._goal.offset(frame).within(*_ARRIVED) or self._frames_near > _STALL_FRAMES

    def _relocate(self, frame: Frame, blobs: list[tuple[Mask, float]]) -> None:
        turn_rad = self._goal.offset(frame).turn_rad if self._has_goal else 0.0
        matches = self._locator.matches(frame, self._worth_matching(blobs), turn_rad)
        match = self._choose(matches)
        if match is None or self._needs_better_view(match):
            self._has_goal, self._fit = False, None
            glimpse = match or next((seen for seen in matches if seen.is_cut_off), None)
            self.mask = glimpse.mask if glimpse else None
            self.activity = self._lookout.missed(frame, self.mask, self._goal.height_m)
            return
        if self._has_goal and self._has_arrived(frame) and self._overlaps(match.mask):
            self._verify(frame, match)
            return
        is_committed = self._has_goal and self._verifier.is_exploring and self._overlaps(match.mask)
        fit = (match.options[0] if is_committed else match.likeliest(turn_rad)).fit
        if not is_committed:
            self._verifier = Verifier()
            self.activity = "Approaching."
        elif fit.score < _MIN_TRACKING_SCORE:  # too weak to say anything about the turn
            warp = Warp(cmath.rect(fit.warp.scale, turn_rad), fit.warp.anchor)
            self._goal.observe(frame, warp)
            return
        self._goal.observe(frame, fit.warp)
        self._has_goal, self._detected_warp, self._usual_score = True, fit.warp, fit.score

    def _worth_matching(self, blobs: list[tuple[Mask, float]]) -> list[tuple[Mask, float]]:
        """While tracking is sure, the blob under it. The tracked mask stands in for a miss."""
        if self._fit is None or self._usual_score < 0.6 or self.mask is None:
            return blobs
        here = [blob for blob in blobs if self._overlaps(blob[0])]
        return here[:1] or [(self.mask, -self._finder.threshold), *blobs]

    def _overlaps(self, mask: Mask) -> bool:
        return self.mask is not None and (mask & self.mask).sum() > 0.3 * self.mask.sum()

    def _choose(self, matches: list[Match]) -> Match | None:
        credible = [match for match in matches if match.is_credible]
        if not credible:
            return None
        if self._has_goal:
            return max(credible, key=lambda match: match.merit + 0.1 * self._overlaps(match.mask))
        for other in credible[1:]:
            if credible[0].is_twin_of(other):
                self.mask = credible[0].mask | other.mask
                reason = "Two objects match the reference equally well. Remove one of them."
                raise Stop(ServoStatus.AMBIGUOUS, reason)
        return credible[0]

    def _needs_better_view(self, match: Match) -> bool:
        is_partial = match.is_cut_off and not touches_border(self._finder.reference_mask)
        return is_partial and match.edge_score < 0.6 and not self._lookout.is_exhausted

    def _verify(self, frame: Frame, match: Match) -> None:
        def place(fit: Fit) -> Place:
            heading_rad = wrap_angle(frame.heading_rad + fit.warp.turn_rad)
            return Place(self._goal.anchor_for(frame, fit.warp), heading_rad, fit)

        here = place(self._fit or self._locator.finish(frame, match.options[0].fit))
        target = self._verifier.next_place(here, [place(option.fit) for option in match.options])
        self._frames_near, self._usual_score = 0, 0.0
        if target is None:
            self._frames_verified, self._usual_score = 0, match.options[0].fit.score
            self.activity = "Settling."
        else:
            self._goal.aim(target.anchor_m, target.heading_rad)
            self.activity = "Trying another turn."

    def _settle(self, offset: Offset) -> None:
        """Ends the pursuit within a tolerance that widens, for a noisy camera or a coarse arm."""
        if self._frames_verified is None or self._fit is None:
            return
        if not offset.within(*_NEAR):  # the object has been moved, so nothing learnt still holds
            self._frames_verified, self._verifier = None, Verifier()
            return
        self._frames_verified += 1
        slack = 1 + (self._frames_verified / 10) ** 3
        zone = np.minimum(np.multiply(_SETTLED, slack), _ARRIVED)
        if offset.within(*zone) and is_acceptable(self._fit):
            raise Stop(
                ServoStatus.ALIGNED, f"{self._fit.score:.0%} of the reference's edges match."
            )
        if self._frames_verified > _MAX_SETTLING_FRAMES:
            reason = "The pose does not settle. The object may be moving, or partly covered."
            raise Stop(ServoStatus.AMBIGUOUS, reason)
