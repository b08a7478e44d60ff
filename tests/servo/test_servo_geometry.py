"""Properties of the level view and of the goal, against plain pinhole projection."""

import cmath

import numpy as np
import pytest

from showonce.core.geometry import (
    intrinsics,
    invert,
    looking_down,
    make_pose,
    project,
    transform_points,
    wrap_angle,
)
from showonce.policies.servo.goal import Goal
from showonce.policies.servo.level import Frame, LevelCamera, Warp, down_direction

K = intrinsics(640, 480, 0.9)


class Rig:
    """A tilted and rolled camera above points that lie on the plane z = 0."""

    def __init__(self, rng):
        self.rng = rng
        self.mount = make_pose(rotvec_rad=rng.uniform([-0.35, -0.35, -3], [0.35, 0.35, 3]))
        self.points_m = np.column_stack([rng.uniform(-0.05, 0.05, (6, 2)), np.zeros(6)])
        self.shown = self.random_pose()
        self.camera = LevelCamera(K, down_direction(self.shown))
        self.home = Warp(1, self.level_points(self.shown)[0])

    def random_pose(self):
        position_m = self.rng.uniform([-0.1, -0.1, 0.2], [0.1, 0.1, 0.5])
        return looking_down(position_m, self.rng.uniform(-np.pi, np.pi)) @ self.mount

    def level_points(self, pose):
        pixels = project(K, transform_points(invert(pose), self.points_m))
        return project(self.camera.level_H_pixel, np.column_stack([pixels, np.ones(6)])) @ [1, 1j]

    def sight(self, pose):
        """The frame at a pose, and the warp that its first two points give."""
        shown, live = self.level_points(self.shown), self.level_points(pose)
        warp = Warp((live[1] - live[0]) / (shown[1] - shown[0]), live[0])
        return Frame(None, pose[:3, 3], self.camera.heading_rad(pose)), warp


@pytest.fixture(params=range(10))
def rig(request):
    return Rig(np.random.default_rng(request.param))


def test_a_level_surface_moves_by_a_similarity(rig):
    pose = rig.random_pose()
    _, warp = rig.sight(pose)
    moved = warp.spin * (rig.level_points(rig.shown) - rig.home.anchor) + warp.anchor
    assert moved == pytest.approx(rig.level_points(pose))
    assert warp.scale == pytest.approx(rig.shown[2, 3] / pose[2, 3])
    turned = make_pose(rotvec_rad=(0, 0, warp.turn_rad)) @ pose
    assert turned[:3, :3] == pytest.approx(rig.shown[:3, :3])


def test_motion_gives_the_height_and_the_goal_despite_a_nudge(rig):
    goal = Goal(rig.home, height_m=1.0)
    for index in range(8):
        frame, warp = rig.sight(rig.random_pose())
        goal.observe(frame, warp.after(1, 0.2 if index == 3 else 0))
    assert goal.height_m == pytest.approx(rig.shown[2, 3])
    assert goal.anchor_m == pytest.approx(rig.points_m[0])
    at_goal = goal.offset(rig.sight(rig.shown)[0])
    assert (at_goal.shift, at_goal.turn_rad) == pytest.approx((0, 0), abs=1e-9)
    frame, warp = rig.sight(rig.random_pose())
    predicted = goal.predict(frame)
    assert (predicted.spin, predicted.anchor) == pytest.approx((warp.spin, warp.anchor))


def test_a_half_turn_keeps_its_direction_and_the_wrist_does_not_wind_up():
    goal, heading_rad = Goal(Warp(1, 0), 0.2), 0.0

    def turn_deg(goal_deg):
        frame = Frame(None, np.zeros(3), wrap_angle(heading_rad))
        goal.observe(frame, Warp(cmath.rect(1, np.radians(goal_deg) - heading_rad), 0))
        return np.degrees(goal.offset(frame).turn_rad)

    assert [turn_deg(179), turn_deg(181)] == pytest.approx([179, 181])
    heading_rad = np.radians(170)
    assert [turn_deg(200), turn_deg(290)] == pytest.approx([30, -240])
