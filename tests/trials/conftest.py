from contextlib import closing
from functools import cache

import numpy as np
import pytest

from showonce.core.geometry import make_pose
from showonce.robot.protocols import RobotFault
from showonce.sim.devices import simulated_robot
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin, build_setup
from showonce.trials.judges import judge
from showonce.trials.scripted import demonstrate, follow, go_to
from showonce.trials.simulated import trial_world


@pytest.fixture(scope="session")
def shown():
    """(set-up, scripted demonstration) of a task."""

    @cache
    def show(task, mesh=None):
        origin = Origin(task, 0, mesh=mesh)
        setup = build_setup(origin, Imperfections())
        return setup, demonstrate(setup, origin)

    return show


@pytest.fixture(scope="session")
def replayed(shown):
    """The judge's verdict on a replay at a new pose, with the last stage off by `offset_mm`."""

    def replay(task, offset_mm=(0, 0, 0), seed=0, mesh=None):
        (setup, demonstration), rng = shown(task, mesh), np.random.default_rng(seed)
        with closing(trial_world(setup, rng, distractors=True)) as world:
            robot = simulated_robot(world, rng)
            try:
                for target, stage in zip(setup.task.targets, demonstration.stages, strict=True):
                    is_last = stage is demonstration.stages[-1]
                    offset = make_pose(np.array(offset_mm) / 1000 * is_last)
                    start = (
                        world.physics.pose(target.body.name) @ offset @ target.target_T_bottleneck
                    )
                    go_to(robot, start)
                    follow(robot, stage.trajectory, start)
            except RobotFault:
                assert world.physics.stopped
            world.wait_until(world.now_s() + 0.4)
            return judge(setup.task, world.physics)

    return replay
