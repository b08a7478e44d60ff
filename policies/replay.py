"""Two ways to repeat a recorded motion from where the tool now is."""

import numpy as np

from ..core.arrays import Array, Pose
from ..robot.motion import pose_at, rotate_twist, twist_between
from ..robot.robot import PERIOD_S, Observation
from .demonstration import Trajectory
from .policy import Action

_CORRECTION_S = 0.2  # time constant with which a tracking error is taken out
_MAX_LAG_M, _MAX_LAG_RAD = 0.004, np.radians(3)


class PoseReplay:
    """Follows the recorded poses relative to the bottleneck, so that errors cannot add up.

    When limits hold the arm back, the recording waits for it and the path is kept.
    """

    def __init__(self, trajectory: Trajectory, base_T_bottleneck: Pose) -> None:
        self._trajectory = trajectory
        self._poses = base_T_bottleneck @ trajectory.bottleneck_T_tools
        self._place_s = 0.0  # in the recording
        self._moving_since_s: float | None = None

    def step(self, observation: Observation) -> Action | None:
        """The next action, or None at the end."""
        if self._moving_since_s is not None:
            self._place_s += observation.time_s - self._moving_since_s
        now, then = (self._pose_at(self._place_s + ahead_s) for ahead_s in (0, PERIOD_S))
        lag = twist_between(observation.base_T_tool, now, 1)
        if np.linalg.norm(lag[:3]) > _MAX_LAG_M or np.linalg.norm(lag[3:]) > _MAX_LAG_RAD:
            self._moving_since_s = None
            return Action(lag / _CORRECTION_S)
        if self._place_s > self._trajectory.times_s[-1] + PERIOD_S / 2:
            return None
        self._moving_since_s = observation.time_s
        twist = twist_between(now, then, PERIOD_S) + lag / _CORRECTION_S
        return Action(twist, self._trajectory.opening_at(self._place_s))

    def _pose_at(self, time_s: float) -> Pose:
        return pose_at(self._trajectory.times_s, self._poses, time_s)


class VelocityReplay:
    """Repeats the recorded velocities in the end-effector's frame, open loop, as DOME does."""

    def __init__(self, trajectory: Trajectory) -> None:
        self._trajectory = trajectory
        self._start_s: float | None = None
        steps = trajectory.twists_tool() * np.diff(trajectory.times_s)[:, None]
        self._travel = np.cumsum([np.zeros(6), *steps], axis=0)

    def step(self, observation: Observation) -> Action | None:
        """The next action, or None at the end."""
        if self._start_s is None:
            self._start_s = observation.time_s
        place_s = observation.time_s - self._start_s
        if place_s > self._trajectory.times_s[-1] + PERIOD_S / 2:
            return None
        # The mean over the coming tick, since the recording may have had another rate.
        twist_tool = (self._travel_at(place_s + PERIOD_S) - self._travel_at(place_s)) / PERIOD_S
        twist = rotate_twist(observation.base_T_tool, twist_tool)
        return Action(twist, self._trajectory.opening_at(place_s))

    def _travel_at(self, time_s: float) -> Array:
        return np.array(
            [np.interp(time_s, self._trajectory.times_s, axis) for axis in self._travel.T]
        )
