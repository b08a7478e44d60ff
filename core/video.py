"""Reading clips as streams of upright RGB frames, and writing them."""

import heapq
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from .arrays import Image
from .clip_files import (
    CLOCK_TOLERANCE_S,
    MAX_DURATION_S,
    MAX_PLAN_DURATION_S,
    ClipInfo,
    open_clip,
    probe_clip,
)
from .errors import ShowonceError
from .hdr import HLG, PQ, tone_map

__all__ = [
    "MAX_DURATION_S",
    "MAX_PLAN_DURATION_S",
    "ClipInfo",
    "probe_clip",
    "read_frames",
    "read_frames_at",
    "stream_frames",
    "write_video",
]

_BT601 = 6  # AVCOL_SPC_SMPTE170M


def read_frames(
    path: str | Path, rate_hz: float, max_side_px: int | None = None
) -> Iterator[Image]:
    """Frame k is the one shown k / rate_hz seconds after the first. Shrinks, never enlarges."""
    if not 0 < rate_hz < math.inf:
        raise ShowonceError(f"The frame rate must be above zero, not {rate_hz}.")
    clip = probe_clip(path)
    times_s = (index / rate_hz for index in range(clip.frame_count(rate_hz)))
    return stream_frames(Path(path), clip, times_s, max_side_px)


def read_frames_at(
    path: str | Path, times_s: Sequence[float], max_side_px: int | None = None
) -> list[Image]:
    """The frames shown at these times, in any order. Beyond an end, the frame at that end."""
    order = np.argsort(times_s)
    frames = list(stream_frames(Path(path), probe_clip(path), sorted(times_s), max_side_px))
    return [frames[index] for index in np.argsort(order)]


def stream_frames(
    path: Path, clip: ClipInfo, times_s: Iterable[float], max_side_px: int | None
) -> Generator[Image]:
    """The frames shown at times that never decrease. Each time is taken when its frame is."""
    convert = _Converter(clip, max_side_px)
    with open_clip(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        cursor = _Cursor(path, container, stream, clip)
        for time_s in times_s:
            yield convert(cursor.frame_at(time_s))


class _Cursor:
    """Moves forward through a stream, holding the frame on show and the one after it."""

    _shown: av.VideoFrame
    _next: av.VideoFrame | None

    def __init__(
        self, path: Path, container: InputContainer, stream: av.VideoStream, clip: ClipInfo
    ) -> None:
        self._path, self._container, self._stream, self._clip = path, container, stream, clip
        self._tick_s = float(stream.time_base or 1)
        # Only these index every keyframe in the order shown, so that a seek lands where asked.
        self._can_seek = container.format.name.startswith(("mov", "matroska"))
        self._restart()

    def frame_at(self, time_s: float) -> av.VideoFrame:
        inside_s = min(max(time_s, 0), self._clip.duration_s)
        stamp = math.floor((self._clip.first_frame_s + inside_s + CLOCK_TOLERANCE_S) / self._tick_s)
        if self._keyframe_is_nearer(stamp):
            self._container.seek(stamp - self._ticks(1.0), stream=self._stream)
            self._restart()
        while self._next is not None and _stamp(self._next) <= stamp:
            self._shown, self._next = self._next, next(self._frames, None)
        return self._shown

    def _keyframe_is_nearer(self, stamp: int) -> bool:
        """The second to spare is for frames that are stored after a keyframe but shown before."""
        if not self._can_seek or self._next is None:
            return False
        entries = self._stream.index_entries
        index = entries.search_timestamp(stamp - self._ticks(1.0))
        return index >= 0 and entries[index].timestamp > _stamp(self._next) + self._ticks(0.5)

    def _ticks(self, duration_s: float) -> int:
        return round(duration_s / self._tick_s)

    def _restart(self) -> None:
        self._frames = _decoded(self._container, self._stream)
        first = next(self._frames, None)
        if first is None:
            raise ShowonceError(f"{self._path} is damaged. Copy or export it again.")
        self._shown, self._next = first, next(self._frames, None)


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """AVI stamps frames in the order stored, which is not the order shown, so they are redealt."""
    is_avi = container.format.name == "avi"
    stamps: list[int] = []
    for packet in container.demux(stream):
        if is_avi and packet.size:
            heapq.heappush(stamps, _stamp(packet))
        for frame in stream.decode(packet):
            if stamps:
                frame.pts = heapq.heappop(stamps)
            yield frame


def _stamp(frame: av.VideoFrame | av.Packet[Any]) -> int:
    return (frame.dts or 0) if frame.pts is None else frame.pts


class _Converter:
    """Turns decoded frames into upright 8-bit RGB of one size."""

    def __init__(self, clip: ClipInfo, max_side_px: int | None) -> None:
        upright_px = (clip.width_px, clip.height_px)
        scale = min(1, (max_side_px or math.inf) / max(upright_px))
        sides_px = [max(1, round(side * scale)) for side in upright_px]
        self._width_px, self._height_px = sides_px[::-1] if clip.transposed else sides_px
        self._clip = clip
        self._scaler = VideoReformatter()  # kept, since setting it up costs more than using it

    def __call__(self, frame: av.VideoFrame) -> Image:
        is_hdr = frame.color_trc in (PQ, HLG)
        size_px, pixels = (self._width_px, self._height_px), "rgb48le" if is_hdr else "rgb24"
        scaled = self._scaler.reformat(frame, *size_px, pixels, interpolation="AREA", threads=1)
        image = tone_map(scaled.to_ndarray(), frame.color_trc) if is_hdr else scaled.to_ndarray()
        if self._clip.transposed:
            image = cv2.transpose(image)
        for axis in self._clip.flipped_axes:
            image = cv2.flip(image, axis)
        return np.ascontiguousarray(image)


def write_video(path: str | Path, frames: Iterable[Image], rate_hz: float, crf: int = 23) -> None:
    """An H.264 MP4, which every browser plays, and which appears whole or not at all.

    An odd side grows by a pixel, as the format requires. A lower `crf` gives a finer picture.
    """
    path = Path(path)
    partial = path.with_name(f".{path.name}.partial")
    remaining = iter(frames)
    first = next(remaining, None)
    if first is None:
        raise ShowonceError(f"There are no frames to write to {path}.")
    try:
        _encode(partial, chain([first], remaining), first.shape, rate_hz, crf)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _encode(
    path: Path, frames: Iterable[Image], shape: tuple[int, ...], rate_hz: float, crf: int
) -> None:
    height_px, width_px = shape[:2]
    below_px, right_px = height_px % 2, width_px % 2
    rate = Fraction(rate_hz).limit_denominator(1001)
    options = {"movflags": "faststart"}
    with av.open(f"file:{path.absolute()}", "w", "mp4", options=options) as container:
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": str(crf)})
        codec = stream.codec_context
        codec.height, codec.width = height_px + below_px, width_px + right_px
        codec.pix_fmt, codec.thread_count = "yuv420p", 1  # the bytes depend on the thread count
        codec.colorspace = _BT601  # what the conversion uses; players would guess from the size
        for image in frames:
            even: Image = cv2.copyMakeBorder(image, 0, below_px, 0, right_px, cv2.BORDER_REPLICATE)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, format="rgb24")))
        container.mux(stream.encode())
