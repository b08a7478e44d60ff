"""The motion by which Coarse-to-Fine imitation collects its pictures, above the unmoved object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...core.arrays import Array, Pose
from ...core.geometry import invert, make_pose
from ...robot.robot import Observation
from ...robot.safety import Limits, shrunk
from ..moving import Motion, Mover
from ..policy import Action

_LAST_INCH_M = 0.0254  # to each side of the bottleneck
_LAST_INCH_TURN = 1 / 3  # of the whole range
_LOW_STOPS, _HIGH_STOPS = 3, 2
# In m/s and rad/s. A frame that is dated 10 ms wrong is labelled 0.4 and 1.5 mm wrong.
_LOW_SPEEDS, _HIGH_SPEEDS = (0.04, 0.3), (0.15, 0.6)
_PASSING_M = 0.006
_TICKS_PER_FRAME = 2  # neighbouring frames differ too little


@dataclass(frozen=True, eq=False)
class Leg:
    base_T_tool: Pose  # at its end
    speeds: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Airspace:
    """From the bottleneck up to where trials start. Its poses are the tool's."""

    base_T_bottleneck: Pose
    base_T_start: Pose
    tool_T_camera: Pose
    area_m: tuple[float, float]
    turn_rad: float
    limits: Limits

    def round(self, rng: Generator) -> list[Leg]:
        """About the bottleneck, up to where the object looks as it may in a trial, and down again.

        The legs are straight, so they stay in the workspace and above the bottleneck as their
        ends do.
        """
        low_m, high_m = (
            (pose @ self.tool_T_camera)[:3, 3]
            for pose in (self.base_T_bottleneck, self.base_T_start)
        )

        def low() -> Pose:
            shift_m = (*rng.uniform(-_LAST_INCH_M, _LAST_INCH_M, 2), 0)
            return self._tool(low_m + shift_m, rng.uniform(-1, 1) * _LAST_INCH_TURN)

        def high() -> Pose:
            shift_m = (*rng.uniform(-0.5, 0.5, 2) * self.area_m, 0)
            return self._tool(high_m + shift_m, rng.uniform(-1, 1))

        return [
            *(Leg(low(), _LOW_SPEEDS) for _ in range(_LOW_STOPS)),
            *(Leg(high(), _HIGH_SPEEDS) for _ in range(_HIGH_STOPS)),
            Leg(low(), _HIGH_SPEEDS),
        ]

    def _tool(self, camera_m: Array, turn_share: float) -> Pose:
        """With the camera near this place, turned from the bottleneck about the vertical."""
        turn = make_pose(rotvec_rad=(0, 0, turn_share * self.turn_rad))
        base_T_camera = turn @ self.base_T_bottleneck @ self.tool_T_camera
        base_T_camera[:3, 3] = camera_m
        base_T_tool = base_T_camera @ invert(self.tool_T_camera)
        base_T_tool[2, 3] = max(base_T_tool[2, 3], self.base_T_bottleneck[2, 3])
        walls_m = self.limits.workspace_low_m, self.limits.workspace_high_m
        base_T_tool[:3, 3] = base_T_tool[:3, 3].clip(*walls_m)
        return np.asarray(base_T_tool)


class Survey:
    """A policy that flies some legs and asks for frames on the way. `timeout_s` bounds each leg."""

    def __init__(self, legs: Sequence[Leg], timeout_s: float) -> None:
        self._legs, self._timeout_s = legs, timeout_s
        self.reset()

    def reset(self) -> None:
        self._ticks = 0
        self._flight: tuple[Mover, Motion[None]] | None = None

    @property
    def needs_sight(self) -> bool:
        # Not at first: a late frame would date from before the poses that are known.
        return self._ticks > 0 and self._ticks % _TICKS_PER_FRAME == 0

    def step(self, observation: Observation) -> Action:
        if self._flight is None:
            mover = Mover(observation, self._timeout_s)
            self._flight = mover, self._fly(mover)
        self._ticks += 1
        mover, script = self._flight
        return mover.advance(script, observation)

    def _fly(self, mover: Mover) -> Motion[None]:
        for leg in self._legs:
            for action in mover.go(leg.base_T_tool, "collect", _PASSING_M):
                yield replace(action, twist=shrunk(action.twist, *leg.speeds))
