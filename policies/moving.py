"""Plain motions of the arm and the gripper, for policies that follow a script.

Each motion is a generator that yields one action a tick, and reads the tick's observation from
`Mover.now`.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..core.arrays import Pose
from ..core.geometry import make_pose
from ..robot.motion import twist_between
from ..robot.robot import Observation
from .policy import Action, GiveUp, Outcome

T = TypeVar("T")
type Motion[T] = Generator[Action, None, T]

APPROACH_S = 0.18  # time constant of a free move
ROUGHLY_M = 0.01
STILL_M = 0.0003  # a tick
_EXACTLY_M, _RAD_PER_M = 0.001, 10.0
_EMPTY_M = 0.0008  # the opening of fingers that hold nothing
_ARRIVED_M, _STARTING_S = 0.002, 1.0  # real fingers may take this long to begin
_PER_LAG = 2.0  # of time constant, which keeps a lagging arm from passing its goal


@dataclass(frozen=True, eq=False)
class Feeling(Action):
    """A move towards a contact, which a real arm ends without waiting for the next tick."""

    touch_n: float = np.inf  # the wrench's fz at which it brakes


def at_height(pose: Pose, z_m: float) -> Pose:
    return np.asarray(make_pose((0, 0, z_m - pose[2, 3])) @ pose)


class Mover:
    """`timeout_s` bounds each motion."""

    def __init__(self, first: Observation, timeout_s: float) -> None:
        self.now, self._timeout_s = first, timeout_s

    def observe(self, observation: Observation) -> None:
        self.now = observation

    def advance(self, script: Motion[None], observation: Observation) -> Action:
        """The next action of a script of this mover's motions, or how the script ended."""
        try:
            self.observe(observation)
            return next(script, Action(outcome=Outcome.COMPLETED))
        except GiveUp as problem:
            return Action(outcome=problem.outcome, reason=str(problem))

    @property
    def is_holding(self) -> bool:
        """Whether fingers that were told to close have something between them."""
        return self.now.opening_m > _EMPTY_M

    def go(self, goal: Pose, phase: str, within_m: float = _EXACTLY_M) -> Motion[None]:
        deadline_s, approach_s = self.now.time_s + self._timeout_s, self._approach_s()
        while True:
            way = twist_between(self.now.base_T_tool, goal, 1)
            if max(np.linalg.norm(way[:3]), np.linalg.norm(way[3:]) / _RAD_PER_M) < within_m:
                return
            yield self._before(deadline_s, Action(way / approach_s, phase=phase))

    def grip(self, opening_m: float, phase: str, past_m: float = -np.inf) -> Motion[None]:
        """Waits until the fingers have moved and stand still, more than `past_m` apart."""
        start, before_m, deadline_s = self.now, np.inf, self.now.time_s + self._timeout_s
        yield Action(opening_m=opening_m, phase=phase)
        while (
            abs(self.now.opening_m - start.opening_m) <= STILL_M
            and abs(opening_m - start.opening_m) > _ARRIVED_M
            and self.now.time_s < start.time_s + _STARTING_S
        ):
            yield Action(phase=phase)
        while abs(self.now.opening_m - before_m) > STILL_M or self.now.opening_m <= past_m:
            before_m = self.now.opening_m
            yield self._before(deadline_s, Action(phase=phase))

    def _approach_s(self) -> float:
        """Slow enough that the arm can brake as it is told to."""
        limits = self.now.limits
        braking_s = limits.speed_m_s / limits.acceleration_m_s2 if limits else 0.0
        return max(APPROACH_S, braking_s) + _PER_LAG * self.now.lag_s

    def _before(self, deadline_s: float, action: Action) -> Action:
        if self.now.time_s > deadline_s:
            raise GiveUp(Outcome.TIMEOUT, f"{action.phase} did not end in {self._timeout_s:g} s")
        return action
