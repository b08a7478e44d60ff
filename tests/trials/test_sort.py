"""The task `sort` in physics, with a stand-in for the Placer that is told where the bins are."""

from contextlib import closing
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from showonce.core.geometry import make_pose, transform_points
from showonce.core.objects.bins import sample_bins
from showonce.core.objects.shapes import prism, rectangle, standing_model
from showonce.core.scene import Material
from showonce.perception.table.silhouette import in_picture_px
from showonce.policies.meta.settings import SortSettings
from showonce.policies.meta.sorting import SortPolicy
from showonce.policies.policy import Outcome
from showonce.robot.rig import Rig
from showonce.robot.safety import Limits
from showonce.sim.devices import simulated_robot
from showonce.sim.layout import Layout
from showonce.sim.manipulator import GRIPPER
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin
from showonce.sim.sorting.sort import GOAL, Sort
from showonce.sim.tabletop.head import BASE_T_PARKED
from showonce.sim.world import World
from showonce.trials.causes import cause_of_missorting
from showonce.trials.loop import run_policy
from showonce.trials.simulated import run_episode
from showonce.trials.sorting import SortStaging

BLOCK = standing_model("block", prism(rectangle(0.03, 0.03), 0.03, Material()))
BINS = sample_bins(np.random.default_rng(0), 2, twin=False, flat_share=0)
PLACES = [make_pose((0.15, 0.5, 0)), make_pose((-0.15, 0.4, 0))]


@cache
def staged(variant):
    return SortStaging(Origin("sort", 0, variant), Imperfections())


def two_bins(places=PLACES, start=BASE_T_PARKED):
    setup = replace(staged(0).setup, task=Sort(BINS[0], BINS[1:], BLOCK))
    return closing(World(setup, Layout(places), setup.lighting, start))


def mouth_px(world, body=GOAL):
    (model,) = (t.body.model for t in world.setup.task.targets if t.body.name == body)
    mouth_m = transform_points(world.physics.pose(body), (0, 0, model.extents_m[2]))
    return tuple(in_picture_px(world.setup.head.true, mouth_m))


def policy_for(world, pixel, limits=None):
    goal = SimpleNamespace(pixel=pixel, heat_map=np.zeros((480, 640)), confidence=0.25)
    rig = Rig(world.setup.head.believed, 0.0)
    return SortPolicy(lambda _: goal, rig, GRIPPER, limits or Limits(), SortSettings(), 10)


def attempt(world, pixel, limits=None):
    return run_episode(world, policy_for(world, pixel, limits), np.random.default_rng(0), limits)


@pytest.mark.parametrize("variant", range(3))
def test_the_true_pixel_puts_the_object_in_the_bin_and_the_arm_back(variant):
    staging = staged(variant)
    with closing(staging.trial_world(np.random.default_rng(variant))) as world:
        assert 7 <= len(world.setup.task.targets) <= 11
        assert world.physics.fingers_on("held") == 2
        pixel, base_T_goal = mouth_px(world), world.physics.pose(GOAL)
        assert staging.shows_the_goal(pixel, base_T_goal)
        assert not staging.shows_the_goal(mouth_px(world, "other0"), base_T_goal)
        episode = attempt(world, pixel)
        assert (episode.failure, episode.ending.outcome) == (None, Outcome.COMPLETED)
        np.testing.assert_allclose(world.physics.pose("tool"), BASE_T_PARKED, atol=0.005)


def test_a_low_and_tilted_start_is_raised_first_and_the_object_let_go_straight_down():
    start, ticks = make_pose((0.35, 0.25, 0.12), (np.pi - 0.4, 0, 0)), []
    with two_bins(start=start) as world:
        robot = simulated_robot(world, np.random.default_rng(0))
        run_policy(robot, policy_for(world, mouth_px(world)), [ticks.append])
        assert world.setup.task.failure(world.physics) is None
    poses = np.array([tick.observation.base_T_tool for tick in ticks])
    (release,) = poses[[tick.action.opening_m is not None for tick in ticks]]
    assert release[2, 2] == pytest.approx(-1, abs=1e-3) and release[2, 3] < 0.14
    ends_m = np.array([start[:2, 3], release[:2, 3]])
    on_the_way = np.linalg.norm(poses[:, None, :2, 3] - ends_m, axis=2).min(axis=1) > 0.02
    assert poses[on_the_way, 2, 3].min() > SortSettings().tallest_m + SortSettings().hang_m


@pytest.mark.parametrize(
    ("pixel", "limits", "outcome", "reason"),
    [
        (None, None, Outcome.NOT_FOUND, "no bin matches the demonstration (confidence 0.25)"),
        ((320, -1e5), None, Outcome.UNREACHABLE, "not on the table"),
        ((320, 240), Limits(workspace_low_m=[-0.4, 0.1, 0.2]), Outcome.UNREACHABLE, "z = 0.135"),
    ],
)
def test_the_arm_does_not_move_without_a_bin_that_it_may_reach(pixel, limits, outcome, reason):
    with two_bins() as world:
        episode = attempt(world, pixel, limits)
        assert (episode.ending.outcome, episode.duration_s) == (outcome, 0)
        assert reason in episode.failure
        assert world.setup.task.failure(world.physics) == "the object was not released"


@pytest.mark.parametrize("opening_m", [0, GRIPPER.max_opening_m])
def test_an_empty_gripper_is_not_sent_to_the_bin(opening_m):
    with two_bins() as world:
        for each_m in [GRIPPER.max_opening_m] * 5 + [opening_m] * 8:
            world.physics.grip(each_m)
            world.wait_until(world.now_s() + 0.1)
        episode = attempt(world, mouth_px(world))
    assert (episode.ending.outcome, episode.duration_s) == (Outcome.MISSED, 0)


def test_the_judge_fails_another_bin_the_table_and_a_bin_on_its_side():
    with two_bins() as world:
        episode = attempt(world, mouth_px(world, "other0"))
    assert "in another bin" in episode.failure
    assert cause_of_missorting(episode, chose_the_bin=False) == "wrong place"
    with two_bins() as world:
        assert attempt(world, (320, 400)).failure == "the object is in no bin"
    with two_bins([PLACES[0], PLACES[1] @ make_pose((0, 0, 0.1), (np.pi, 0, 0))]) as world:
        assert attempt(world, mouth_px(world)).failure == "a bin was knocked over"


def test_the_judge_waits_for_the_object_to_rest():
    with two_bins(start=make_pose((0.15, 0.5, 0.15), (np.pi, 0, 0))) as world:
        world.physics.grip(GRIPPER.max_opening_m)
        verdicts = []
        for _ in range(10):
            world.wait_until(world.now_s() + 0.1)
            verdicts.append(world.setup.task.failure(world.physics))
    assert "the object has not come to rest" in verdicts and verdicts[-1] is None


def test_each_trial_has_a_new_layout_that_its_seed_decides():
    first, same, other = (staged(0).layout(np.random.default_rng(seed)) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.base_T_targets, same.base_T_targets)
    assert not np.allclose(first.base_T_targets[0], other.base_T_targets[0])
