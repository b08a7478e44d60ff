"""Runs jobs in this process, or in several."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ...core.errors import ShowonceError
from ...core.files import write_atomically

# Names a file that says how many jobs may run at once for now, as a study shares out its cores.
ALLOWANCE_VARIABLE = "SHOWONCE_ALLOWANCE"
_POLL_S = 1.0


def set_allowance(file: Path, jobs: int) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, str(jobs).encode())


def _allowed(workers: int) -> int:
    file = os.environ.get(ALLOWANCE_VARIABLE)
    return min(workers, int(Path(file).read_text())) if file else workers


def run_locally(
    function: Callable[[Any], Any], jobs: Mapping[str, Any], workers: int, fresh: bool
) -> Generator[tuple[str, Any]]:
    if workers == 1 and not fresh:
        yield from ((name, function(job)) for name, job in jobs.items())
        return
    # Not forked, because neither an OpenGL context nor torch's threads survive a fork.
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        workers, context, _start_worker, (lifeline,), max_tasks_per_child=1 if fresh else None
    )
    try:
        yield from _as_they_end(pool, function, jobs, workers)
        pool.shutdown()
    except BrokenProcessPool as error:
        raise ShowonceError(
            "A worker process died, perhaps for lack of memory. What had finished is kept: "
            "continue with fewer workers."
        ) from error
    finally:
        held_end.close()
        pool.shutdown(cancel_futures=True)
        lifeline.close()


def _as_they_end(
    pool: ProcessPoolExecutor, function: Callable[[Any], Any], jobs: Mapping[str, Any], workers: int
) -> Generator[tuple[str, Any]]:
    """After a failure nothing more starts, and the jobs that are under way still count."""
    waiting, running = deque(jobs), dict[Future[Any], str]()
    failure = None
    while running or (waiting and failure is None):
        while waiting and failure is None and len(running) < _allowed(workers):
            name = waiting.popleft()
            running[pool.submit(function, jobs[name])] = name
        for future in wait(running, _POLL_S, FIRST_COMPLETED).done:
            ended = running.pop(future)
            failure = failure or future.exception()
            if future.exception() is None:
                yield ended, future.result()
    if failure is not None:
        raise failure


def _start_worker(lifeline: Connection) -> None:
    # The parent decides what Ctrl-C ends. SIG_IGN would pass on to the programs that a job starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Connection) -> None:
    lifeline.poll(None)  # nothing is ever sent: it returns when the parent lets go, or is killed
    os._exit(1)
