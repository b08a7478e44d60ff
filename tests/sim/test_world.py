from contextlib import closing
from dataclasses import fields

import numpy as np
import pytest

from showonce.core.geometry import invert, looking_down, project, transform_points
from showonce.core.pairs import centroid_px
from showonce.robot.motion import advance
from showonce.robot.protocols import RobotFault
from showonce.sim.devices import SimArm, simulated_robot
from showonce.sim.kinematics import Kinematics
from showonce.sim.layout import BASE_T_AREA, demonstration_layout, random_layout
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin, build_setup
from showonce.sim.world import World

PERFECT = {field.name: False for field in fields(Imperfections) if field.type is bool}


def world_with(task="place", **imperfections):
    setup = build_setup(Origin(task, 0), Imperfections(**PERFECT | imperfections))
    return World(setup, demonstration_layout(setup.task.targets), setup.lighting)


def ur5e_flange(angles_rad):
    """Forward kinematics from the table that Universal Robots publishes."""
    pose = np.eye(4)
    lengths = zip(
        (0.1625, 0, 0, 0.1333, 0.0997, 0.0996), (0, -0.425, -0.3922, 0, 0, 0), strict=True
    )
    for q, (d, a), alpha in zip(
        angles_rad, lengths, np.radians([90, 0, 0, 90, -90, 0]), strict=True
    ):
        c, s, ca, sa = np.cos(q), np.sin(q), np.cos(alpha), np.sin(alpha)
        step = [
            [c, -s * ca, s * sa, a * c],
            [s, c * ca, -c * sa, a * s],
            [0, sa, ca, d],
            [0, 0, 0, 1],
        ]
        pose = pose @ step
    return pose


@pytest.mark.parametrize("seed", range(4))
def test_the_arm_has_the_published_kinematics(seed):
    rng = np.random.default_rng(seed)
    goal = looking_down(rng.uniform([-0.2, 0.35, 0.05], [0.2, 0.65, 0.45]), rng.uniform(-3, 3))
    flange = ur5e_flange(Kinematics(goal).angles_rad)
    np.testing.assert_allclose(flange[:3, :3], goal[:3, :3], atol=1e-5)
    np.testing.assert_allclose(flange[:3, 3], goal[:3, 3] + (0, 0, 0.15), atol=1e-5)


def test_the_tool_starts_45_cm_up_and_follows_a_twist():
    world, twist = world_with(), np.array([0.05, 0.03, -0.1, 0, 0, 0.8])
    arm = SimArm(world, np.random.default_rng(0))
    start = arm.state()
    assert start.base_T_tool[2, 3] == pytest.approx(0.45, abs=1e-4)
    arm.move(twist)
    world.wait_until(start.time_s + 1)
    np.testing.assert_allclose(
        arm.state().base_T_tool, advance(start.base_T_tool, twist, 1), atol=5e-4
    )


def test_driving_into_an_object_ends_in_a_protective_stop():
    world = world_with("draw")
    arm = SimArm(world, np.random.default_rng(0))
    arm.move(np.array([0, 0.025, -0.1, 0, 0, 0]))
    world.wait_until(5)
    with pytest.raises(RobotFault, match="Protective stop"):
        arm.state()
    assert world.physics.pose("tool")[2, 3] > 0.065  # the marker is 70 mm long


@pytest.mark.parametrize("hand_eye", [False, True])
def test_a_late_frame_matches_its_pose_but_for_the_hand_eye_error(hand_eye):
    with closing(world_with(latency=True, hand_eye=hand_eye)) as world:
        robot = simulated_robot(world, np.random.default_rng(0))
        for _ in range(3):
            robot.observe(with_sight=False)
            robot.send(np.array([0.15, 0, 0, 0, 0, 0]))
            robot.wait()
        observation = robot.observe(with_sight=True)
        truth = world.scene.render(world.camera_view(world.previous))
    assert observation.time_s - observation.sight.time_s == pytest.approx(0.1)
    np.testing.assert_array_equal(observation.sight.image, truth.image)
    plate = transform_points(invert(observation.sight.base_T_camera) @ BASE_T_AREA, (0, 0, 0.004))
    miss_px = np.linalg.norm(centroid_px(truth.instances == 1) - project(robot.K, plate))
    assert 0.5 < miss_px < 12 if hand_eye else miss_px < 0.3


def test_imperfections_are_on_by_default_and_noise_differs_between_frames():
    assert all(getattr(Imperfections(), name) for name in PERFECT)
    with closing(world_with(noise=True)) as world:
        robot = simulated_robot(world, np.random.default_rng(0))
        first, second = (robot.observe(with_sight=True).sight.image.astype(int) for _ in range(2))
    assert 2 < (first - second).std() < 5


def test_targets_cover_the_area_and_every_yaw_whatever_the_distractors():
    targets = build_setup(Origin("insert", 0), Imperfections()).task.targets
    poses = [
        random_layout(targets, np.random.default_rng(n), False).base_T_targets[0]
        for n in range(300)
    ]
    places_m = np.array([(invert(BASE_T_AREA) @ pose)[:2, 3] for pose in poses])
    np.testing.assert_allclose(np.ptp(places_m, axis=0), [0.2, 0.15], atol=0.005)
    assert (
        np.histogram([np.arctan2(p[1, 0], p[0, 0]) for p in poses], 8, (-np.pi, np.pi))[0].min()
        > 15
    )
    cluttered = random_layout(targets, np.random.default_rng(0), True)
    np.testing.assert_array_equal(cluttered.base_T_targets[0], poses[0])
    assert len(cluttered.distractors) >= 3
