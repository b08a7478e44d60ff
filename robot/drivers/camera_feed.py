"""What the cameras share: a thread that keeps only the newest frame, and notices a dead device."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Self

from ...core.arrays import Image
from ...core.errors import ShowonceError
from ..contract import Context
from ..protocols import Frame, RobotFault
from .camera_exposure import Controls, lock

type Pictures = Iterator[tuple[Image, float]]  # each with its age in seconds

_OPENING_S = 30.0  # on the wall, with the exposure's settling
_CLOSING_S = 2.0
_POLL_S = 0.02
_MAX_AGE_S = 60.0  # a stamp that seems older, or lies ahead, is from another clock


class CameraFeed(ABC):
    """Devices queue frames that nobody reads, and hand out the oldest, so the thread reads all."""

    def __init__(self, name: str, context: Context, is_recording: bool) -> None:
        self.is_recording = is_recording
        self.locked: dict[str, float] = {}  # as read back, by the rig file's keys
        self._name, self._clock, self._capture = name, context.clock, context.capture
        self._newest: Frame | None = None
        self._error: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @abstractmethod
    def _open(self, cleanup: ExitStack) -> tuple[Pictures, Controls | None]:
        """The device's pictures, and its controls if they are to be locked."""

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._wait(lambda: self._newest is not None or not self._thread.is_alive(), _OPENING_S)
            if self._newest is None:
                problem = self._error or "it sends no pictures. Check its cable and its settings."
                raise ShowonceError(f"The camera {self._name}: {problem}") from self._error
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._wait(lambda: not self._thread.is_alive(), _CLOSING_S)

    def frame(self) -> Frame:
        if self._newest is None or self._closing.is_set():
            raise RobotFault(f"The camera {self._name} is not open.")
        if self._error is not None:
            raise RobotFault(f"The camera {self._name}: {self._error}") from self._error
        return self._newest

    def _wait(self, is_done: Callable[[], bool], patience_s: float) -> None:
        """Waits on the rig's clock, since a stand-in's time passes only then."""
        end_s = time.monotonic() + patience_s
        while not is_done() and time.monotonic() < end_s:
            self._clock.wait_until(self._clock.now_s() + _POLL_S)

    def _run(self) -> None:
        try:
            with ExitStack() as cleanup:
                pictures, controls = self._open(cleanup)
                frames = self._frames(pictures)
                self.locked = lock(controls, self._capture, frames, cleanup)
                try:
                    for frame in frames:
                        self._newest = frame
                except ShowonceError as error:  # at once, since a dead device closes slowly
                    self._error = error
        except Exception as error:  # raised again in the thread that asks for a frame
            self._error = self._error or error

    def _frames(self, pictures: Pictures) -> Iterator[Frame]:
        size_px = self._capture.width_px, self._capture.height_px
        for image, age_s in pictures:
            if self._closing.is_set():
                break
            found_px = image.shape[1], image.shape[0]
            if size_px[0] is not None and found_px != size_px:
                raise ShowonceError(
                    f"its pictures are {found_px[0]}x{found_px[1]}, not {size_px[0]}x{size_px[1]}, "
                    "and a calibration holds for one size. Set the camera to the rig file's size, "
                    "or enter the camera's and run `showonce calibrate`."
                )
            size_px = found_px
            # Devices stamp a frame as its exposure ends, and the middle is wanted.
            age_s = (age_s if 0 <= age_s < _MAX_AGE_S else 0) + self.locked.get("exposure_s", 0) / 2
            time_s = self._clock.now_s() - age_s
            if self._newest is None or time_s >= self._newest.time_s:
                yield Frame(image, time_s)
        raise ShowonceError("its pictures have stopped. Check its cable, and start again.")
