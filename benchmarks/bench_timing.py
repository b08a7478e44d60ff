"""Times a command in a new process, as a user waits for it, or a call in this one."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import psutil

from showonce.core.errors import ShowonceError

_SAMPLE_S = 0.25
_PATIENCE_S = 300


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None  # resident, over a command and all its workers


@dataclass(frozen=True)
class Case:
    """A row of the table. `time(inputs, size)` is called for each of the two sizes."""

    name: str
    unit: str  # a format for the size, such as "{} scenes"
    sizes: tuple[object, object]
    time: Callable[..., Timing]


def _resident_mb(process: psutil.Popen) -> float:
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_info().rss for member in family) / 1e6
    return 0


def command_time(command: Sequence[str], exit_code: int = 0) -> Timing:
    with TemporaryFile("w+") as log:
        start_s, peak_mb = time.perf_counter(), 0.0
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        while True:
            peak_mb = max(peak_mb, _resident_mb(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(_SAMPLE_S)
                break
        seconds = time.perf_counter() - start_s
        if process.returncode != exit_code:
            log.seek(0)
            raise ShowonceError(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    return Timing(seconds, peak_mb if seconds > 4 * _SAMPLE_S else None)


def call_time(work: Callable[[], object], repeats: int = 3) -> Timing:
    """The median, after a call that loads the weights."""
    times_s = []
    for _ in range(1 + repeats):
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    return Timing(median(times_s[1:]))


@contextmanager
def running(command: Sequence[str], log: Path, ready: str) -> Iterator[Timing]:
    """Starts a command on a terminal, and gives the time until it says `ready`. Then ends it."""
    far, near = os.openpty()
    start_s = time.perf_counter()
    with log.open("w") as file:
        unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
        process = psutil.Popen(command, stdin=near, stdout=file, stderr=file, env=unbuffered)
    try:
        while ready not in (said := log.read_text(errors="replace")):
            if process.poll() is not None or time.perf_counter() - start_s > _PATIENCE_S:
                raise ShowonceError(f"{' '.join(command)} never said {ready!r}:\n{said[-2000:]}")
            time.sleep(0.02)
        yield Timing(time.perf_counter() - start_s, _resident_mb(process))
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()
        os.close(far), os.close(near)
