"""A camera's mounting that can be trusted, or the reason why the poses do not give one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.errors import ShowonceError
from .boards import Board
from .hand_eye import HandEye, board_scale, number_alike, solve, tilt_spread_rad

MIN_TILT_RAD = np.radians(5)
# Residuals. A view under the first pair is never an outlier; a mean over the second is no fit.
_FINE_M, _FINE_RAD = 0.004, np.radians(1.5)
_WRONG_M, _WRONG_RAD = 0.015, np.radians(2.5)
_OUTLIER_RATIO = 7  # to the others' median
_MIN_CORE = 5  # fewer views fit too closely to judge another by
_DOUBTFUL_SCALE, _WRONG_SCALE = 1.02, 1.25
_INVERTED = {
    "wrist": "The poses fit inverted. Give the tool's pose in the base frame, not the base's in "
    "the tool frame. If the camera is fixed and the arm holds the board, give mount=fixed.",
    "fixed": "The poses fit inverted. Give the tool's pose in the base frame, not the base's in "
    "the tool frame. If the arm holds the camera, give mount=wrist.",
}


@dataclass(frozen=True, eq=False)
class Mounting:
    fit: HandEye
    holder_T_mount: Array
    camera_T_board: Array  # all numbered from the same corner
    kept: Array  # False for an outlier

    @property
    def residuals(self) -> tuple[Array, Array]:
        return self.fit.residuals(self.holder_T_mount, self.camera_T_board)

    @property
    def mean_residuals(self) -> tuple[float, float]:
        residuals_m, residuals_rad = self.residuals
        return float(residuals_m[self.kept].mean()), float(residuals_rad[self.kept].mean())

    @property
    def scale(self) -> float:
        """Of the board, by the arm's measure; 1 unless the views show another clearly."""
        scale, error = board_scale(self.holder_T_mount[self.kept], self.camera_T_board[self.kept])
        return scale if abs(scale - 1) > max(4 * error, _DOUBTFUL_SCALE - 1) else 1.0


def find_mounting(
    base_T_tool: Array,
    camera_T_board: Array,
    board: Board,
    mount: str,
    misreadings: Mapping[str, Array],
) -> Mounting:
    """`misreadings` are other poses that may have been meant, by what to say if they fit."""

    def attempt(poses: Array) -> Mounting:
        holder_T_mount = poses if mount == "wrist" else np.linalg.inv(poses)
        return _without_outliers(holder_T_mount, camera_T_board, board.turns)

    _check_tilts(base_T_tool)
    mounting = attempt(base_T_tool)
    residual_m, residual_rad = mounting.mean_residuals
    if residual_rad > _FINE_RAD / 2 or residual_m > _FINE_M or not mounting.kept.all():
        for remedy, poses in {_INVERTED[mount]: np.linalg.inv(base_T_tool), **misreadings}.items():
            if tilt_spread_rad(poses) > MIN_TILT_RAD and _fits_better(attempt(poses), mounting):
                raise ShowonceError(remedy)
    if residual_rad < _WRONG_RAD and abs(np.log(abs(mounting.scale))) > np.log(_WRONG_SCALE):
        raise ShowonceError(scale_doubt(mounting, board))
    if residual_m > _WRONG_M or residual_rad > _WRONG_RAD:
        raise ShowonceError(
            f"No mounting fits: the views disagree by {1000 * residual_m:.0f} mm and "
            f"{np.degrees(residual_rad):.1f} degrees. Check that each row belongs to its photo, "
            "that the arm stood still, that board and camera did not slip, and the squares' size."
        )
    return mounting


def scale_doubt(mounting: Mounting, board: Board) -> str:
    return (
        f"By the arm's moves, the board's squares measure {board.square_m * mounting.scale:.4f} m, "
        f"not {board.square_m:g}. Measure the print, and check the focal length and that the "
        "poses are in metres."
    )


def _check_tilts(base_T_tool: Array) -> None:
    if (spread_rad := tilt_spread_rad(base_T_tool)) < MIN_TILT_RAD:
        raise ShowonceError(
            "The poses are degenerate: the tool turns about one axis at most, so the camera's "
            f"position along that axis cannot be found. It tilts by {np.degrees(spread_rad):.1f} "
            f"degrees, and {np.degrees(MIN_TILT_RAD):.0f} are needed. Add poses tilted by 15 to "
            "30 degrees in different directions."
        )


def _fits_better(other: Mounting, given: Mounting) -> bool:
    def misfit(mounting: Mounting) -> float:
        return float(_badness(*mounting.residuals).mean())

    return other.mean_residuals[1] < _WRONG_RAD and misfit(other) < misfit(given) / 2


def _badness(residuals_m: Array, residuals_rad: Array) -> Array:
    return np.asarray(residuals_m / _FINE_M + residuals_rad / _FINE_RAD)


def _without_outliers(holder_T_mount: Array, camera_T_board: Array, turns: int) -> Mounting:
    """Drops the worst quarter, since outliers hide each other, then takes back the sound."""
    G, C = holder_T_mount, number_alike(holder_T_mount, camera_T_board, turns)
    core = np.ones(len(G), bool)

    def misfit_without(view: int) -> float:
        rest = core & (np.arange(len(G)) != view)
        if tilt_spread_rad(G[rest]) < MIN_TILT_RAD:
            return math.inf
        return float(_badness(*solve(G[rest], C[rest]).residuals(G[rest], C[rest])).sum())

    while core.sum() > max(_MIN_CORE, 0.75 * len(G)):
        badness = np.where(core, _badness(*solve(G[core], C[core]).residuals(G, C)), -1)
        misfit, view = min((misfit_without(view), view) for view in np.argsort(badness)[-4:])
        if np.isinf(misfit):
            break
        core[view] = False
    kept = np.ones(len(G), bool)
    residuals = solve(G[core], C[core]).residuals(G, C)
    for residual, fine in zip(residuals, (_FINE_M, _FINE_RAD), strict=True):
        kept &= core | (residual < max(fine, _OUTLIER_RATIO * np.median(residual[core])))
    return Mounting(solve(G[kept], C[kept]), G, C, kept)
