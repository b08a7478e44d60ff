"""One row of a user's table of demonstrations, as an episode."""

import re
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.episodes import TARGET, Episode, Thing, episode_of
from ...core.errors import ShowonceError
from ...core.images import PHOTO_SUFFIXES, read_image, shrunk
from ...core.objects.shapes import circle
from ...perception.keyframes import read_keyframes
from .splits import SPLIT_HEADING
from .video_files import VIDEO_SUFFIXES, folded, locate

_PIXELS = r"( in)?( px| pixels?)?"
HEADINGS = {
    "task": r"task( ?(name|id))?",
    "files": r"files?|file ?names?|paths?|clips?|videos?|photos|images|keyframes|folder",
    "demonstrator": r"demonstrator|domain|shown by",
    "x": rf"((target|cent(re|er)) ?)?x{_PIXELS}",
    "y": rf"((target|cent(re|er)) ?)?y{_PIXELS}",
    "radius": rf"(target ?)?(radius|r){_PIXELS}",
    "left": rf"(left|x ?min|x0){_PIXELS}",
    "top": rf"(top|y ?min|y0){_PIXELS}",
    "right": rf"(right|x ?max){_PIXELS}",
    "bottom": rf"(bottom|y ?max){_PIXELS}",
    "width": rf"(box ?)?(w|width){_PIXELS}",  # read only to be refused
    "split": SPLIT_HEADING,
}
_BOX = ("left", "top", "right", "bottom")
_DEMONSTRATORS = {
    "human": "human",
    "person": "human",
    "hand": "human",
    "robot": "robot",
    "": "human",
}
_NUMBER = re.compile(r"\+?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d\d?)?)\s*(?:px)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[1-9][.,]\d{3}")  # with more digits, it is too large for a picture
DEFAULT_RADIUS = 0.08  # of the picture's shorter side
_STORED_SIDE_PX = 320


def read_episode(cells: dict[str, str], folder: Path) -> Episode:
    """A demonstration with its target, or one photo with none: a table that lacks the target."""
    paths = _paths(cells["files"], folder)
    numbers = {
        key: parse_pixels(key, cells[key]) for key in ("x", "y", "radius", *_BOX) if cells.get(key)
    }
    if len(paths) == 1 and paths[0].suffix.lower() in PHOTO_SUFFIXES and not numbers:
        return episode_of(None, [shrunk(read_image(paths[0]), _STORED_SIDE_PX)], [])
    if (demonstrator := _DEMONSTRATORS.get(folded(cells.get("demonstrator", "")))) is None:
        raise ShowonceError(f"the demonstrator {cells['demonstrator']!r} is not human or robot.")
    images = read_keyframes(paths)
    size_px = np.array(images[0].shape[1::-1])
    stored = [shrunk(image, _STORED_SIDE_PX) for image in images]
    scale = np.array(stored[0].shape[1::-1]) / size_px
    centre_px, outline_px = ((points + 0.5) * scale - 0.5 for points in _target(numbers, size_px))
    return episode_of(demonstrator, stored, [Thing(TARGET, True, centre_px, outline_px)])


def _paths(cell: str, folder: Path) -> list[Path]:
    """A file whose own name holds a separator is still one file."""
    if not cell:
        raise ShowonceError("there are no files. Fill them in or delete the row.")
    cell = cell.replace("\\", "/")
    separator = r"[;|\n]" if re.search(r"[;|\n]", cell) else ","
    names = [cell] if (folder / cell).exists() else map(str.strip, re.split(separator, cell))
    paths = [folder / name for name in names if name]
    suffixes = (*PHOTO_SUFFIXES, *VIDEO_SUFFIXES)
    return [p if p.is_dir() else locate(p.name, p.parent, suffixes, "file") for p in paths]


def parse_pixels(key: str, text: str) -> float:
    if (match := _NUMBER.fullmatch(text)) is None:
        raise ShowonceError(f"{key} is {text!r}, which is not a number of pixels.")
    if _MAYBE_THOUSANDS.fullmatch(match[1]):
        raise ShowonceError(
            f"{key} is {text}, whose mark could mean thousands or decimals. Write whole pixels."
        )
    return float(match[1].replace(",", "."))


def _target(numbers: dict[str, float], size_px: Array) -> tuple[Array, Array]:
    """Its middle and its outline, from a point with or without a radius, a box, or both."""
    has_box = not numbers.keys().isdisjoint(_BOX)
    has_point = not has_box or "x" in numbers or "y" in numbers
    if missing := [key for key in _BOX * has_box + ("x", "y") * has_point if key not in numbers]:
        raise ShowonceError(f"the target has no {' and no '.join(missing)}. Fill it in.")
    if all(number <= 1 for key, number in numbers.items() if key != "radius"):
        raise ShowonceError("the target's position looks like fractions. Give it in pixels.")
    if has_box:
        left, top, right, bottom = (numbers[key] for key in _BOX)
        if left >= right or top >= bottom:
            raise ShowonceError(
                "the box is empty: left must be less than right, and top than bottom."
            )
        if (np.array([right, bottom]) > 2 * size_px).any():
            raise ShowonceError("the box reaches far outside the picture. Correct it.")
        outline_px = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    centre_px = np.array([numbers["x"], numbers["y"]]) if has_point else outline_px.mean(axis=0)
    if (centre_px >= size_px).any():
        raise ShowonceError(
            f"the target at ({centre_px[0]:g}, {centre_px[1]:g}) is outside the first picture, "
            f"which is {size_px[0]}x{size_px[1]} when upright."
        )
    if not has_box:
        radius_px = numbers.get("radius", DEFAULT_RADIUS * size_px.min())
        if not 1 <= radius_px <= size_px.max():
            raise ShowonceError(f"the radius {radius_px:g} does not suit the picture. Give pixels.")
        outline_px = centre_px + circle(radius_px, 24)
    elif not (left <= centre_px[0] <= right and top <= centre_px[1] <= bottom):
        raise ShowonceError("x and y lie outside the box. Correct one or the other.")
    return centre_px, outline_px
