"""Each task can be done by replay, and only from the right place."""

import numpy as np
import pytest
import trimesh

from showonce.core.errors import ShowonceError
from showonce.sim.tasks import TASKS
from showonce.trials.judges import judge
from showonce.trials.simulated import trial_world

# A parallel gripper forgives an error along its pads, and a shovel one along its stroke.
FORGIVING_ALONG_Y = ("grasp", "scoop")


@pytest.mark.parametrize("task", TASKS)
def test_the_demonstration_succeeds_at_a_new_pose(task, replayed):
    assert replayed(task) is None


@pytest.mark.parametrize("task", TASKS)
def test_the_same_replay_15_mm_off_fails(task, replayed):
    offsets_mm = [(15, 0, 0), (-15, 0, 0)]
    offsets_mm += [] if task in FORGIVING_ALONG_Y else [(0, 15, 0), (0, -15, 0)]
    assert [offset for offset in offsets_mm if replayed(task, offset) is None] == []


@pytest.mark.parametrize("task", TASKS)
def test_doing_nothing_fails(task, shown):
    setup, _ = shown(task)
    world = trial_world(setup, np.random.default_rng(0), distractors=False)
    assert judge(setup.task, world.physics) is not None


def test_insert_has_3_75_mm_of_play(replayed):
    assert replayed("insert", (3.5, 0, 0)) is None
    assert replayed("insert", (0, -3.5, 0)) is None
    assert replayed("insert", (4.5, 0, 0)) is not None
    assert replayed("insert", (0, -4.5, 0)) is not None


def test_draw_has_5_mm_of_height(replayed):
    assert replayed("draw", (0, 0, 2.2)) is None
    assert replayed("draw", (0, 0, -2.2)) is None
    assert "never touched" in replayed("draw", (0, 0, 3))
    assert "sponge flat" in replayed("draw", (0, 0, -3))


def test_a_mesh_is_turned_so_that_the_fingers_fit(tmp_path, replayed):
    mesh = trimesh.creation.box((0.13, 0.04, 0.05))
    mesh.apply_transform(trimesh.transformations.rotation_matrix(0.5, (0, 0, 1)))
    mesh.export(tmp_path / "bar.stl")
    assert replayed("grasp", mesh=str(tmp_path / "bar.stl")) is None


def test_a_mesh_that_cannot_fit_is_refused(tmp_path, shown):
    trimesh.creation.box((0.12, 0.12, 0.12)).export(tmp_path / "crate.stl")
    with pytest.raises(ShowonceError, match=r"crate.*77 mm"):
        shown("grasp", str(tmp_path / "crate.stl"))
