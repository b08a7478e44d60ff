"""Practice on a rig: the operator puts the scene back, and can stop the arm at any time."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.arrays import Pose
from ...policies.policy import Action, Outcome, Policy
from ..loop import Tick, run_policy
from ..practice import Budget, Observers, Practice
from .preparing import Preparation
from .running import Lesson
from .starts import Place
from .station import ANY_KEY_STOPS, Station
from .watching import Watched

_QUESTION = "Start practice? The arm then moves by itself until you are asked again."


class PracticeEnded(Exception):
    """The operator has quit, or a dry run has shown its one run."""


class OperatedPractice(Practice):
    """`connect` is called at the first need of the robot, which a learner may no longer have.

    `bottleneck` is the tool's pose there and the picture from it, by which an object is put back
    more exactly than by its ghost.
    """

    def __init__(
        self,
        budget: Budget,
        name: str,
        lesson: Lesson,
        bottleneck: tuple[Pose, Path],
        connect: Callable[[], Station],
    ) -> None:
        super().__init__(budget)
        self._name, self._lesson, self._connect = name, lesson, connect
        self._bottleneck, self._base_T_home = bottleneck, lesson.base_T_start
        self._is_confirmed = False

    def reset(self, base_T_tool: Pose | None = None) -> None:
        self._base_T_home = self._lesson.base_T_start if base_T_tool is None else base_T_tool
        self._is_confirmed = False
        if self.left_s:
            self._prepare()

    def _run(self, policy: Policy, observers: Observers) -> Action:
        if not self._is_confirmed:  # whatever the learner forgot, nothing moves unasked
            self._prepare()
        station = self._station
        watched = Watched(policy, station)

        def witness(tick: Tick) -> None:
            station.console.status(self._progress())
            for observe in observers:
                observe(replace(tick, observation=watched.as_seen(tick.observation)))

        try:
            ending = run_policy(station.robot, watched, [witness])
        finally:
            station.console.status("")
        if station.robot.dry_run:
            raise PracticeEnded
        if ending.outcome in (Outcome.ABORTED, Outcome.FAULT):
            self._is_confirmed = False
            station.console.say(f"Ended as {ending.outcome}: {ending.reason.rstrip('.')}.")
        return ending

    @cached_property
    def _station(self) -> Station:
        station = self._connect()
        station.console.say(
            f"{self._name} must practise for {self.left_s / 60:.1f} minutes of the robot's time. "
            "Take all but the demonstration's object off the table, and stay by the robot."
        )
        if not station.arm():
            raise PracticeEnded
        return station

    def _prepare(self) -> None:
        station, lesson, (base_T_bottleneck, photo) = self._station, self._lesson, self._bottleneck
        station.robot.check()
        preparation = Preparation(
            station, self._base_T_home, lesson.props, lesson.starts_closed, _QUESTION
        )
        places = [Place.as_shown(prop.shown_at_m) for prop in lesson.props]
        sees_the_same = np.allclose(self._base_T_home, base_T_bottleneck)
        if not preparation.prepare(self._progress(), places, photo if sees_the_same else None):
            raise PracticeEnded
        self._budget.spend(preparation.returning_s)
        self._is_confirmed = True
        station.robot.note("practice", policy=self._name, left_s=self.left_s)
        station.console.say(ANY_KEY_STOPS)

    def _progress(self) -> str:
        used_min, total_min = self._budget.used_s / 60, self._budget.total_s / 60
        return f"Practice of {self._name}, {used_min:.1f} of {total_min:g} min"
