"""A folder's photos and clips, and pictures of them that any browser shows. It is only read."""

import math
import os
import re
import threading
from collections import OrderedDict
from collections.abc import Generator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..core.arrays import Image
from ..core.errors import ShowonceError
from ..core.images import PHOTO_SUFFIXES, encode_jpeg, read_image, shrunk
from ..core.video import probe_clip, stream_frames
from ..datagen.importers.video_files import VIDEO_SUFFIXES

MASKS_FOLDER = "showonce-masks"
MAX_FILES = 20_000
_PHOTO_SIDE_PX, _FRAME_SIDE_PX = 2048, 960
_KEPT_FRAMES, _STEP_BACK_FRAMES = 600, 15
_UNWRITABLE = re.compile(r"[\\\x00-\x1f\ud800-\udfff]")  # a table could not name the file


class Photo(NamedTuple):
    image: Image  # upright, and no larger than a screen needs
    size_px: tuple[int, int]  # the upright original's width and height


class Media:
    """Files go by their path from the folder. Only those that were listed can be opened."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise ShowonceError(f"{folder} is not a folder. Give one of photos or videos.")
        self.folder = folder
        names = sorted(_file_names(folder), key=_in_number_order)
        self.skipped = [name for name in names if _UNWRITABLE.search(name)]
        usable = [name for name in names if not _UNWRITABLE.search(name)]
        self.photos = [name for name in usable if name.lower().endswith(PHOTO_SUFFIXES)]
        self.clips = [name for name in usable if name.lower().endswith(VIDEO_SUFFIXES)]
        if not usable:
            suffixes = ", ".join(PHOTO_SUFFIXES + VIDEO_SUFFIXES)
            raise ShowonceError(f"{folder} holds no photos or videos ({suffixes}).")
        self._listed = set(usable)
        self._lock = threading.Lock()
        self._scrubber: _Scrubber | None = None

    def path(self, name: str) -> Path:
        if name not in self._listed:
            raise ShowonceError(f"{name} is not a photo or video of {self.folder}.")
        return self.folder / name

    def photo(self, name: str) -> Photo:
        path = self.path(name)
        return _photo(path, path.stat().st_mtime_ns)

    def frame_jpeg(self, name: str, index: int) -> bytes:
        path = self.path(name)
        with self._lock:
            if self._scrubber is None or self._scrubber.path != path:
                self._scrubber = _Scrubber(path)
            return self._scrubber.jpeg(index)


def _file_names(folder: Path) -> list[str]:
    names: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != MASKS_FOLDER]
        names += [
            Path(parent, name).relative_to(folder).as_posix()
            for name in files
            if name[0] != "." and name.lower().endswith(PHOTO_SUFFIXES + VIDEO_SUFFIXES)
        ]
        if len(names) > MAX_FILES:
            raise ShowonceError(f"{folder} holds over {MAX_FILES:,} files. Label a part of it.")
    return names


def _in_number_order(name: str) -> tuple[list[str], str]:
    """So that take2 comes before take10, and a folder's own files stay together."""
    folder, _, file = re.sub(r"\d+", lambda n: n[0].zfill(20), name.casefold()).rpartition("/")
    return folder.split("/"), file + name


@lru_cache(maxsize=8)
def _photo(path: Path, _written_ns: int) -> Photo:
    image = read_image(path)
    return Photo(shrunk(image, _PHOTO_SIDE_PX), (image.shape[1], image.shape[0]))


class _Scrubber:
    """Frames of one clip in any order. The decoder stays open, so that the next one is cheap."""

    def __init__(self, path: Path) -> None:
        self.path, self._clip = path, probe_clip(path)
        self._jpegs: OrderedDict[int, bytes] = OrderedDict()
        self._frames: Generator[Image] | None = None
        self._time_s = math.inf

    def jpeg(self, index: int) -> bytes:
        times_s = self._clip.frame_times_s
        if not 0 <= index < len(times_s):
            raise ShowonceError(f"{self.path} has frames 0 to {len(times_s) - 1}, not {index}.")
        if index not in self._jpegs:
            # Going back means decoding from a keyframe, so the steps that may follow are kept.
            first = max(0, index - _STEP_BACK_FRAMES) if index + 1 in self._jpegs else index
            for each in range(first, index + 1):
                self._jpegs[each] = encode_jpeg(self._decode(float(times_s[each])), 85)
        self._jpegs.move_to_end(index)
        while len(self._jpegs) > _KEPT_FRAMES:
            self._jpegs.popitem(last=False)
        return self._jpegs[index]

    def _decode(self, time_s: float) -> Image:
        frames, self._frames = self._frames, None  # one that has raised cannot go on
        if frames is None or time_s < self._time_s:
            wanted_s = iter(lambda: self._time_s, math.inf)
            frames = stream_frames(self.path, self._clip, wanted_s, _FRAME_SIDE_PX)
        self._time_s = time_s
        image, self._frames = next(frames), frames
        return image
