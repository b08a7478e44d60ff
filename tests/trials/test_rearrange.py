"""The task `rearrange`: its tables, its judge, and the video policy's motions in physics.

Sight is stood in for by the simulator's truth, so that each test can spoil it in one way.
"""

from contextlib import closing
from itertools import combinations

import numpy as np
import pytest

from showonce.core.geometry import make_pose
from showonce.core.objects.shapes import lathe, prism, rectangle, standing_model
from showonce.core.scene import Material
from showonce.perception.table.finding import Survey
from showonce.perception.table.solid import Solid
from showonce.policies.video.execution import VideoImitation
from showonce.policies.video.scheduling import Scheduler, Wish
from showonce.robot.safety import Limits
from showonce.sim.layout import Layout, Lighting
from showonce.sim.manipulator import GRIPPER, TOOL_T_CAMERA
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin, Setup
from showonce.sim.tabletop.head import BASE_T_PARKED, random_head
from showonce.sim.tabletop.items import Item
from showonce.sim.tabletop.rearrange import Rearrange, body_name
from showonce.sim.tabletop.scenario import Goal, Scenario, build_scenario, rearranged
from showonce.sim.tabletop.stock import Stock
from showonce.sim.world import World
from showonce.trials.judges import judge
from showonce.trials.simulated import run_episode

HEAD = random_head(np.random.default_rng(0), Imperfections())
WALL_M = [(0, 0), (0.05, 0), (0.07, 0.025), (0.08, 0.055), (0.077, 0.055), (0.067, 0.026)]
BOWL = Item(standing_model("bowl", lathe([*WALL_M, (0.049, 0.003), (0, 0.003)], Material())))


def block(name, width_m, length_m, height_m):
    return Item(standing_model(name, prism(rectangle(width_m, length_m), height_m, Material())))


BRICK, CARTON = block("brick", 0.04, 0.05, 0.05), block("carton", 0.073, 0.1, 0.03)


def at(x_m, y_m, yaw_rad=0.0, z_m=0.0):
    return make_pose((x_m, y_m, z_m), (0, 0, yaw_rad))


def world_of(items, poses, goals):
    task = Rearrange(Scenario(items, poses, goals, HEAD), distractors=True)
    lighting, table = Lighting((), (1, 1, 1)), block("table", 0.01, 0.01, 0.001).model
    setup = Setup(task, table, lighting, TOOL_T_CAMERA, Imperfections(), HEAD)
    return closing(World(setup, Layout(poses), lighting, BASE_T_PARKED))


def solid(item, pose):
    outline_m = np.array(item.outline(at(0, 0, -np.pi / 2)).exterior.coords)[:-1]
    yaw_rad = np.arctan2(pose[1, 1], pose[0, 1])
    kind = "cylinder" if item.model.name == "cup" else "bowl" if item.is_dish else "box"
    return Solid(kind, pose[:3, 3], yaw_rad, outline_m, item.height_m)


def imitate(items, poses, goals, errors=(), phantoms=()):
    """The episode and the number of looks. Item 0 is seen off by each of `errors` in turn."""
    wishes = [
        Wish("thing", goal.item, solid(items[goal.item], goal.frame_T_item))
        if goal.support is None
        else Wish(
            "thing",
            goal.item,
            solid(items[goal.item], goal.frame_T_item),
            goal.support,
            solid(items[goal.support], np.eye(4)),
        )
        for goal in goals
    ]
    looks = []
    with world_of(items, poses, goals) as world:

        def find(keys, image):
            seen = [world.physics.pose(body_name(n)) for n in range(len(items))]
            seen[0] = seen[0] @ [*errors[len(looks) :], np.eye(4)][0]
            looks.append(image)
            solids = dict(enumerate(map(solid, items, seen, strict=True)))
            return Survey({key: solids.pop(key) for key in keys}, {}, (*solids.values(), *phantoms))

        policy = VideoImitation(wishes, find, Scheduler(GRIPPER, Limits(), 0), 10)
        return run_episode(world, policy, np.random.default_rng(0)), len(looks)


GOAL, ELSEWHERE, ASIDE = at(0.1, 0.5), at(-0.1, 0.4), at(-0.1, 0.6)
TOPPLED = GOAL @ make_pose((0, 0.02, 0.025), (np.pi / 2, 0, 0))


@pytest.mark.parametrize(
    ("poses", "verdict"),
    [
        ([GOAL @ at(0.028, 0, 1), ASIDE], None),
        ([ELSEWHERE, ASIDE], "the brick is 224 mm from its goal"),  # nothing was done
        ([ELSEWHERE, GOAL], "the brick is 224 mm from its goal"),  # the wrong object
        ([GOAL @ at(0, 0.04), ASIDE], "the brick is 40 mm from its goal"),
        ([TOPPLED, ASIDE], "the brick is not upright: it leans by 90 degrees"),
    ],
)
def test_the_judge_wants_the_right_object_upright_within_3_cm(poses, verdict):
    with world_of([BRICK, CARTON], poses, [Goal(0, None, GOAL)]) as world:
        assert judge(world.setup.task, world.physics) == verdict


def test_the_judge_follows_a_support_and_counts_every_moved_object():
    goals = [Goal(0, 1, at(0, 0, z_m=0.03)), Goal(2, None, GOAL)]
    on_top = ASIDE @ goals[0].frame_T_item
    for poses, is_done in (
        ([on_top, ASIDE, GOAL], True),
        ([on_top, ASIDE, ELSEWHERE], False),
        ([ASIDE, ELSEWHERE, GOAL], False),
    ):
        with world_of([BRICK, CARTON, BRICK], poses, goals) as world:
            assert (judge(world.setup.task, world.physics) is None) == is_done


def test_a_bowl_is_moved_by_its_rim_once_its_goal_is_cleared_and_is_then_filled():
    goals = [Goal(1, None, GOAL), Goal(0, 1, at(0, 0, z_m=0.003))]
    poses = [at(0.25, 0.35), at(-0.12, 0.45), GOAL @ at(0.02, 0.01, 0.5)]
    episode, looks = imitate([BRICK, BOWL, CARTON], poses, goals)
    assert (episode.failure, looks) == (None, 1)
    assert max(mm for mm, _ in episode.final_errors.values()) < 15


@pytest.mark.parametrize(("foot_m", "within_mm"), [(0.046, 16), (0.028, 8)])
def test_a_cup_that_is_held_by_its_rim_ends_upright_at_its_goal(foot_m, within_mm):
    wall_m = [(0, 0), (foot_m, 0), (0.046, 0.08), (0.043, 0.08), (foot_m - 0.003, 0.003)]
    cup = Item(standing_model("cup", lathe([*wall_m, (0, 0.003)], Material())))
    episode, _ = imitate([cup, BOWL], [at(0.25, 0.35), GOAL], [Goal(0, 1, at(0, 0, z_m=0.003))])
    assert episode.failure is None
    assert max(mm for mm, _ in episode.final_errors.values()) < within_mm


def test_a_finger_that_lands_on_the_object_finds_its_way_round():
    episode, looks = imitate([CARTON], [at(0.2, 0.35)], [Goal(0, None, GOAL)], [at(0.013, 0, 0.35)])
    assert (episode.failure, looks) == (None, 1)


@pytest.mark.parametrize(("misses", "outcome"), [(1, "completed"), (2, "missed")])
def test_an_empty_grasp_is_noticed_and_tried_once_more(misses, outcome):
    errors = [at(0, 0.09)] * misses
    episode, looks = imitate([BRICK], [at(0.25, 0.3)], [Goal(0, None, GOAL)], errors)
    assert (episode.ending.outcome, looks) == (outcome, 2)
    assert (episode.failure is None) == (misses == 1)


def test_a_mark_on_the_goal_that_was_taken_for_an_object_does_not_end_the_trial():
    goal, mark = at(0.25, 0.45), solid(BRICK, at(0.25, 0.45))
    episode, _ = imitate([BRICK], [at(0.1, 0.3)], [Goal(0, None, goal)], phantoms=[mark])
    assert episode.failure is None


@pytest.mark.parametrize("seed", range(4))
def test_tables_are_cluttered_and_nothing_starts_at_its_goal(seed):
    rng = np.random.default_rng(seed)
    scenario = build_scenario(Origin("rearrange", seed), Imperfections(), rng)
    assert 1 <= len(scenario.goals) <= 3
    assert max(5, scenario.cast_size + 1) <= len(scenario.items) <= 7
    for poses in (scenario.base_T_items, rearranged(scenario, rng)):
        outlines = [item.outline(pose) for item, pose in zip(scenario.items, poses, strict=True)]
        assert min(a.distance(b) for a, b in combinations(outlines, 2)) >= 0.015
        for goal, end in zip(scenario.goals, scenario.course(poses), strict=True):
            assert np.linalg.norm((end - poses[goal.item])[:2, 3]) >= 0.1


def test_each_of_the_papers_objects_leads_in_turn_at_its_true_size(test_data):
    stock, rng = Stock(test_data / "meshes/ycb"), np.random.default_rng(0)
    leading = (stock.leading(turn, rng).model for turn in range(9))
    longest_mm = {model.name: 1000 * model.extents_m.max() for model in leading}
    expected_mm = {
        "005_tomato_soup_can": 102,
        "008_pudding_box": 113,
        "009_gelatin_box": 89,
        "010_potted_meat_can": 101,
        "024_bowl": 161,
    }
    assert {name: longest_mm[name] for name in expected_mm} == pytest.approx(expected_mm, abs=2)
