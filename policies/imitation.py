"""Imitation from one demonstration: for each stage, align with its picture, then replay."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..core.arrays import Image, Pose
from ..core.geometry import invert
from ..robot.motion import carrying_twist, twist_between
from ..robot.paths import path_problem
from ..robot.robot import Observation, Sight
from .demonstration import Demonstration
from .policy import Action, Outcome
from .replay import PoseReplay, VelocityReplay
from .servo.command import ServoCommand, ServoStatus

_RETURN_S = 0.3  # time constant of the way back to the start
_RETURNED_M, _RETURNED_RAD = 0.01, 0.05


class Aligner(Protocol):
    """Brings the camera to where one stage's picture was taken. `Servo` is one."""

    def reset(self) -> None: ...

    def step(self, image: Image, base_T_camera: Pose, time_s: float, /) -> ServoCommand: ...


class Imitation:
    """A policy that never replays before its aligner has said `aligned`.

    Between stages it goes back to where the trial began, from where the objects can be seen.
    `timeout_s` bounds each phase: a replay has that much on top of its recorded length.
    """

    def __init__(
        self,
        demonstration: Demonstration,
        aligners: Sequence[Aligner],
        replay: str,
        timeout_s: float,
    ) -> None:
        self._aligners, self._demonstration = aligners, demonstration
        self._by_poses, self._timeout_s = replay == "poses", timeout_s
        self.reset()

    def reset(self) -> None:
        for aligner in self._aligners:
            aligner.reset()
        self._stage, self._phase = 0, "align"
        self._deadline_s = np.inf
        self._replay: PoseReplay | VelocityReplay | None = None
        self._base_T_start: Pose | None = None
        self._base_T_last = np.eye(4)
        self._wound_rad = 0.0

    @property
    def needs_sight(self) -> bool:
        return self._phase == "align"

    def step(self, observation: Observation) -> Action:
        if self._base_T_start is None:
            self._base_T_start = self._base_T_last = observation.base_T_tool
            self._enter("align", observation)
        self._wound_rad += twist_between(self._base_T_last, observation.base_T_tool, 1)[5]
        self._base_T_last = observation.base_T_tool
        stage, phase = self._stage, self._phase
        if observation.sight is not None and phase == "align":
            action = self._align(observation, observation.sight)
        elif self._replay is not None:
            action = self._replay.step(observation) or self._end_stage(observation)
        else:
            action = self._return(observation, self._base_T_start)
        if action.outcome is None and observation.time_s > self._deadline_s:
            reason = f"{phase} did not end in {self._timeout_s:g} s"
            reason += f" ({action.reason})" if action.reason else ""
            action = Action(mask=action.mask, outcome=Outcome.TIMEOUT, reason=reason)
        return replace(action, phase=phase, stage=stage)

    def _enter(self, phase: str, observation: Observation, expected_s: float = 0.0) -> None:
        self._phase, self._deadline_s = phase, observation.time_s + expected_s + self._timeout_s

    def _align(self, observation: Observation, sight: Sight) -> Action:
        command = self._aligners[self._stage].step(sight.image, sight.base_T_camera, sight.time_s)
        action = Action(mask=command.mask, reason=command.reason)
        tool_T_camera = self._demonstration.tool_T_camera
        if command.status == ServoStatus.MOVING:
            twist = carrying_twist(observation.base_T_tool, tool_T_camera, command.twist)
            return replace(action, twist=twist)
        if command.status != ServoStatus.ALIGNED:
            return replace(action, outcome=Outcome(command.status.value))
        trajectory = self._demonstration.stages[self._stage].trajectory
        # Poses start from the one that was verified, which is that of the exposure.
        verified = sight.base_T_camera @ invert(tool_T_camera)
        start = verified if self._by_poses else observation.base_T_tool
        if observation.limits is not None:
            times_s = None if self._by_poses else trajectory.times_s
            poses = start @ trajectory.bottleneck_T_tools
            if problem := path_problem(observation.limits, poses, times_s):
                reason = f"the replay was not started: {problem}"
                return replace(action, outcome=Outcome.UNREACHABLE, reason=reason)
        self._replay = (
            PoseReplay(trajectory, start) if self._by_poses else VelocityReplay(trajectory)
        )
        self._enter("replay", observation, trajectory.times_s[-1])
        return action

    def _end_stage(self, observation: Observation) -> Action:
        self._replay = None
        if self._stage == len(self._aligners) - 1:
            return Action(outcome=Outcome.COMPLETED)
        self._stage += 1
        self._enter("return", observation)
        return Action()

    def _return(self, observation: Observation, base_T_start: Pose) -> Action:
        way = twist_between(observation.base_T_tool, base_T_start, 1)
        if abs(self._wound_rad) > np.pi / 2:  # unwind the wrist, even if that is the longer turn
            way[3:] = (0, 0, -self._wound_rad)
        if np.linalg.norm(way[:3]) < _RETURNED_M and np.linalg.norm(way[3:]) < _RETURNED_RAD:
            self._enter("align", observation)
            return Action()
        return Action(way / _RETURN_S)
