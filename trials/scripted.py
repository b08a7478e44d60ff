"""Demonstrations in simulation. A script, which knows where things are, stands in for a person."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict

import numpy as np

from ..core.arrays import Pose
from ..core.errors import ShowonceError
from ..core.geometry import invert
from ..policies.demonstration import Demonstration, FromStart, Stage, Trajectory
from ..policies.replay import PoseReplay
from ..robot.motion import interpolate, twist_between
from ..robot.protocols import RobotFault
from ..robot.robot import PERIOD_S, Observation, Robot
from ..sim.devices import simulated_robot
from ..sim.layout import demonstration_layout
from ..sim.manipulator import TOOL_T_CAMERA
from ..sim.setup import Origin, Setup
from ..sim.tasks.task import SHUT, Target, Task
from ..sim.world import BASE_T_START, World
from .recording import FromStartRecorder, StageRecorder

_SPEED_M_S, _TURN_RAD_S = 0.14, 0.8  # on average; a move peaks at 1.5 times that


def _smooth_path(start: Pose, moves: Sequence[tuple[Pose, float, float | None]]) -> Trajectory:
    """Eases through (pose, least duration, opening) in turn, relative to `start`."""
    poses, openings_m = [start], []
    for goal, duration_s, opening_m in moves:
        origin, way = poses[-1], twist_between(poses[-1], goal, 1).reshape(2, 3)
        duration_s = max(duration_s, *np.linalg.norm(way, axis=1) / [_SPEED_M_S, _TURN_RAD_S])
        shares = np.linspace(0, 1, round(duration_s / PERIOD_S) + 1)[1:]
        poses += [interpolate(origin, goal, 3 * share**2 - 2 * share**3) for share in shares]
        openings_m += [opening_m] + [None] * (len(shares) - 1)
    times_s = np.arange(len(poses)) * PERIOD_S
    return Trajectory(
        times_s, invert(start) @ np.array(poses), np.array([*openings_m, None], float)
    )


def follow(
    robot: Robot,
    trajectory: Trajectory,
    base_T_start: Pose,
    record: Callable[[Observation, float | None], None] = lambda *_: None,
    with_sight: bool = False,
) -> None:
    replay = PoseReplay(trajectory, base_T_start)
    while action := replay.step(observation := robot.observe(with_sight)):
        record(observation, action.opening_m)
        robot.send(action.twist, action.opening_m)
        robot.wait()
    robot.stop()


def go_to(robot: Robot, base_T_tool: Pose) -> None:
    """Moves straight to a pose, and comes to rest there."""
    here = robot.observe(with_sight=False).base_T_tool
    follow(robot, _smooth_path(here, [(base_T_tool, 0.1, None), (base_T_tool, 0.4, None)]), here)


def _scripted_path(task: Task, target: Target, target_T_start: Pose) -> Trajectory:
    moves = [(task.target_T_tool(way), way.duration_s, way.opening_m) for way in target.script]
    return _smooth_path(target_T_start, moves)


def _show(robot: Robot, task: Task, target: Target, base_T_target: Pose) -> Stage:
    base_T_bottleneck = base_T_target @ target.target_T_bottleneck
    go_to(robot, base_T_bottleneck)
    recorder = StageRecorder(robot.observe(with_sight=True))
    path = _scripted_path(task, target, target.target_T_bottleneck)
    follow(robot, path, base_T_bottleneck, recorder.add)
    return recorder.finish()


@contextmanager
def _judged(setup: Setup, origin: Origin, base_T_tool: Pose) -> Iterator[tuple[Robot, World]]:
    """An otherwise empty table. Raises unless the judge accepts what was done on it."""
    layout = demonstration_layout(setup.task.targets)
    with closing(World(setup, layout, setup.lighting, base_T_tool)) as world:
        try:
            yield simulated_robot(world, np.random.default_rng(origin.seed)), world
            failure = setup.task.failure(world.physics)
        except RobotFault as fault:
            failure = str(fault).rstrip(".")
    if failure is not None:
        subject = origin.mesh or origin.task
        raise ShowonceError(f"The scripted demonstration failed for {subject}: {failure}.")


def _first_bottleneck(setup: Setup) -> Pose:
    targets = setup.task.targets
    return demonstration_layout(targets).base_T_targets[0] @ targets[0].target_T_bottleneck


def shown_bottleneck(setup: Setup) -> Pose:
    """Where `demonstrate` takes the tool for the first picture, once the object has settled."""
    targets = setup.task.targets
    world = World(setup, demonstration_layout(targets), setup.lighting, _first_bottleneck(setup))
    return world.physics.pose(targets[0].body.name) @ targets[0].target_T_bottleneck


def demonstrate(setup: Setup, origin: Origin) -> Demonstration:
    """Does the task once, each stage from its bottleneck."""
    task = setup.task
    with _judged(setup, origin, _first_bottleneck(setup)) as (robot, world):
        stages = [
            _show(robot, task, target, world.physics.pose(target.body.name))
            for target in task.targets
        ]
    return Demonstration(stages, robot.K, TOOL_T_CAMERA, asdict(origin))


def demonstrate_from_start(setup: Setup, origin: Origin) -> FromStart:
    """Does a task of one stage again, from where trials begin, with no stop at the bottleneck."""
    task, (target,) = setup.task, setup.task.targets
    recorder = FromStartRecorder(BASE_T_START, task.opening_m if task.held is None else SHUT)
    with _judged(setup, origin, BASE_T_START) as (robot, world):
        target_T_start = invert(world.physics.pose(target.body.name)) @ BASE_T_START
        path = _scripted_path(task, target, target_T_start)
        follow(robot, path, BASE_T_START, recorder.add, with_sight=True)
    return recorder.finish()
