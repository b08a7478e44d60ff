"""A lens from photos of a board, and the board's pose in a photo through a lens."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array, Pose
from ...core.errors import ShowonceError
from ...core.geometry import intrinsics, make_pose, transform_points
from ..lens import Lens
from .boards import Corners

_MIN_TILT_RAD = np.radians(5)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-9)  # OpenCV's own is 5 steps
_FISHEYE_FLAGS = (
    cv2.fisheye.CALIB_USE_INTRINSIC_GUESS
    | cv2.fisheye.CALIB_RECOMPUTE_EXTRINSIC
    | cv2.fisheye.CALIB_FIX_SKEW
    | cv2.fisheye.CALIB_FIX_K3
    | cv2.fisheye.CALIB_FIX_K4
)


@dataclass(frozen=True, eq=False)
class Sighting:
    camera_T_board: Pose
    error_px: float  # root mean square, between the corners found and those of this pose


def project(lens: Lens, points_camera: Array) -> Array:
    """Where points (N, 3) lie in the raw picture."""
    function = cv2.fisheye.projectPoints if lens.model == "fisheye" else cv2.projectPoints
    points, still = np.array(points_camera, float).reshape(-1, 1, 3), np.zeros(3)
    return np.reshape(function(points, still, still, lens.K, _coefficients(lens))[0], (-1, 2))


def locate(lens: Lens, corners: Corners) -> Sighting:
    """A flat board seen from afar has two likely poses, so both are refined."""
    view = corners.points_m, _undistorted_px(lens, corners.pixels), lens.K, np.zeros(4)

    def refined(turn_rad: Array, shift_m: Array) -> Sighting:
        turn_rad, shift_m = cv2.solvePnPRefineLM(*view, turn_rad, shift_m)
        pose = make_pose(shift_m.ravel(), turn_rad.ravel())
        errors_px = project(lens, transform_points(pose, corners.points_m)) - corners.pixels
        return Sighting(pose, float(np.sqrt(np.square(errors_px).sum(axis=1).mean())))

    _, turns_rad, shifts_m, _ = cv2.solvePnPGeneric(*view, flags=cv2.SOLVEPNP_IPPE)
    starts = np.nan_to_num(turns_rad), np.nan_to_num(shifts_m)
    unplaced = Sighting(np.eye(4), np.inf)
    return min(
        [unplaced, *map(refined, *starts, strict=True)], key=lambda sighting: sighting.error_px
    )


def fit_lens(views: Sequence[Corners], size_px: tuple[int, int], model: str) -> Lens:
    """Fits two radial terms. More would follow the noise, and stray where no corner was seen."""
    points = [view.points_m.astype(np.float32)[:, None] for view in views]
    pixels = [view.pixels.astype(np.float32)[:, None] for view in views]
    try:
        if model == "fisheye":
            K, distortion = _fit_fisheye(points, pixels, size_px)
        else:
            _, K, distortion, _, _ = cv2.calibrateCamera(
                points, pixels, size_px, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
            )
    except cv2.error as error:
        raise _untilted() from error
    if not np.isfinite([*K.ravel(), *distortion.ravel()]).all():
        raise _untilted()
    return Lens(K, *size_px, tuple(distortion.ravel().tolist()), model)


def check_tilts(sightings: Sequence[Sighting]) -> None:
    """Boards that are all parallel fit any focal length."""
    normal = np.mean([sighting.camera_T_board[:3, 2] for sighting in sightings], axis=0)
    if np.linalg.norm(normal) > np.cos(_MIN_TILT_RAD):
        raise _untilted()


def coverage(views: Sequence[Corners], size_px: tuple[int, int]) -> float:
    """The share of the picture that lies among the corners."""
    pixels = np.concatenate([view.pixels for view in views]).astype(np.float32)
    return cv2.contourArea(cv2.convexHull(pixels)) / (size_px[0] * size_px[1])


def _untilted() -> ShowonceError:
    return ShowonceError(
        "These photos cannot fix the focal length. Add some with the board tilted by 20 to 40 "
        "degrees in different directions, or give camera=FILE."
    )


def _fit_fisheye(
    points: list[Array], pixels: list[Array], size_px: tuple[int, int]
) -> tuple[Array, Array]:
    """OpenCV's fit converges only from near the right focal length, so it starts from several."""
    fits, failure = [], cv2.error("no start was tried")
    for fov_rad in np.radians([50, 70, 90, 105]):
        start = intrinsics(*size_px, fov_rad), np.zeros(4)
        try:
            fit = cv2.fisheye.calibrate(points, pixels, size_px, *start, flags=_FISHEYE_FLAGS)
        except cv2.error as error:
            failure = error
        else:
            fits.append(fit)
    if not fits:
        raise failure
    return min(fits, key=lambda fit: fit[0])[1:3]


def _undistorted_px(lens: Lens, pixels: Array) -> Array:
    raw, K = pixels.reshape(-1, 1, 2), lens.K
    if lens.model == "fisheye":
        return cv2.fisheye.undistortPoints(raw, K, _coefficients(lens), P=K, criteria=_STOP)
    return cv2.undistortPoints(raw, K, _coefficients(lens), P=K, criteria=_STOP)


def _coefficients(lens: Lens) -> Array:
    return np.array(lens.distortion or (0.0,) * 4)
