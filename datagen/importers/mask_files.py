"""Masks as other programs save them, and which photo and object each belongs to."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image as PillowImage
from PIL import ImageOps

from ...core.arrays import Array, Mask
from ...core.errors import ShowonceError
from ...core.images import MAX_PIXELS
from ...core.spreadsheets import MAX_FILE_BYTES, Row, read_table, refuse_rows
from .splits import SPLIT_HEADING, parse_split
from .video_files import folded

_FILE = r"( ?(file|name|file ?name|path))?"
HEADINGS = {
    "photo": rf"(photo|image|picture){_FILE}|file ?name",
    "object": r"(object|label|class)( ?name)?",
    "mask": rf"mask{_FILE}",
    "value": r"(mask |pixel )?value",
    "reference": r"(is )?ref(erence)?",
    "split": SPLIT_HEADING,
}
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")
_MAX_SOFT_SHARE = 0.5  # of a mask's pixels that may lie between black and white


@dataclass(frozen=True)
class MaskEntry:
    where: str  # for messages
    photo: str  # as written
    name: str  # of the object
    mask: Path | None  # None: the photo holds no object, unless another entry says so
    value: int | None = None  # the object's pixels, in a mask that holds several objects
    is_reference: bool = False
    split: str | None = None


def list_masks(labels: Path) -> list[MaskEntry]:
    """From a table, a JSON index, or a folder that holds OBJECT/PHOTO.png."""
    if labels.is_dir():
        return _from_folder(labels)
    if labels.suffix.lower() == ".json":
        return _from_index(labels)
    entries, problems = [], []
    for row in read_table(labels, HEADINGS, ("photo", "object", "mask")).rows:
        try:
            entries.append(_entry(row, labels.parent))
        except ShowonceError as error:
            problems.append(f"row {row.number}: {error}")
    refuse_rows(labels, problems)
    return entries


def is_yes(cell: str) -> bool:
    if folded(cell) not in (*_YES, *_NO):
        raise ShowonceError(f"reference is {cell!r}. Write yes, or leave it empty.")
    return folded(cell) in _YES


def _entry(row: Row, folder: Path) -> MaskEntry:
    cells, value = row.cells, row.cells.get("value", "")
    needed = ("photo", "object", "mask") if cells["object"] or cells["mask"] else ("photo",)
    if empty := [name for name in needed if not cells[name]]:
        raise ShowonceError(f"there is no {' and no '.join(empty)}. Fill it in or delete the row.")
    if value and not re.fullmatch(r"[0-9]{1,5}([.,]0)?", value):
        raise ShowonceError(f"the value {value!r} is not a pixel's, such as 3.")
    return MaskEntry(
        f"row {row.number}",
        cells["photo"],
        " ".join(cells["object"].split()),
        folder / cells["mask"].replace("\\", "/") if cells["mask"] else None,
        int(re.split("[.,]", value)[0]) if value else None,
        is_yes(cells.get("reference", "")),
        parse_split(cells.get("split", "")),
    )


def _from_index(index: Path) -> list[MaskEntry]:
    """From a list of objects, each with its `references` and its `queries`."""
    if not index.is_file() or index.stat().st_size > MAX_FILE_BYTES:
        raise ShowonceError(f"labels={index} must be a file of at most {MAX_FILE_BYTES:,} bytes.")
    try:
        return [
            MaskEntry(
                f"{listed['object']}, {role} {number}",
                str(photo["image"]),
                " ".join(listed["object"].split()),
                index.parent / photo["mask"],
                is_reference=role == "reference",
            )
            for listed in json.loads(index.read_bytes())
            for role, key in (("reference", "references"), ("query", "queries"))
            for number, photo in enumerate(listed[key], start=1)
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ShowonceError(
            f"{index} must be a JSON list whose items have object, references and queries, with "
            f"an image and a mask in each of those: {error!r:.200}"
        ) from error


def _from_folder(folder: Path) -> list[MaskEntry]:
    entries = []
    for path in sorted(folder.glob("*/**/*")):
        name, *rest = parts = path.relative_to(folder).parts
        if path.suffix.lower() == ".png" and not any(part.startswith(".") for part in parts):
            photo = Path(*rest).with_suffix("").as_posix()
            entries.append(MaskEntry("/".join(parts), photo, name, path))
    if not entries:
        raise ShowonceError(f"{folder} holds no OBJECT/PHOTO.png. Give such a folder, or a table.")
    return entries


def read_mask(path: Path, value: int | None = None) -> Mask:
    """What is not black or transparent or, with `value`, the pixels that hold it."""
    try:
        with PillowImage.open(path) as file:
            if file.format != "PNG" or file.width * file.height > MAX_PIXELS:
                raise ShowonceError(f"{path} must be a PNG of at most {MAX_PIXELS:,} pixels.")
            levels = _levels(ImageOps.exif_transpose(file))
    except (OSError, PillowImage.DecompressionBombError) as error:
        raise ShowonceError(f"cannot read the mask {path}: {error}") from error
    if value is not None:
        if not (levels == value).any():
            raise ShowonceError(f"no pixel of {path} has the value {value}.")
        return np.asarray(levels == value)
    counts = np.bincount(levels.ravel())
    found = np.flatnonzero(counts[1:]) + 1
    if len(found) > 1 and not _is_soft_edged(levels, counts):
        raise ShowonceError(
            f"{path} holds the values {', '.join(map(str, found[:8]))}, which may be several "
            "objects. Say which is meant in a column headed value, or save it in black and white."
        )
    return np.asarray(levels > (len(counts) - 1) / 2)


def _levels(picture: PillowImage.Image) -> Array:
    """A number for each pixel: its palette index, its opacity, or its brightest channel."""
    if picture.mode == "P":
        indices, shown = np.asarray(picture), _levels(picture.convert("RGBA"))
        # Editors put black anywhere in a palette, while data sets number objects from black.
        return shown if shown[indices == 0].any() else indices
    if picture.mode.startswith("I"):
        return np.asarray(picture)
    pixels = np.asarray(picture.convert("RGBA"))
    if pixels[..., 3].min() < 255:
        return pixels[..., 3]
    levels = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    colours = pixels[levels == levels.max()]
    if levels.any() and (colours != colours[0]).any():
        raise ShowonceError("the mask has several colours. Save a mask for each object.")
    return np.asarray(levels)


def _is_soft_edged(levels: Array, counts: Array) -> bool:
    """Smoothing gives many greys, each rare. A second object gives one that fills an area."""
    greys = counts[1:-1]
    inner = levels[1:-1, 1:-1]
    flat = (inner > 0) & (inner < len(counts) - 1)
    for around in (levels[:-2, 1:-1], levels[2:, 1:-1], levels[1:-1, :-2], levels[1:-1, 2:]):
        flat &= inner == around
    is_rare = greys.sum() < _MAX_SOFT_SHARE * counts[1:].sum()
    return bool(is_rare and np.count_nonzero(greys) > 2 and flat.sum() < 0.2 * greys.sum())
