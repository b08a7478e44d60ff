"""Taking the tool to a pose."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, Pose
from ..core.errors import ShowonceError
from .motion import twist_between
from .paths import path_problem
from .robot import Robot
from .safety import shrunk

_SETTLING_S = 0.3  # time constant of the last stretch
_RAD_PER_M = 5.0  # weighs a turn against a distance
_ARRIVED_M = 0.0005
_PATIENCE_S = 3.0  # without getting nearer by as much again
_SPEED_M_S = 0.1


def _length_m(way: Array) -> float:
    return float(max(np.linalg.norm(way[:3]), np.linalg.norm(way[3:]) / _RAD_PER_M))


def duration_of_move_s(start: Pose, goal: Pose) -> float:
    """Roughly that of `move_to`: at full speed, and then ever more slowly."""
    length_m = max(_length_m(twist_between(start, goal, 1)), _ARRIVED_M)
    last_m = min(length_m, _SPEED_M_S * _SETTLING_S)
    return float((length_m - last_m) / _SPEED_M_S + _SETTLING_S * np.log(last_m / _ARRIVED_M))


def move_to(
    robot: Robot,
    base_T_goal: Pose,
    speed_m_s: float = _SPEED_M_S,
    each_tick: Callable[[], None] | None = None,
) -> None:
    """Goes straight, turning the short way, and stops. The arm also stops if `each_tick` raises."""
    if problem := path_problem(robot.limits, base_T_goal):  # the workspace is convex
        raise ShowonceError(f"The move was not started: {problem}.")
    goal = base_T_goal.copy()
    goal[:3, 3] = goal[:3, 3].clip(robot.limits.workspace_low_m, robot.limits.workspace_high_m)
    nearest_m, nearer_s = np.inf, 0.0
    try:
        while True:
            seen = robot.observe(with_sight=False)
            way = twist_between(seen.base_T_tool, goal, 1)
            left_m = _length_m(way)
            if left_m < _ARRIVED_M:
                return
            if left_m < nearest_m - _ARRIVED_M:
                nearest_m, nearer_s = left_m, seen.time_s
            elif seen.time_s > nearer_s + _PATIENCE_S:
                raise ShowonceError(
                    f"The arm stays {1000 * np.linalg.norm(way[:3]):.0f} mm and "
                    f"{np.degrees(np.linalg.norm(way[3:])):.0f} degrees from its goal. Is a joint "
                    "at its limit, or the speed slider at zero?"
                )
            robot.send(shrunk(way / _SETTLING_S, speed_m_s, speed_m_s * _RAD_PER_M))
            if each_tick is not None:
                each_tick()
            robot.wait()
    finally:
        robot.stop()
