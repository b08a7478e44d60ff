"""Practice: all that a policy which must first learn may do with a robot, simulated or real."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..core.arrays import Pose
from ..policies.policy import Action, Outcome, Policy
from ..robot.robot import PERIOD_S, Observation
from .loop import Tick

type Observers = Sequence[Callable[[Tick], None]]
TIME_IS_UP = Action(outcome=Outcome.TIMEOUT, reason="the time for practice is used up")


@dataclass
class Budget:
    """Of the robot's time: that of the runs, and of the ways back to the start."""

    total_s: float = 0.0
    used_s: float = 0.0

    @property
    def left_s(self) -> float:
        left_s = self.total_s - self.used_s
        return left_s if left_s > PERIOD_S / 2 else 0.0

    def spend(self, time_s: float) -> None:
        self.used_s += min(time_s, self.left_s)


class _Charged:
    """A policy whose time is taken from a budget, and which ends with it."""

    def __init__(self, policy: Policy, budget: Budget) -> None:
        self._policy, self._budget = policy, budget
        self._last_s: float | None = None

    @property
    def needs_sight(self) -> bool:
        return self._policy.needs_sight

    def reset(self) -> None:
        self._policy.reset()

    def step(self, observation: Observation) -> Action:
        # The first tick counts too, or a policy that ends at once could practise for ever.
        self._budget.spend(PERIOD_S if self._last_s is None else observation.time_s - self._last_s)
        self._last_s = observation.time_s
        return self._policy.step(observation) if self._budget.left_s else TIME_IS_UP


class Practice(ABC):
    """Begin with `reset`. The table holds the demonstration's objects, in its light, and no others.

    Either method raises if a real robot has stopped for good, or its operator quits. A run that
    was cut short returns first, so that the learner can keep what it brought.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    @property
    def left_s(self) -> float:
        """Of the robot's time. It is exactly 0 in the end."""
        return self._budget.left_s

    def run(self, policy: Policy, observers: Observers = ()) -> Action:
        """Runs a policy from where the arm is, as a trial does, and returns its last action.

        Besides the policy's own endings there are `TIME_IS_UP`, and `fault` and `aborted`, after
        which `reset` must come next. The arm stands still between runs: that is the time to train.
        """
        return self._run(_Charged(policy, self._budget), observers) if self.left_s else TIME_IS_UP

    @abstractmethod
    def reset(self, base_T_tool: Pose | None = None) -> None:
        """Takes the arm to the trials' start, or to this pose, and has the scene put back.

        The objects and the gripper are then as when the demonstration began. On a rig that is a
        person's work, so ask only when something may have moved.
        """

    @abstractmethod
    def _run(self, policy: Policy, observers: Observers) -> Action: ...
