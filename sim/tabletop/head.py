"""The robot's head: a fixed camera that watches the table while the arm is parked."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...core.arrays import Pose
from ...core.geometry import intrinsics, invert, looking_down
from ...core.scene import Model
from ...robot.rig import FixedCamera
from ..bodies import Body
from ..layout import BASE_T_AREA
from ..manipulator import MAX_OPENING_M, manipulator
from ..physics import Physics
from ..settings import Imperfections
from ..setup import Head, calibration_error
from ..world import HEIGHT_PX, WIDTH_PX

BASE_T_PARKED: Pose = looking_down((0.39, 0.16, 0.42))


def random_head(rng: Generator, imperfections: Imperfections) -> Head:
    """Beside the base, 39 to 53 degrees above the area, and aimed near its middle."""
    position_m = rng.uniform([-0.36, 0.02, 0.5], [-0.26, 0.1, 0.64])
    x_m, y_m, z_m = BASE_T_AREA[:3, 3] + [*rng.uniform(-0.02, 0.02, 2), 0] - position_m
    pose = looking_down(position_m, np.arctan2(-x_m, y_m), np.arctan2(np.hypot(x_m, y_m), -z_m))
    K = intrinsics(WIDTH_PX, HEIGHT_PX, np.radians(rng.uniform(42, 48)))
    return calibrated(FixedCamera(K, WIDTH_PX, HEIGHT_PX, pose), rng, imperfections)


def calibrated(true: FixedCamera, rng: Generator, imperfections: Imperfections) -> Head:
    believed_pose = true.base_T_camera @ invert(calibration_error(rng, imperfections))
    return Head(true, replace(true, base_T_camera=believed_pose))


def parked_robot() -> Model:
    """The robot as scenery, in the base frame."""
    robot = manipulator()
    physics = Physics(robot, [], BASE_T_PARKED, MAX_OPENING_M)
    pieces = [
        replace(piece, body_T_piece=physics.pose(body.name) @ piece.body_T_piece)
        for body in robot.tree()
        for piece in body.pieces
    ]
    return Body("robot", pieces, 0).model
