"""Checks on what a caller hands to the servo."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Array, Pose
from ...core.errors import ShowonceError

MAX_TILT_DEG = 50
_DISTANCES_M = (0.02, 3.0)


def _numbers(value: object, name: str, shape: tuple[int, ...], wanted: str) -> Array:
    try:
        array = np.array(value, float)
    except (TypeError, ValueError) as error:
        raise ShowonceError(f"{name} must be {wanted}: {error}") from error
    if array.shape != shape:
        raise ShowonceError(f"{name} must be {wanted}, not an array of shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ShowonceError(f"{name} must be {wanted}, but it holds NaN or infinity.")
    return array


def check_intrinsics(value: ArrayLike, width_px: int, height_px: int) -> Array:
    wanted = "a 3x3 camera matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels"
    K = _numbers(value, "K", (3, 3), wanted)
    if min(K[0, 0], K[1, 1]) <= 1 or not np.allclose([K[1, 0], *K[2]], [0, 0, 0, 1]):
        raise ShowonceError(f"K must be {wanted}, not {K.tolist()}.")
    if not (0 < K[0, 2] < width_px and 0 < K[1, 2] < height_px):
        raise ShowonceError(
            f"K's principal point ({K[0, 2]:g}, {K[1, 2]:g}) is outside the {width_px}x{height_px} "
            "reference. Rescale K whenever the image is resized or cropped."
        )
    return K


def check_distance(value: float) -> float:
    distance_m = float(_numbers(value, "distance", (), "a number of metres"))
    low_m, high_m = _DISTANCES_M
    if not low_m <= distance_m <= high_m:
        raise ShowonceError(f"distance must be {low_m} to {high_m} metres, not {distance_m:g}.")
    return distance_m


def check_time(value: float) -> float:
    return float(_numbers(value, "time_s", (), "a number of seconds"))


def check_pose(value: ArrayLike) -> Pose:
    wanted = "a 4x4 rigid transform in metres"
    pose = _numbers(value, "base_T_camera", (4, 4), wanted)
    rotation = pose[:3, :3]
    is_rotation = np.abs(rotation.T @ rotation - np.eye(3)).max() < 0.01
    if (
        not is_rotation
        or np.linalg.det(rotation) < 0
        or np.abs(pose[3] - [0, 0, 0, 1]).max() > 1e-6
    ):
        raise ShowonceError(
            f"base_T_camera must be {wanted}: a rotation, the position in the last column, "
            "and 0 0 0 1 as the last row."
        )
    tilt_deg = np.degrees(np.arccos(np.clip(-rotation[2, 2], -1, 1)))
    if tilt_deg > MAX_TILT_DEG:
        raise ShowonceError(
            f"base_T_camera looks {tilt_deg:.0f}° away from straight down; the limit is "
            f"{MAX_TILT_DEG}°. The base's z must point up, and the camera's z along its view."
        )
    return pose
