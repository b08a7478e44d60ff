"""The fixed camera that watches the bins, and where they stand."""

import numpy as np
from numpy.random import Generator

from ...core.arrays import Pose
from ...core.geometry import intrinsics, looking_down, make_pose
from ...robot.rig import FixedCamera
from ..settings import Imperfections
from ..setup import Head
from ..tabletop.head import calibrated
from ..world import HEIGHT_PX, WIDTH_PX

BASE_T_BINS: Pose = make_pose((0, 0.48, 0))  # the middle of their area, on the table
_SPAN_M = 0.58  # of table, from the top of the picture to its bottom


def overhead_camera(rng: Generator, imperfections: Imperfections) -> Head:
    """On a stand across the table, 73 to 85 degrees above it and about 0.85 m away."""
    field_rad, tilt_rad, yaw_rad = np.radians(rng.uniform([34, 5, 170], [42, 17, 190]))
    aimed = BASE_T_BINS @ looking_down((*rng.uniform(-0.01, 0.01, 2), 0), yaw_rad, tilt_rad)
    pose = aimed @ make_pose((0, 0, -_SPAN_M / 2 / np.tan(field_rad / 2)))
    K = intrinsics(WIDTH_PX, HEIGHT_PX, field_rad)
    return calibrated(FixedCamera(K, WIDTH_PX, HEIGHT_PX, pose), rng, imperfections)
