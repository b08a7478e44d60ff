"""Practice in the simulator, on the demonstration's table."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from ..core.arrays import Pose
from ..policies.policy import Action, Policy
from ..robot.moves import duration_of_move_s
from ..robot.safety import Limits
from ..sim.devices import simulated_robot
from ..sim.layout import demonstration_layout
from ..sim.setup import Setup
from ..sim.world import BASE_T_START, World
from .loop import run_policy
from .operator.ways import way_over
from .practice import Budget, Observers, Practice

_OVERSAMPLING = 2  # the renderer smooths no edges, so a learner's own shrinking must


class SimulatedPractice(Practice):
    """Close it after use. Its frames are as small as suits a learner of `width_px`."""

    def __init__(
        self, budget: Budget, setup: Setup, limits: Limits, width_px: int, rng: Generator
    ) -> None:
        super().__init__(budget)
        self._world = World(setup, demonstration_layout(setup.task.targets), setup.lighting)
        spare = self._world.lens.width_px / (_OVERSAMPLING * width_px)
        self._shrink = max(shrink for shrink in (1, 2, 4, 8) if shrink <= max(spare, 1))
        self._limits, self._rng = limits, rng
        self._robot = simulated_robot(self._world, rng, limits, self._shrink)

    def reset(self, base_T_tool: Pose | None = None) -> None:
        """The way back is not simulated, but it costs the time that it would take on a rig."""
        here = self._world.physics.pose("tool")
        goal = BASE_T_START if base_T_tool is None else base_T_tool
        legs = pairwise([here, *way_over(here, goal)])
        self._budget.spend(float(np.sum([duration_of_move_s(*leg) for leg in legs])))
        self._world = self._world.restarted(goal)
        self._robot = simulated_robot(self._world, self._rng, self._limits, self._shrink)

    def close(self) -> None:
        self._world.close()

    def _run(self, policy: Policy, observers: Observers) -> Action:
        return run_policy(self._robot, policy, observers)
