"""A table of labelled time ranges, and the label of each frame that follows from it."""

import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import ShowonceError
from ...core.spreadsheets import Row, Table, read_table, refuse_rows
from ...core.video import ClipInfo
from .splits import SPLIT_HEADING, parse_split

_UNIT = r"( ?time)?( in)?( s| secs?| seconds| (h+ )?mm? ss?)?"
HEADINGS = {
    "video": r"(video|clip|file|video ?file)( ?(name|id|path))?|path",
    "start": rf"(start|begin|from){_UNIT}",
    "end": rf"(end|stop|to){_UNIT}",
    "label": r"(label|action|class|activity)( ?(name|label))?",
    "split": SPLIT_HEADING,
}
_TIME = re.compile(
    r"(?:(?:(\d+):)?(\d+):(?=[0-5]?\d(?!\d)))?"  # hours and minutes
    r"((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d\d?)?)\s*(?:s|secs?|seconds?)?",
    re.IGNORECASE,
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?!\d)")


@dataclass(frozen=True)
class TimeRange:
    row: int
    video: str  # as written
    start_s: float
    end_s: float
    label: str
    split: str | None


def read_time_ranges(path: Path) -> list[TimeRange]:
    table = read_table(path, HEADINGS, ("video", "start", "end", "label"))
    mark, ranges, problems = _decimal_mark(table), [], []
    for row in table.rows:
        try:
            ranges.append(_time_range(row, mark))
        except ShowonceError as error:
            problems.append(f"row {row.number}: {error}")
    refuse_rows(path, problems)
    return ranges


def _decimal_mark(table: Table) -> str:
    """The one that the table's unmistakable times use, or else the one its separator implies."""
    times = (row.cells[column] for row in table.rows for column in ("start", "end"))
    plain = "".join(time for time in times if not _MAYBE_THOUSANDS.match(time))
    return "," if "," in plain or ("." not in plain and table.separator == ";") else "."


def _time_range(row: Row, decimal_mark: str) -> TimeRange:
    cells = row.cells
    if empty := [name for name in cells if name != "split" and not cells[name]]:
        raise ShowonceError(f"there is no {' and no '.join(empty)}. Fill it in or delete the row.")
    start_s, end_s = (_seconds(cells[column], decimal_mark) for column in ("start", "end"))
    if end_s <= start_s:
        raise ShowonceError(f"the end, {cells['end']}, is not after the start, {cells['start']}.")
    if (label := " ".join(cells["label"].split())).startswith("#"):
        raise ShowonceError(f"the label {label} would be a comment in label files. Rename it.")
    if any(unicodedata.category(character) == "Cc" for character in label):
        raise ShowonceError(f"the label {label!r} holds a control character. Delete that.")
    split = parse_split(cells.get("split", ""))
    return TimeRange(row.number, cells["video"], start_s, end_s, label, split)


def _seconds(text: str, decimal_mark: str) -> float:
    if (match := _TIME.fullmatch(text)) is None:
        raise ShowonceError(f"{text!r} is not a time. Write seconds (75.5) or mm:ss (1:15.5).")
    if (grouped := _MAYBE_THOUSANDS.match(text)) and grouped[1] != decimal_mark:
        raise ShowonceError(
            f"the {grouped[1]!r} in {text} could mark thousands or decimals. "
            f"Write decimals with {decimal_mark!r}, and thousands with no mark."
        )
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds


def range_problems(ranges: list[TimeRange], clip: ClipInfo, rate_hz: float) -> list[str]:
    """What is wrong with one video's ranges."""
    problems, latest = [], None
    for span in sorted(ranges, key=lambda span: span.start_s):
        where = f"row {span.row}: {span.start_s:g} to {span.end_s:g} s"
        # Players show a length in whole seconds, and people copy it.
        if span.end_s > math.ceil(clip.duration_s) + 1 / rate_hz or span.start_s > clip.duration_s:
            hint = " (A spreadsheet may have turned mm:ss into hh:mm:00.)"
            problems.append(
                f"{where} runs past the end of {span.video}, at {clip.duration_s:.2f} s."
                + hint * (span.end_s % 60 == 0 and span.end_s / 60 <= math.ceil(clip.duration_s))
            )
        elif not range(clip.frame_count(rate_hz))[_frames(span, rate_hz)]:
            problems.append(f"{where} holds no frame at {rate_hz:g} Hz. Lengthen or delete it.")
        elif latest and span.start_s < latest.end_s - 1e-6:
            problems.append(
                f"{where} overlaps row {latest.row}, which ends at {latest.end_s:g} s. "
                "A frame can have one label."
            )
        else:
            latest = span
    return problems


def frame_labels(ranges: list[TimeRange], count: int, rate_hz: float, background: str) -> Array:
    """A range holds the frames from its start until, but not at, its end."""
    labels = np.full(count, background, object)
    for span in ranges:
        labels[_frames(span, rate_hz)] = span.label
    return labels


def _frames(span: TimeRange, rate_hz: float) -> slice:
    # The hundredth of a frame is for times that were rounded up to the millisecond.
    return slice(*(math.ceil(time_s * rate_hz - 0.01) for time_s in (span.start_s, span.end_s)))
