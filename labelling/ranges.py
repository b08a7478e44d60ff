"""Time ranges with action classes, on clips."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..core.actions import ACTION_RATE_HZ, ACTIONS
from ..core.errors import ShowonceError
from ..core.labelled_videos import KIND
from ..core.video import probe_clip
from ..datagen.importers.time_ranges import HEADINGS, TimeRange, range_problems, read_time_ranges
from .job import Edit, Job, Json, number
from .media import Media
from .sheet import Sheet, cell_path, path_cell

_COLUMNS = ("video", "start", "end", "label", "split")
_TICKS_PER_S = 10_000  # three decimals could be read as thousands


class Ranges(Job):
    kind, folder_key, item_column, name_column = KIND, "videos", "video", "label"

    def __init__(self, media: Media, out: Path) -> None:
        super().__init__(media, Sheet(out / "showonce-ranges.csv", _COLUMNS, HEADINGS), media.clips)

    def picture(self, item: str, index: int) -> bytes:
        return self.media.frame_jpeg(item, index)

    def describe(self, item: str) -> Json:
        clip, spans = probe_clip(self.media.path(item)), self._spans()
        own = (span for span in spans if cell_path(span.video) == item)
        return {
            "size": (clip.width_px, clip.height_px),
            "times": self._edges_s(item),
            "ranges": sorted((span.start_s, span.end_s, span.label) for span in own),
        }

    def edits(self) -> Mapping[str, Edit]:
        return {"paint": self._paint}

    def advice(self) -> list[str]:
        labelled = set(map(self.item_of, self.sheet.rows))
        return ["Training needs ranges on two videos or more."] * (len(labelled) < 2)

    def import_command(self) -> str:
        """The planner's classes go with the planner's name for all other frames."""
        background, *moving = ACTIONS
        is_for_plans = not self.names().keys().isdisjoint(moving)
        return super().import_command() + f" background={background}" * is_for_plans

    def _spans(self) -> list[TimeRange]:
        return read_time_ranges(self.sheet.path) if self.sheet.rows else []

    def _edges_s(self, item: str) -> list[float]:
        """When each frame starts, and when the last ends."""
        clip = probe_clip(self.media.path(item))
        times_s = [*clip.frame_times_s.tolist(), clip.duration_s]
        return [math.floor(time_s * _TICKS_PER_S + 1e-6) / _TICKS_PER_S for time_s in times_s]

    def _paint(self, item: str, request: Json) -> None:
        """Gives frames `first` to `last` a class, or none, in place of what they had."""
        edges_s, clip = self._edges_s(item), probe_clip(self.media.path(item))
        first = int(number(request, "first", 0, len(edges_s) - 2))
        last = int(number(request, "last", first, len(edges_s) - 2))
        label = "" if request.get("name") is None else self.spelling(request["name"])
        spans = self._spans()
        own = [span for span in spans if cell_path(span.video) == item]
        split = next((span.split for span in own if span.split), None)
        new = TimeRange(0, path_cell(item), edges_s[first], edges_s[last + 1], label, split)
        if label and range_problems([new], clip, ACTION_RATE_HZ):
            raise ShowonceError(f"That holds no frame at {ACTION_RATE_HZ:g} Hz. Lengthen it.")
        kept = [
            part
            for span in own
            for part in _outside(span, new)
            if not range_problems([part], clip, ACTION_RATE_HZ) or part == span
        ]
        others = [span for span in spans if cell_path(span.video) != item]
        ordered = sorted(others + kept + [new] * bool(label), key=lambda x: (x.video, x.start_s))
        cells = (
            (x.video, f"{x.start_s:.4f}", f"{x.end_s:.4f}", x.label, x.split or "") for x in ordered
        )
        self.sheet.save([dict(zip(_COLUMNS, row, strict=True)) for row in cells])


def _outside(span: TimeRange, cut: TimeRange) -> list[TimeRange]:
    before = replace(span, end_s=min(span.end_s, cut.start_s))
    after = replace(span, start_s=max(span.start_s, cut.end_s))
    return [part for part in (before, after) if part.start_s < part.end_s]
