"""The imitation policy in the trial loop, with aligners that are told the truth."""

from contextlib import closing

import numpy as np
import pytest

from showonce.core.geometry import invert
from showonce.core.pairs import servo_error
from showonce.policies.dome import DomeServo
from showonce.policies.imitation import Imitation
from showonce.policies.policy import Outcome
from showonce.policies.servo.command import ServoCommand, ServoStatus
from showonce.policies.settings import DomeSettings
from showonce.robot.motion import rotate_twist, twist_between
from showonce.robot.protocols import Frame
from showonce.robot.safety import Limits
from showonce.sim.devices import SimCamera, simulated_robot
from showonce.sim.layout import demonstration_layout
from showonce.sim.manipulator import TOOL_T_CAMERA
from showonce.sim.world import World
from showonce.trials.loop import run_policy
from showonce.trials.simulated import run_episode, trial_world


class Oracle:
    def __init__(self, world, target):
        self.goal = (
            world.physics.pose(target.body.name) @ target.target_T_bottleneck @ TOOL_T_CAMERA
        )

    def reset(self):
        pass

    def step(self, image, base_T_camera, time_s):
        way = twist_between(base_T_camera, self.goal, 1)
        if np.abs(way * [1, 1, 1, 0.1, 0.1, 0.1]).max() < 3e-4:
            return ServoCommand(status=ServoStatus.ALIGNED)
        return ServoCommand(rotate_twist(invert(base_T_camera), 2.5 * way))


class Fixed:
    def __init__(self, command):
        self.command = command

    def reset(self):
        pass

    def step(self, image, base_T_camera, time_s):
        return self.command


@pytest.fixture
def blind(monkeypatch):
    """Saves rendering frames that these aligners would not look at."""
    image = np.zeros((480, 640, 3), np.uint8)
    monkeypatch.setattr(SimCamera, "frame", lambda self: Frame(image, self._world.previous.time_s))


def imitate(lesson, replay="poses", aligner=None, limits=None, timeout_s=30):
    (setup, demonstration), rng = lesson, np.random.default_rng(3)
    with closing(trial_world(setup, rng, distractors=True)) as world:
        aligners = [aligner or Oracle(world, target) for target in setup.task.targets]
        policy, start = (
            Imitation(demonstration, aligners, replay, timeout_s),
            world.physics.pose("tool"),
        )
        episode = run_episode(world, policy, rng, limits)
        return episode, np.linalg.norm((world.physics.pose("tool") - start)[:3, 3])


@pytest.mark.parametrize("replay", ["poses", "velocities"])
@pytest.mark.parametrize("task", ["insert", "lift_drop", "stack"])
def test_aligning_and_replaying_does_the_task(task, replay, shown, blind):
    episode, _ = imitate(shown(task), replay)
    assert (episode.ending.outcome, episode.failure) == (Outcome.COMPLETED, None)
    assert len(episode.final_errors) == len(shown(task)[1].stages)
    assert episode.curve[0][1] > 100 and episode.curve[-1][1] < 1


def test_under_a_low_speed_limit_only_poses_keep_the_path(shown, blind):
    slow = Limits(speed_m_s=0.08)
    assert imitate(shown("insert"), "poses", limits=slow)[0].failure is None
    refused = imitate(shown("insert"), "velocities", limits=slow)[0]
    assert refused.ending.outcome == Outcome.UNREACHABLE
    assert "over limits.speed_m_s = 0.08" in refused.failure


def test_a_replay_that_would_leave_the_workspace_is_not_started(shown, blind):
    episode, _ = imitate(shown("grasp"), limits=Limits(workspace_low_m=[-0.4, 0.15, 0.06]))
    assert (episode.ending.outcome, episode.ending.phase) == (Outcome.UNREACHABLE, "align")
    assert "beyond limits.workspace_low_m" in episode.failure


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        (ServoCommand(status=ServoStatus.NOT_FOUND, reason="gone"), Outcome.NOT_FOUND),
        (ServoCommand(status=ServoStatus.AMBIGUOUS, reason="twins"), Outcome.AMBIGUOUS),
        (ServoCommand(reason="searching"), Outcome.TIMEOUT),
        (ServoCommand(np.full(6, np.nan), reason="finite"), Outcome.FAULT),
    ],
)
def test_nothing_is_replayed_without_alignment(command, outcome, shown, blind):
    episode, moved_m = imitate(shown("grasp"), aligner=Fixed(command), timeout_s=1)
    assert episode.ending.outcome == outcome
    assert command.reason in episode.failure
    assert moved_m < 1e-4
    assert episode.evidence


def test_a_policy_that_wrongly_claims_alignment_is_judged_a_failure(shown, blind):
    episode, _ = imitate(shown("grasp"), aligner=Fixed(ServoCommand(status=ServoStatus.ALIGNED)))
    assert episode.ending.outcome == Outcome.COMPLETED
    assert "not between the fingers" in episode.failure


def test_the_arm_stops_when_an_observer_crashes(shown, blind):
    (setup, demonstration), rng = shown("grasp"), np.random.default_rng(0)
    world = trial_world(setup, rng, distractors=False)
    policy = Imitation(demonstration, [Fixed(ServoCommand(np.full(6, 0.05)))], "poses", 30)

    def crash(tick):
        assert world.physics.twist.any()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_policy(simulated_robot(world, rng), policy, [crash])
    assert not world.physics.twist.any()


def test_equation_1_does_the_task_given_true_masks_and_labels(shown, blind):
    (setup, demonstration), rng = shown("insert"), np.random.default_rng(1)
    (target,), layout = setup.task.targets, demonstration_layout(setup.task.targets)

    def mask(world):
        return world.scene.render(world.camera_view(world.previous)).instances == 1

    def camera(world):
        poses = world.previous.base_T_bodies
        return invert(poses["peg"]) @ poses["tool"] @ setup.true_tool_T_camera

    bottleneck = layout.base_T_targets[0] @ target.target_T_bottleneck
    with closing(World(setup, layout, setup.lighting, bottleneck)) as first:
        goal_mask, goal = mask(first), camera(first)
    with closing(trial_world(setup, rng, distractors=False)) as world:
        dome = DomeServo(
            lambda _: mask(world),
            lambda _, live: servo_error(goal_mask, live, invert(camera(world)) @ goal),
            DomeSettings(gain=7),
        )
        episode = run_episode(world, Imitation(demonstration, [dome], "velocities", 30), rng)
    assert episode.failure is None
