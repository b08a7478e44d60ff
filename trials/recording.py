"""Records a demonstration from any robot, whoever or whatever moves it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, Pose
from ..core.geometry import invert
from ..core.images import shrunk
from ..policies.demonstration import FROM_START_PX, FromStart, Stage, Trajectory
from ..robot.motion import twist_between
from ..robot.robot import Observation

type _Sample = tuple[Observation, float | None]
_STILL_M, _STILL_RAD = 0.0005, 0.003


def is_still(before: Observation, after: Observation) -> bool:
    """Whether the tool and the fingers are where they were."""
    way = np.linalg.norm(
        twist_between(before.base_T_tool, after.base_T_tool, 1).reshape(2, 3), axis=1
    )
    return bool(
        max(way[0], abs(after.opening_m - before.opening_m)) < _STILL_M and way[1] < _STILL_RAD
    )


class _Recorder:
    def __init__(self) -> None:
        self._samples: list[_Sample] = []

    def __len__(self) -> int:
        return len(self._samples)

    def _add(self, observation: Observation, opening_m: float | None) -> None:
        if self._samples and observation.time_s <= self._samples[-1][0].time_s:  # nothing new
            _, earlier_m = self._samples.pop()
            opening_m = earlier_m if opening_m is None else opening_m
        self._samples.append((observation, opening_m))

    def _motion(
        self, base_T_first: Pose, max_pause_s: float
    ) -> tuple[Trajectory, list[Observation]]:
        samples, times_s = self._without_pauses(max_pause_s)
        observations = [observation for observation, _ in samples]
        first_T_tools = invert(base_T_first) @ np.array([o.base_T_tool for o in observations])
        openings_m = np.array([opening_m for _, opening_m in samples], float)
        return Trajectory(times_s - times_s[0], first_T_tools, openings_m), observations

    def _without_pauses(self, max_pause_s: float) -> tuple[list[_Sample], Array]:
        """In a pause, neither the tool nor the fingers move, and the gripper is told nothing."""
        rest = self._samples[0][0]  # the observation with which the pause began
        kept, times_s = self._samples[:1], [rest.time_s]
        cut_s = 0.0
        for (last, _), (now, opening_m) in pairwise(self._samples):
            if opening_m is not None or not is_still(rest, now):
                rest = now
            if now.time_s - rest.time_s > max_pause_s and len(kept) > 1:
                cut_s += now.time_s - last.time_s
            else:
                kept.append((now, opening_m))
                times_s.append(now.time_s - cut_s)
        return kept, np.array(times_s)


class StageRecorder(_Recorder):
    """Starts from an observation with a frame, taken at rest at the bottleneck."""

    def __init__(self, bottleneck: Observation) -> None:
        if bottleneck.sight is None:
            raise ValueError("The observation at the bottleneck needs a frame.")
        super().__init__()
        self._bottleneck, self._sight = bottleneck, bottleneck.sight

    def add(self, observation: Observation, opening_m: float | None) -> None:
        """One tick, with the opening that the gripper was told to take, if any."""
        self._add(replace(observation, sight=None), opening_m)

    def finish(self, table_height_m: float = 0.0, max_pause_s: float = np.inf) -> Stage:
        """The stage, with its pauses cut to `max_pause_s`.

        Its distance is the camera's height over the table, which is rough enough.
        """
        trajectory, _ = self._motion(self._bottleneck.base_T_tool, max_pause_s)
        distance_m = round(float(self._sight.base_T_camera[2, 3] - table_height_m), 2)
        return Stage(self._sight.image, trajectory, distance_m=distance_m)


class FromStartRecorder(_Recorder):
    """`opening_m` is the one that the gripper is keeping at the start, if there is a gripper."""

    def __init__(self, base_T_start: Pose, opening_m: float | None) -> None:
        super().__init__()
        self._base_T_start, self._opening_m = base_T_start, opening_m
        self._rest: Observation | None = None

    def add(self, observation: Observation, opening_m: float | None) -> None:
        """One tick, with its frame. The wait before the first motion would teach standing still."""
        if observation.sight is None:
            raise ValueError("Each observation from the start needs a frame.")
        self._rest = self._rest or observation
        is_waiting = len(self) == 1 and self._samples[0][1] is None
        if is_waiting and is_still(self._rest, observation):
            self._samples.clear()
        sight = replace(observation.sight, image=shrunk(observation.sight.image, FROM_START_PX))
        self._add(replace(observation, sight=sight), opening_m)

    def finish(self, max_pause_s: float = np.inf) -> FromStart:
        trajectory, observations = self._motion(self._base_T_start, max_pause_s)
        if self._opening_m is not None and np.isnan(trajectory.openings_m[0]):
            trajectory.openings_m[0] = self._opening_m
        images = [each.sight.image for each in observations if each.sight is not None]
        return FromStart(self._base_T_start, trajectory, images)
