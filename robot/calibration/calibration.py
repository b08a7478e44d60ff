"""One camera's calibration, from a folder of photos and a table of poses."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.errors import ShowonceError
from ..choices import MIN_PHOTOS
from ..lens import Lens
from ..rig_parts import FixedCamera
from .boards import Board
from .intrinsics import Sighting, check_tilts, coverage, fit_lens, locate
from .mounting import Mounting, find_mounting, scale_doubt
from .photos import Photo, find_boards, list_photos, named_photos
from .pose_tables import read_poses

# Corner errors, as shares of the picture's width: 1 and 2 pixels in 640.
_FINE_ERROR, _WRONG_ERROR = 1 / 640, 2 / 640
_OUTLIER_RATIO = 3  # to the median
_FEW_PHOTOS = 8
_SMALL_COVERAGE = 0.5


@dataclass(frozen=True, eq=False)
class Calibration:
    mount: str
    lens: Lens
    photos: list[Photo]  # those with a clear board
    sightings: list[Sighting]  # one for each
    mounting: Mounting | None  # None without poses
    left_out: dict[str, str]  # why, by the photo's name
    doubts: list[str]

    def rig_entries(self) -> dict[str, object]:
        camera = {
            "width_px": self.lens.width_px,
            "height_px": self.lens.height_px,
            "K": self.lens.K.round(4),
            "distortion": np.round(self.lens.distortion, 8),
            "lens": self.lens.model,
        }
        entries: dict[str, object] = {f"{self.mount}_camera.{k}": v for k, v in camera.items()}
        if self.mounting:
            key = "tool_T_camera" if self.mount == "wrist" else "fixed_camera.base_T_camera"
            entries[key] = self.mounting.fit.mount_T_camera.round(7)
        return entries


def calibrate(
    images: Path, poses: Path | None, board: Board, mount: str, lens: Lens | str
) -> Calibration:
    """`lens` is a known one, or the model of the one to be fitted. `mount` is wrist or fixed."""
    table = read_poses(poses) if poses else None
    paths = named_photos(images, table.images) if table else list_photos(images)
    found = find_boards(sorted(paths), board)
    fitted, sightings = _lens_and_sightings(found, lens)
    photos = list(sightings)
    left_out = {path.name: "the board is not found" for path in sorted(paths)}
    left_out |= {photo.path.name: "its corners fit no flat board" for photo in found}
    for photo in photos:
        left_out.pop(photo.path.name, None)
    mounting, doubts = None, _doubts(photos, isinstance(lens, str))
    if table:
        rows = [paths.index(photo.path) for photo in photos]
        seen = np.array([sighting.camera_T_board for sighting in sightings.values()])
        others = {remedy: other[rows] for remedy, other in table.misreadings.items()}
        try:
            mounting = find_mounting(table.base_T_tool[rows], seen, board, mount, others)
        except ShowonceError as error:
            raise ShowonceError(f"{poses}: {error}") from error
        for index in np.flatnonzero(~mounting.kept):
            left_out[photos[index].path.name] = "its pose disagrees with the others"
        if mounting.scale != 1:
            doubts.append(scale_doubt(mounting, board))
    return Calibration(mount, fitted, photos, list(sightings.values()), mounting, left_out, doubts)


def _lens_and_sightings(
    found: list[Photo], given: Lens | str
) -> tuple[Lens, dict[Photo, Sighting]]:
    """Leaves out photos whose corners fit far worse than the others'."""
    size_px = found[0].size_px

    def measure(photos: list[Photo]) -> tuple[Lens, dict[Photo, Sighting]]:
        views = [photo.corners for photo in photos]
        lens = fit_lens(views, size_px, given) if isinstance(given, str) else _at(given, size_px)
        return lens, {photo: locate(lens, photo.corners) for photo in photos}

    lens, sightings = measure(found)
    usual_px = float(np.median([sighting.error_px for sighting in sightings.values()]))
    most_px = max(_FINE_ERROR * size_px[0], _OUTLIER_RATIO * usual_px)
    clear = [photo for photo in found if sightings[photo].error_px <= most_px]
    if not usual_px < _WRONG_ERROR * size_px[0] or len(clear) < MIN_PHOTOS:
        fix = (
            "Give lens=fisheye for a very wide lens" if isinstance(given, str) else "Check camera="
        )
        worst_px = max(sighting.error_px for sighting in sightings.values())
        raise ShowonceError(
            f"The corners lie up to {worst_px:.1f} pixels from where the lens puts them. {fix}, "
            "and use a flat board and raw photos, not undistorted ones."
        )
    if len(clear) < len(found):
        lens, sightings = measure(clear)
    if isinstance(given, str):
        check_tilts(list(sightings.values()))
    return lens, sightings


def _at(lens: Lens, size_px: tuple[int, int]) -> Lens:
    camera = FixedCamera(lens.K, lens.width_px, lens.height_px, np.eye(4))
    try:
        K = camera.at_size(*size_px).K
    except ShowonceError as error:
        raise ShowonceError(
            f"The photos are {size_px[0]}x{size_px[1]}, but camera= is for {lens.width_px}x"
            f"{lens.height_px}, another aspect. Give this mode's file, or leave camera= out."
        ) from error
    return replace(lens, K=K, width_px=size_px[0], height_px=size_px[1])


def _doubts(photos: list[Photo], is_lens_fitted: bool) -> list[str]:
    doubts = []
    if len(photos) < _FEW_PHOTOS:
        doubts.append(f"{len(photos)} photos are few, and fit too well to show an error. Take 15.")
    share = coverage([photo.corners for photo in photos], photos[0].size_px)
    if is_lens_fitted and share < _SMALL_COVERAGE:
        doubts.append(
            f"The board was seen in {share:.0%} of the picture, so the distortion is a guess in "
            "the rest. Add photos with the board in the picture's corners."
        )
    return doubts
