"""Target points on the first pictures of placing demonstrations."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from ..core.episodes import KEYFRAMES, KIND
from ..core.errors import ShowonceError
from ..core.images import encode_jpeg, shrunk
from ..datagen.importers.episode_rows import DEFAULT_RADIUS, HEADINGS, parse_pixels
from ..perception.keyframes import read_keyframes
from .job import Edit, Job, Json, number, pixel
from .media import Media, Photo
from .sheet import Cells, Sheet, cell_path, path_cell

_COLUMNS = ("task", "demonstrator", "files", "x", "y", "radius", "split")
_SIDE_PX = 1600


class Targets(Job):
    """An item is a clip, or a photo: alone if it lacks the target, else with the next two."""

    kind, folder_key, item_column, name_column = KIND, "files", "files", "task"

    def __init__(self, media: Media, out: Path) -> None:
        sheet = Sheet(out / "showonce-targets.csv", _COLUMNS, HEADINGS)
        by_folder: dict[str, list[str]] = {}
        for photo in media.photos:
            by_folder.setdefault(photo.rpartition("/")[0], []).append(photo)
        self._files = {clip: [clip] for clip in media.clips}
        for photos in by_folder.values():
            for index, photo in enumerate(photos):
                files = photos[index : index + KEYFRAMES]
                self._files[photo] = files if len(files) == KEYFRAMES else [photo]
        super().__init__(media, sheet, list(self._files))
        self._clips = set(media.clips)

    def item_of(self, row: Cells) -> str:
        whole = cell_path(row["files"])
        return whole if whole in self._files else cell_path(whole.partition(";")[0].strip())

    def picture(self, item: str, index: int) -> bytes:
        if not 0 <= index < self._picture_count(item):
            raise ShowonceError(f"{item} has no keyframe {index}.")
        return encode_jpeg(self._keyframe(item, index).image, 90)

    def describe(self, item: str) -> Json:
        size_px = self._keyframe(item, 0).size_px
        default_px = round(DEFAULT_RADIUS * min(size_px))
        targets = [
            {"name": row["task"], "isRobot": row["demonstrator"].casefold() == "robot"}
            | {"radius": default_px}
            | {key: parse_pixels(key, row[key]) for key in ("x", "y", "radius") if row[key]}
            for row in self.parted(item)[0]
        ]
        return {
            "size": size_px,
            "pictures": self._picture_count(item),
            "isClip": item in self._clips,
            "radius": default_px,
            "targets": targets,
        }

    def edits(self) -> Mapping[str, Edit]:
        return {"point": self._point, "absent": self._absent, "remove": self._remove}

    def advice(self) -> list[str]:
        shown = Counter(row["task"] for row in self.sheet.rows if row["x"])
        lines = [f"{task} needs two demonstrations." for task in self.names() if shown[task] < 2]
        return lines + ["Training needs two tasks or more."] * (len(self.names()) < 2)

    def _picture_count(self, item: str) -> int:
        return KEYFRAMES if item in self._clips else len(self._files[item])

    def _keyframe(self, item: str, index: int) -> Photo:
        if item not in self._clips:
            return self.media.photo(self._files[item][index])
        path = self.media.path(item)
        return _clip_keyframes(path, path.stat().st_mtime_ns)[index]

    def _put(self, item: str, request: Json, cells: Cells | None) -> None:
        """A demonstration shows one task. A photo alone may lack the targets of several."""
        task, (own, rows) = self.spelling(request.get("name")), self.parted(item)
        is_shown = bool(cells and "x" in cells)
        rows += [row for row in own if row["task"] != task and not (is_shown and row["x"])]
        split = next((row["split"] for row in own if row["task"] == task), "")
        self.sheet.save(rows + ([{"task": task, "split": split, **cells}] if cells else []))

    def _point(self, item: str, request: Json) -> None:
        files, size_px = self._files[item], self._keyframe(item, 0).size_px
        if self._picture_count(item) < KEYFRAMES:
            raise ShowonceError("Two more photos must follow in this folder. Click on the first.")
        if len(files) > 1 and any(re.search(r"[;|]", name) for name in files):
            raise ShowonceError("A ; or | parts the photos of a demonstration. Rename the files.")
        for index in range(1, KEYFRAMES):
            if not _same_shape(self._keyframe(item, index).size_px, size_px):
                raise ShowonceError(f"{files[index]} has another shape than the first photo.")
        x_px, y_px = pixel(request, size_px)
        cells = {
            "demonstrator": "robot" if request.get("isRobot") else "human",
            "files": "; ".join(map(path_cell, files)),
            "x": str(x_px),
            "y": str(y_px),
            "radius": str(round(number(request, "radius", 1, max(size_px)))),
        }
        self._put(item, request, cells)

    def _absent(self, item: str, request: Json) -> None:
        if item in self._clips:
            raise ShowonceError("A table that lacks the target is a photo, not a clip.")
        self._put(item, request, {"files": path_cell(item)})

    def _remove(self, item: str, request: Json) -> None:
        self._put(item, request, None)


def _same_shape(a_px: tuple[int, int], b_px: tuple[int, int]) -> bool:
    return abs(a_px[0] * b_px[1] / (a_px[1] * b_px[0]) - 1) <= 0.02


@lru_cache(maxsize=4)
def _clip_keyframes(path: Path, _written_ns: int) -> list[Photo]:
    frames = read_keyframes(path)
    return [Photo(shrunk(frame, _SIDE_PX), (frame.shape[1], frame.shape[0])) for frame in frames]
