"""Runs a list of commands, each in its folder, as one group of W&B runs, and reads their metrics.

Giving the same list again keeps the runs that have ended, and continues those that were cut.
"""

import math
import os
import secrets
import signal
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Self

from ...configs.launching import Launching, Needs
from ...core.errors import ShowonceError
from ...core.machine import describe_machine
from ...core.provenance import code_version
from ..launching.jobs import run_jobs
from ..run_folder import require_unused
from ..termination import TERMINATED_EXIT_CODE, Terminated
from . import processes
from .arguments import MAKE_DATA
from .metrics import read_metrics
from .state import read_state, write_state

LOGS = "logs"


@dataclass(frozen=True)
class Command:
    name: str  # train, evaluate, generate or import
    argv: Sequence[str]  # without out=
    folder: Path
    group: str  # in W&B
    environment: Mapping[str, str] = field(default_factory=dict)
    identity: str | None = None  # says whether an earlier attempt is of this run; default: argv
    each_time: Sequence[str] = ()  # arguments that decide no result, which a resumed run gets too

    @property
    def spelled(self) -> list[str]:
        return [self.name, *([self.identity] if self.identity else self.argv)]

    @property
    def log(self) -> Path:
        """Beside the folder, which a command wants empty."""
        return self.folder.parent / LOGS / f"{self.folder.name}.log"

    @property
    def record(self) -> Path:
        return self.log.with_suffix(".json")


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float]
    error: str | None = None  # why it failed


def run_commands(
    commands: Sequence[Command], parallel: int, launching: Launching
) -> Generator[tuple[Command, Outcome]]:
    """Yields each as it ends. A failure is an outcome, and the other commands go on.

    The folders lie side by side. `parallel` commands run at once here; Slurm has its own limit.
    """
    left = []
    for command in commands:
        if (outcome := outcome_of(command)) is None:
            left.append(command)
        else:
            yield command, outcome
    if left and launching.launcher == "slurm":
        yield from _on_slurm(left, launching)
    else:
        yield from _here(left, parallel)


def outcome_of(command: Command) -> Outcome | None:
    """None until it has ended, and again once the user has deleted its folder."""
    outcome = _read_record(command).get("outcome")
    return Outcome(**outcome) if outcome else None


def attempts_of(command: Command) -> list[dict[str, Any]]:
    """The seconds, hardware and code version of each time that it has run."""
    attempts: list[dict[str, Any]] = _read_record(command).get("attempts", [])
    return attempts


def forget_failure(command: Command) -> None:
    """So that a command which failed is continued, as one that was cut would be."""
    record = _read_record(command)
    if record.pop("outcome", {}).get("error"):
        write_state(command.record, record)


def _read_record(command: Command) -> dict[str, Any]:
    if not (command.folder.exists() and command.record.exists()):
        return {}
    record = read_state(command.record)
    if record["command"] != command.spelled:
        raise ShowonceError(
            f"{command.folder} holds a run with other settings. Choose another out."
        )
    return record


class _Attempt:
    """A command's process, from its start to its outcome."""

    def __init__(self, command: Command) -> None:
        self.command = command
        earlier = _read_record(command)
        if not earlier and command.folder.exists() and command.name not in MAKE_DATA:
            require_unused(command.folder)  # a retry may clear it, so it must be ours alone
        self._record = earlier or {
            "command": command.spelled,
            "wandb_id": secrets.token_hex(4),
        }
        write_state(command.record, self._record)
        self._runs_before = self._wandb_runs()
        self.process = self._start(processes.run_command, bool(earlier), command.each_time)
        self._began_s = time.monotonic()

    def _start(self, function: Any, *arguments: object) -> BaseProcess:
        command = self.command
        names = {"WANDB_RUN_GROUP": command.group, "WANDB_RUN_ID": self._record["wandb_id"]}
        names["WANDB_NAME"] = f"{command.group}-{command.folder.name}"
        work = partial(function, command.name, command.argv, command.folder, *arguments)
        return processes.start(work, command.log, {**command.environment, **names})

    def _wandb_runs(self) -> int:
        return len(list(self.command.folder.glob("wandb/*run-*")))

    def join(self) -> None:
        self.process.join()
        seconds = round(time.monotonic() - self._began_s, 1)
        spent = {"seconds": seconds, "hardware": describe_machine(), "code_version": code_version()}
        self._record["attempts"] = [*self._record.get("attempts", []), spent]
        write_state(self.command.record, self._record)

    def finish(self) -> Outcome:
        self.join()
        command, code = self.command, self.process.exitcode or 0
        if code in (TERMINATED_EXIT_CODE, -signal.SIGTERM, processes.SERVER_LOST):
            raise Terminated
        if code == 0:
            has_none = command.name in MAKE_DATA
            metrics = {} if has_none else read_metrics(command.name, command.argv, command.folder)
            outcome = Outcome({name: v for name, v in metrics.items() if math.isfinite(v)})
        else:
            outcome = Outcome({}, _reason(code, command.log))
            if code < 0 or self._wandb_runs() == self._runs_before:
                self._start(processes.mark_failed, outcome.error).join()
        write_state(command.record, self._record | {"outcome": asdict(outcome)})
        return outcome


def _reason(exit_code: int, log: Path) -> str:
    if exit_code < 0:
        return f"killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    lines = log.read_text(errors="replace").strip().splitlines()
    return lines[-1].removeprefix("error: ") if lines else f"exit code {exit_code}"


class Attempts:
    """Commands that run side by side on this machine. Leaving it stops them, so that they save."""

    def __init__(self, are_several: bool) -> None:
        self._running: dict[Any, _Attempt] = {}
        if are_several:  # idle threads that spin would starve the other runs
            os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    def __len__(self) -> int:
        return len(self._running)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for attempt in self._running.values():
            attempt.process.terminate()
        for attempt in self._running.values():
            attempt.join()

    def start(self, command: Command) -> None:
        attempt = _Attempt(command)
        self._running[attempt.process.sentinel] = attempt

    def next_ended(self) -> tuple[Command, Outcome]:
        attempt = self._running.pop(wait(self._running)[0])
        return attempt.command, attempt.finish()


def _here(commands: Sequence[Command], parallel: int) -> Iterator[tuple[Command, Outcome]]:
    waiting = deque(commands)
    with Attempts(are_several=parallel > 1) as running:
        while waiting or running:
            while waiting and len(running) < parallel:
                running.start(waiting.popleft())
            yield running.next_ended()


def _on_slurm(
    commands: Sequence[Command], launching: Launching
) -> Iterator[tuple[Command, Outcome]]:
    by_name = {command.folder.name: command for command in commands}
    needs, out = needs_of(commands[0].name), commands[0].folder.parent
    for name, outcome in run_jobs(_run_one, by_name, launching, needs, out):
        yield by_name[name], Outcome(**outcome)


def _run_one(command: Command) -> dict[str, Any]:
    """A Slurm task's job, which is called again after pre-emption."""
    [(_, outcome)] = run_commands([command], 1, Launching())
    return asdict(outcome)


def needs_of(command: str) -> Needs:
    """What to ask Slurm for, unless `slurm.*` says otherwise."""
    return Needs(memory_gb=8, cores=8, gpus=int(command == "train"))
