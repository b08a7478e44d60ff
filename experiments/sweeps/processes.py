"""Runs a `showonce` command in a process of its own, which has torch imported already."""

import fcntl
import multiprocessing
import os
import runpy
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path

from ..tracking import end_service, tracked_run
from .arguments import can_continue, in_folder

_PACKAGE = __name__.partition(".")[0]
SERVER_LOST = 255  # the exit code that multiprocessing reports when it cannot learn the true one


def start(work: Callable[[], None], log: Path, environment: Mapping[str, str]) -> BaseProcess:
    """Calls `work`, which must be picklable, with its output added to `log`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.preloaded"])
    process = context.Process(target=_enter, args=(work, log, {**os.environ, **environment}))
    process.start()
    return process


def _enter(work: Callable[[], None], log: Path, environment: dict[str, str]) -> None:
    os.environ.clear()  # it is the fork server's, which may be older
    os.environ.update(environment)
    os.environ.pop("WANDB_SERVICE", None)  # or it would share the parent's W&B process
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent sends SIGTERM, on which a run saves
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
    with log.open("a") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    with log.with_suffix(".lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # an earlier attempt may still be saving
        try:
            work()
        finally:
            end_service()  # a forked process runs no exit handlers


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def run_command(
    command: str, argv: Sequence[str], folder: Path, is_retry: bool, each_time: Sequence[str]
) -> None:
    """As `python -m showonce` would. A retry clears what it left there and cannot continue."""
    if is_retry and folder.exists() and not can_continue(command, folder):
        shutil.rmtree(folder)
    sys.argv = [_PACKAGE, command, *in_folder(command, argv, folder), *each_time]
    runpy.run_module(_PACKAGE, run_name="__main__", alter_sys=True)


def mark_failed(command: str, argv: Sequence[str], folder: Path, error: str) -> None:
    """Ends the W&B run as failed, for a process that died before it could do so itself."""
    settings = dict(argument.removeprefix("--").partition("=")[::2] for argument in argv)
    with tracked_run(folder, command, settings) as run:
        run.summary["error"] = error
        raise SystemExit(1)
