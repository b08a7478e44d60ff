"""A folder of photos, and the board's corners in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ...core.errors import ShowonceError
from ...core.images import PHOTO_SUFFIXES, read_image
from ..choices import MAX_PHOTOS, MIN_PHOTOS
from .boards import Board, Corners

_SUFFIXES = (*PHOTO_SUFFIXES, ".pgm", ".ppm")


@dataclass(frozen=True, eq=False)
class Photo:
    path: Path
    size_px: tuple[int, int]
    corners: Corners


def list_photos(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ShowonceError(f"images={folder} is not a folder.")
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in visible if path.suffix.lower() in _SUFFIXES)


def named_photos(folder: Path, names: Sequence[str]) -> list[Path]:
    """A name may differ in case, have a folder, and lack the suffix and leading zeros."""
    files, paths, problems = list_photos(folder), [], []
    for name in names:
        typed = _plain(PureWindowsPath(name).name)  # which splits at both kinds of slash
        alike = [file for file in files if typed in (_plain(file.name), _plain(file.stem))]
        matches = [folder / name] if (folder / name).is_file() else alike
        if len(matches) != 1:
            problems.append(f"{name} could be several files" if matches else f"{name} is missing")
        elif matches[0] in paths:
            problems.append(f"{name} has two rows")
        paths += matches
    if problems:
        raise ShowonceError(
            f"Each row of poses= must name one photo in {folder}, but {', '.join(problems[:10])}."
        )
    return paths


def find_boards(paths: Sequence[Path], board: Board) -> list[Photo]:
    """The photos that show the board."""
    if not MIN_PHOTOS <= len(paths) <= MAX_PHOTOS:
        raise ShowonceError(
            f"There are {len(paths)} photos. Give {MIN_PHOTOS} to {MAX_PHOTOS}; 15 is usual."
        )
    photos: list[Photo] = []
    for path in paths:
        image = read_image(path)
        size_px = image.shape[1], image.shape[0]
        if photos and size_px != photos[0].size_px:
            raise ShowonceError(
                f"{path} is {size_px[0]}x{size_px[1]}, unlike {photos[0].path.name}. "
                "Give photos from one camera in one mode, neither cropped nor turned."
            )
        if corners := board.find(image):
            photos.append(Photo(path, size_px, corners))
    if len(photos) < MIN_PHOTOS:
        raise ShowonceError(
            f"The board is found in {len(photos)} of {len(paths)} photos, and {MIN_PHOTOS} are "
            f"needed. Check board=: {board.hint}"
        )
    return photos


def _plain(name: str) -> str:
    return name.casefold().lstrip("0")
