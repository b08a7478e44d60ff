"""Opening a video file, and finding out without decoding it whether it is a whole clip."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from PIL import Image as PillowImage

from .arrays import Array
from .errors import ShowonceError

MAX_PLAN_DURATION_S = 5 * 60.0
MAX_DURATION_S = 6 * 3600.0
MAX_FRAME_PIXELS = 8192 * 4320
CLOCK_TOLERANCE_S = 0.0015  # Matroska rounds its times to milliseconds

# Only formats that hold their own frames: a playlist would make FFmpeg open what it names.
# The last four hold sound, and are let in so that the refusal can say so.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,gif,mp3,wav,flac,aac"
_HEADER_TOLERANCE_S = 0.25  # whole files state a length that is off by a frame or two
_COPY_AGAIN = "Copy or export it again."


@dataclass(frozen=True)
class ClipInfo:
    duration_s: float
    width_px: int  # upright, in square pixels
    height_px: int
    first_frame_s: float  # on the file's own clock
    transposed: bool  # stored frames become upright by a transposition, then the flips
    flipped_axes: tuple[int, ...]
    frame_times_s: Array = field(compare=False, repr=False)  # of the file's own frames, from 0

    def frame_count(self, rate_hz: float) -> int:
        """How many frames reading the clip at this rate gives."""
        return max(1, math.ceil((self.duration_s - CLOCK_TOLERANCE_S) * rate_hz))


def probe_clip(path: str | Path, max_duration_s: float = MAX_DURATION_S) -> ClipInfo:
    """A clip's length and upright size. Refuses what is not a whole clip, or is too long."""
    path = Path(path)
    if not path.is_file():
        raise ShowonceError(f"{path} is not a file. Give the path of a video on this computer.")
    status = path.stat()
    if status.st_size == 0:
        raise ShowonceError(f"{path} is empty. {_COPY_AGAIN}")
    return _probe(path, max_duration_s, (status.st_ino, status.st_size, status.st_mtime_ns))


@contextmanager
def open_clip(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file and its video stream. FFmpeg's errors become messages, also while reading."""
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path.absolute()}", container_options=options)
    except av.FFmpegError as error:
        raise _not_a_video(path, error) from error
    with container:
        try:
            yield container, _video_stream(path, container)
        except av.FFmpegError as error:
            raise ShowonceError(f"{path} is damaged: {error.strerror}. {_COPY_AGAIN}") from error


def _not_a_video(path: Path, error: av.FFmpegError) -> ShowonceError:
    if isinstance(error, PermissionError):
        return ShowonceError(f"Cannot read {path}: {error.strerror}.")
    try:
        with PillowImage.open(path):
            return _still_photo(path)
    except OSError, PillowImage.DecompressionBombError:
        return ShowonceError(
            f"{path} is not a video (MP4, MOV, MKV, WebM, AVI or the like), "
            f"or is cut short. {_COPY_AGAIN}"
        )


def _still_photo(path: Path) -> ShowonceError:
    return ShowonceError(f"{path} is a still photo. Give a video.")


def _video_stream(path: Path, container: InputContainer) -> av.VideoStream:
    """The first that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            codec = stream.codec_context
            if codec is None:
                raise ShowonceError(f"{path} has an unknown codec. Export it as H.264 or HEVC.")
            if codec.width * codec.height > MAX_FRAME_PIXELS:
                raise ShowonceError(f"{path} has frames larger than 8K. Export it smaller.")
            return stream
    raise ShowonceError(f"{path} has no video stream. Give a video.")


@lru_cache(maxsize=16)
def _probe(path: Path, max_duration_s: float, _version: tuple[int, ...]) -> ClipInfo:
    with open_clip(path) as (container, stream):
        _check_index(path, stream)
        starts_s, duration_s = _measure(path, container, stream, max_duration_s)
    with open_clip(path) as (container, stream):
        frame = next(container.decode(stream), None)
        if frame is None:
            raise ShowonceError(f"{path} is damaged: no frame can be decoded. {_COPY_AGAIN}")
        size_px = round(frame.width * float(stream.sample_aspect_ratio or 1)), frame.height
    transposed, flipped_axes = _orientation(frame)
    width_px, height_px = size_px[::-1] if transposed else size_px
    first_s, times_s = starts_s[0], np.unique(starts_s) - starts_s[0]
    return ClipInfo(duration_s, width_px, height_px, first_s, transposed, flipped_axes, times_s)


def _check_index(path: Path, stream: av.VideoStream) -> None:
    """A file with its index at the front opens and plays, however much of it is missing."""
    needed = max((entry.pos + entry.size for entry in stream.index_entries), default=0)
    if (size := path.stat().st_size) < needed:
        raise ShowonceError(
            f"{path} is cut short: it has {size:,} of at least {needed:,} bytes. {_COPY_AGAIN}"
        )


def _measure(
    path: Path, container: InputContainer, stream: av.VideoStream, max_duration_s: float
) -> tuple[list[float], float]:
    """The frames' times and the video's length, from the packets.

    Headers won't do: they may state no length, or that of a longer sound track.
    """
    _check_length(path, float((stream.duration or 0) * (stream.time_base or 0)), max_duration_s)
    starts_s: list[float] = []
    file_end_s = 0.0
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or packet.is_discard:  # trimming on a phone only hides frames
            continue
        tick_s = float(packet.time_base)
        file_end_s = max(file_end_s, (stamp + (packet.duration or 0)) * tick_s)
        if packet.stream_index == stream.index:
            starts_s.append(stamp * tick_s)
            last_packet = packet
            _check_length(path, starts_s[-1] - starts_s[0], max_duration_s)
    if file_end_s < (stated_s := _stated_end_s(container, stream)) - _HEADER_TOLERANCE_S:
        raise ShowonceError(
            f"{path} is cut short: it ends at {file_end_s:.1f} of {stated_s:.1f} s. {_COPY_AGAIN}"
        )
    if not starts_s:
        raise ShowonceError(f"{path} holds no frames. {_COPY_AGAIN}")
    # A download reserves the file's space first. Only uncompressed frames can be all zeros.
    if stream.codec_context.name != "rawvideo" and set(bytes(last_packet)) == {0}:
        raise ShowonceError(f"{path} is cut short: its end is blank. {_COPY_AGAIN}")
    if len(starts_s) == 1:
        raise _still_photo(path)
    starts_s.sort()
    end_s = starts_s[-1] + float(np.median(np.diff(starts_s)))  # packets' own lengths mislead
    return starts_s, end_s - starts_s[0]


def _stated_end_s(container: InputContainer, stream: av.VideoStream) -> float:
    """Where the header says that the file ends, for formats whose index comes last."""
    if container.format.name == "avi":
        return float(stream.frames * (stream.time_base or 0))
    if container.format.name in ("matroska,webm", "flv"):
        return (container.duration or 0) / av.time_base
    return 0.0


def _check_length(path: Path, duration_s: float, max_duration_s: float) -> None:
    if duration_s > max_duration_s + CLOCK_TOLERANCE_S:
        raise ShowonceError(
            f"{path} is longer than the limit of {max_duration_s:g} s "
            f"({max_duration_s / 60:.3g} minutes). Trim it."
        )


def _orientation(frame: av.VideoFrame) -> tuple[bool, tuple[int, ...]]:
    """Reads the display matrix, which shows stored (x, y) at (a x + c y, b x + d y)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, ()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    down, right = (b, c) if transposed else (d, a)
    return transposed, tuple(axis for axis, sign in enumerate((down, right)) if sign < 0)
