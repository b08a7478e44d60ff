"""Masks of named objects on photos, from clicks."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Mask
from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.images import encode_jpeg
from ..core.pairs import KIND
from ..datagen.importers.mask_files import HEADINGS, is_yes, read_mask
from .job import Edit, Job, Json, pixel
from .media import MASKS_FOLDER, Media
from .outlining import Click, Outlining
from .sheet import Cells, Sheet, cell_path, path_cell

_COLUMNS = ("photo", "object", "mask", "reference", "split", "clicks", "choice")
_CLICK = re.compile(r"(in|out) (\d+) (\d+)")
_MAX_CLICKS = 64


class Masks(Job):
    kind, folder_key, item_column, name_column = KIND, "photos", "photo", "object"

    def __init__(self, media: Media, out: Path, outliner_px: int) -> None:
        super().__init__(media, Sheet(out / "showonce-masks.csv", _COLUMNS, HEADINGS), media.photos)
        self.outlining, self._out = Outlining(media, outliner_px), out
        self._written: set[str] = set()

    def picture(self, item: str, index: int) -> bytes:
        return encode_jpeg(self.media.photo(item).image, 90)

    def describe(self, item: str) -> Json:
        size_px, rows = self.media.photo(item).size_px, self.parted(item)[0]
        objects = [
            {
                "name": row["object"],
                "outline": _svg_path(self._out / cell_path(row["mask"]), size_px),
                "clicks": _clicks(row),
                "isReference": is_yes(row["reference"]),
            }
            for row in rows
            if row["mask"]
        ]
        return {"size": size_px, "objects": objects, "isEmpty": bool(rows) and not objects}

    def edits(self) -> Mapping[str, Edit]:
        return {
            "click": self._click,
            "other": self._other_outline,
            "reference": self._toggle_reference,
            "remove": self._remove,
            "empty": self._toggle_empty,
        }

    def advice(self) -> list[str]:
        counts = self.names()
        lines = [f"{name} is in one photo only." for name, count in counts.items() if count == 1]
        if sum(count > 1 for count in counts.values()) < 2:
            lines.append("Training needs two objects, each in two photos or more.")
        return lines

    def drop_unused_masks(self) -> None:
        """Those that only an undo could have brought back. A copy of the sheet keeps its own."""
        self.sheet.refresh()
        if self.sheet.was_changed_outside:  # it may have been moved, and still name them
            return
        tables = b"".join(path.read_bytes() for path in self._out.glob("*.csv"))
        for name in self._written:
            if Path(name).name.encode() not in tables:
                (self._out / name).unlink(missing_ok=True)

    def _row(self, item: str, request: Json) -> Cells:
        name = self.spelling(request.get("name"))
        new = dict.fromkeys(_COLUMNS, "") | {"photo": path_cell(item), "object": name}
        return next((row for row in self.parted(item)[0] if row["object"] == name), new)

    def _outlined_row(self, item: str, request: Json) -> Cells:
        if not (row := self._row(item, request))["mask"]:
            raise ShowonceError(f"Click on {row['object']} first.")
        return row

    def _replace(self, old: Cells, new: Cells) -> None:
        """Also drops the row that said that the photo is empty."""
        item = self.item_of(old)
        rows = [row for row in self.sheet.rows if row["mask"] or self.item_of(row) != item]
        self.sheet.save([new if row is old else row for row in rows] + [new] * (not old["mask"]))

    def _click(self, item: str, request: Json) -> None:
        is_inside = bool(request.get("inside"))
        row = self._row(item, request) if is_inside else self._outlined_row(item, request)
        clicks = [*_clicks(row), Click(*pixel(request, self.media.photo(item).size_px), is_inside)]
        if len(clicks) > _MAX_CLICKS:
            raise ShowonceError(
                f"An outline takes {_MAX_CLICKS} clicks. Remove it, and begin anew."
            )
        is_first = row["object"] not in self.names()
        self._outline(row, clicks, 0, {"reference": "yes"} if is_first else {})

    def _other_outline(self, item: str, request: Json) -> None:
        row = self._outlined_row(item, request)
        if len(clicks := _clicks(row)) != 1:
            raise ShowonceError("Only a single click has other outlines. Add a click to refine it.")
        choice = int(row["choice"]) if row["choice"].isdecimal() else 0
        self._outline(row, clicks, (choice + 1) % 3, {})

    def _outline(self, row: Cells, clicks: list[Click], choice: int, more: Cells) -> None:
        mask = self.outlining.mask(self.item_of(row), clicks, choice)
        if not mask.any():
            raise ShowonceError("Nothing is outlined by that. Click nearer the object's middle.")
        text = "; ".join(f"{'in' if inside else 'out'} {x} {y}" for x, y, inside in clicks)
        cells = {"mask": self._write(mask), "clicks": text, "choice": str(choice)}
        self._replace(row, row | cells | more)

    def _write(self, mask: Mask) -> str:
        """Named by its content and written first, so that the sheet always names whole masks."""
        png = cv2.imencode(".png", mask.astype(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
        name = f"{MASKS_FOLDER}/{hashlib.sha256(png).hexdigest()[:20]}.png"
        if not (path := self._out / name).exists():
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, png)
            self._written.add(name)
        return name

    def _toggle_reference(self, item: str, request: Json) -> None:
        row = self._outlined_row(item, request)
        self._replace(row, row | {"reference": "" if is_yes(row["reference"]) else "yes"})

    def _remove(self, item: str, request: Json) -> None:
        removed = self._outlined_row(item, request)
        self.sheet.save([row for row in self.sheet.rows if row is not removed])

    def _toggle_empty(self, item: str, _request: Json) -> None:
        own, others = self.parted(item)
        if any(row["mask"] for row in own):
            raise ShowonceError("This photo has outlines. Remove them first.")
        self.sheet.save(others if own else [*others, {"photo": path_cell(item)}])


def _clicks(row: Cells) -> list[Click]:
    return [Click(int(x), int(y), side == "in") for side, x, y in _CLICK.findall(row["clicks"])]


@lru_cache(maxsize=256)
def _svg_path(mask_file: Path, size_px: tuple[int, int]) -> str:
    mask = read_mask(mask_file).astype(np.uint8)
    scale = np.array(size_px) / mask.shape[::-1]
    rings = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    corners = ((cv2.approxPolyDP(ring, 0.7, True)[:, 0] + 0.5) * scale for ring in rings)
    return "".join("M" + " ".join(f"{x:g},{y:g}" for x, y in ring) + "Z" for ring in corners)
