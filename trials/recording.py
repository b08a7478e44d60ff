"""Records the stages of a demonstration from any robot, whoever or whatever moves it."""

import numpy as np

from ..core.geometry import invert
from ..policies.demonstration import Stage, Trajectory
from ..robot.robot import Observation


class StageRecorder:
    """Starts from an observation with a frame, taken at rest at the bottleneck."""

    def __init__(self, bottleneck: Observation) -> None:
        if bottleneck.sight is None:
            raise ValueError("The observation at the bottleneck needs a frame.")
        self._bottleneck, self._sight = bottleneck, bottleneck.sight
        self._samples: list[tuple[Observation, float | None]] = []

    def add(self, observation: Observation, opening_m: float | None) -> None:
        """One tick, with the opening that the gripper was told to take, if any."""
        self._samples.append((observation, opening_m))

    def finish(self) -> Stage:
        """The stage. Its distance is the camera's height over the base, which is rough enough."""
        times_s = np.array([observation.time_s for observation, _ in self._samples])
        poses = np.array([observation.base_T_tool for observation, _ in self._samples])
        openings_m = np.array([opening_m for _, opening_m in self._samples], float)
        bottleneck_T_tools = invert(self._bottleneck.base_T_tool) @ poses
        trajectory = Trajectory(times_s - times_s[0], bottleneck_T_tools, openings_m)
        distance_m = round(float(self._sight.base_T_camera[2, 3]), 2)
        return Stage(self._sight.image, trajectory, distance_m=distance_m)
