"""The `meta` policy: looks once, carries the held object to the bin that was shown, and lets go."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Array, Image, Pose
from ...core.geometry import levelled
from ...perception.table.silhouette import on_plane
from ...robot.gripper_shape import GripperShape
from ...robot.paths import path_problem
from ...robot.rig import Rig
from ...robot.robot import Observation
from ...robot.safety import Limits
from ..moving import ROUGHLY_M, Motion, Mover, at_height
from ..policy import Action, GiveUp, Outcome
from .settings import SortSettings

if TYPE_CHECKING:
    from .placer import Goal

_RIM_GAP_M, _CARRY_GAP_M = 0.01, 0.03  # for errors in the table's height and the arm's path
_OPEN_M = 0.002  # fingers this near their widest hold nothing
_WARM_SHARE = 0.3  # of the heat map's peak, above which the report marks a pixel


def mouth_position_m(pixel: ArrayLike, rig: Rig, settings: SortSettings) -> Array:
    """Where in the base frame a bin's mouth is, from its undistorted pixel. NaN if nowhere."""
    return on_plane(rig.fixed_camera, pixel, rig.table_height_m + settings.aimed_rim_m)


class SortPolicy:
    """Starts with the object in the gripper and the arm out of the fixed camera's view.

    `place` is a `Placer`. The gripper stays above every rim, so it needs no sense of force.
    `timeout_s` bounds each motion.
    """

    def __init__(
        self,
        place: Callable[[Image], Goal],
        rig: Rig,
        gripper: GripperShape,
        limits: Limits,
        settings: SortSettings,
        timeout_s: float,
    ) -> None:
        self._place, self._rig, self._gripper, self._limits = place, rig, gripper, limits
        self._settings, self._timeout_s = settings, timeout_s
        self.reset()

    def reset(self) -> None:
        self.needs_sight = True
        self.goal: Goal | None = None  # of this trial, once it has looked
        self._running: tuple[Mover, Motion[None]] | None = None

    def step(self, observation: Observation) -> Action:
        if self._running is None:
            mover = Mover(observation, self._timeout_s)
            self._running = mover, self._sort(mover)
        mover, script = self._running
        action = mover.advance(script, observation)
        if observation.sight is None or self.goal is None:
            return action
        heat_map = self.goal.heat_map
        return replace(action, mask=heat_map > _WARM_SHARE * heat_map.max())

    def _sort(self, mover: Mover) -> Motion[None]:
        widest_m = self._gripper.max_opening_m
        if not mover.is_holding or mover.now.opening_m > widest_m - _OPEN_M:
            raise GiveUp(Outcome.MISSED, "the gripper holds nothing. Close it on the object first")
        while mover.now.sight is None:
            yield Action(phase="look")
        self.needs_sight = False
        mouth_m = self._find_mouth_m(mover.now.sight.image)
        start, *between, release = path = self._path(mover.now.base_T_tool, mouth_m)
        if problem := path_problem(self._limits, path):
            raise GiveUp(Outcome.UNREACHABLE, f"the way to the bin was not started: {problem}")
        yield Action(phase="look")  # adapting took a while, so the first motion gets a fresh pose
        for pose in between:
            yield from mover.go(pose, "carry", ROUGHLY_M)
        yield from mover.go(release, "lower")
        if not mover.is_holding:
            raise GiveUp(Outcome.MISSED, "the object slipped out of the gripper on the way")
        yield from mover.grip(widest_m, "release", past_m=(mover.now.opening_m + widest_m) / 2)
        for pose in reversed(between):
            yield from mover.go(pose, "park", ROUGHLY_M)
        yield from mover.go(start, "park")

    def _find_mouth_m(self, image: Image) -> Array:
        self.goal = goal = self._place(image)
        if goal.pixel is None:
            reason = f"no bin matches the demonstration (confidence {goal.confidence:.2f})"
            raise GiveUp(Outcome.NOT_FOUND, reason)
        mouth_m = mouth_position_m(goal.pixel, self._rig, self._settings)
        if np.isnan(mouth_m).any():
            raise GiveUp(Outcome.UNREACHABLE, "what looks like the bin is not on the table")
        return mouth_m

    def _path(self, start: Pose, mouth_m: Array) -> list[Pose]:
        """Up, across and down to the release. The way back is the same in reverse."""
        table_m, heights = self._rig.table_height_m, self._settings
        below_m = max(heights.hang_m, self._gripper.finger_reach_m)
        carry_m = table_m + max(heights.tallest_m, heights.highest_rim_m) + below_m + _CARRY_GAP_M
        # The fingers are over the bin's mouth, but the palm may be over a taller neighbour.
        palm_clear_m = heights.tallest_m - self._gripper.palm_depth_m
        release_m = table_m + max(heights.highest_rim_m + below_m, palm_clear_m) + _RIM_GAP_M
        raised = at_height(start, max(carry_m, start[2, 3]))
        over_bin = levelled(raised)
        over_bin[:3, 3] = (*mouth_m[:2], carry_m)
        return [start, raised, over_bin, at_height(over_bin, release_m)]
