"""Runs jobs in this process, or in several."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any

from ...core.errors import ShowonceError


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
    waiting = iter(jobs)
    running = {pool.submit(function, jobs[name]): name for name in islice(waiting, workers)}
    failure = None
    while running:
        future = wait(running, return_when=FIRST_COMPLETED).done.pop()
        ended = running.pop(future)
        failure = failure or future.exception()
        if future.exception() is None:
            yield ended, future.result()
        if failure is None:
            running |= {pool.submit(function, jobs[name]): name for name in islice(waiting, 1)}
    if failure is not None:
        raise failure


def _start_worker(lifeline: Connection) -> None:
    # The parent decides what Ctrl-C ends. SIG_IGN would pass on to the programs that a job starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Connection) -> None:
    lifeline.poll(None)  # nothing is ever sent: it returns when the parent lets go, or is killed
    os._exit(1)
