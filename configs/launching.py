"""Where a command's work runs: on this machine, or on a Slurm cluster."""

import re
import shlex
from dataclasses import dataclass, field

from ..core.errors import ShowonceError
from ..core.machine import fitting_workers
from .loader import LISTED_LAST, check_choice, check_range

LAUNCHING_KEYS = ("launcher", "slurm")  # they decide no result, so they may change on a resume

_SET_BY = {
    "partition": "slurm.partition",
    "account": "slurm.account",
    "time": "slurm.time_min",
    "cpus-per-task": "slurm.cpus",
    "mem": "slurm.memory_gb",
    "nodes": "trainer.num_nodes",
    "ntasks": "trainer.devices",
    "ntasks-per-node": "trainer.devices",
    "array": "slurm.max_tasks and slurm.parallelism",
}
# Jobs are found, followed and continued through these.
_RESERVED = ("job-name", "output", "error", "open-mode", "signal", "no-requeue", "chdir")
_RESERVED_MODES = ("clusters", "wrap", "wait", "parsable", "quiet", "test-only")


@dataclass
class SlurmSettings:
    partition: str | None = None  # default: the cluster's
    account: str | None = None
    time_min: int | None = None  # a task is then requeued; default: 240, or the partition's limit
    cpus: int | None = None  # per process; default: 1, but 8 to train
    gpus: int | None = None  # per process; default: 0, but 1 to train if the partition has any
    memory_gb: float | None = None  # per process; default: what the work needs
    parallelism: int = 64  # tasks of an array that run at once
    max_tasks: int = 500  # in an array; lower it if the cluster limits a user's queued jobs
    max_requeues: int = 50  # of a task, at its time limit
    options: str = ""  # more for sbatch, as in "--qos=long --constraint=a100"

    def __post_init__(self) -> None:
        for key in ("partition", "account", "options"):
            check_sbatch_text(f"slurm.{key}", getattr(self, key) or "")
        check_range("slurm.time_min", self.time_min, 2, 525_600)
        check_range("slurm.cpus", self.cpus, 1, 4096)
        check_range("slurm.gpus", self.gpus, 0, 64)
        check_range("slurm.memory_gb", self.memory_gb, 0.1, 65_536)
        check_range("slurm.parallelism", self.parallelism, 1, 100_000)
        check_range("slurm.max_tasks", self.max_tasks, 1, 100_000)
        check_range("slurm.max_requeues", self.max_requeues, 0, 10_000)
        self.parsed_options()

    def parsed_options(self) -> dict[str, str | bool]:
        """By name, with True for a switch."""
        try:
            return dict(map(_option, shlex.split(self.options)))
        except ValueError as error:
            raise ShowonceError(f"slurm.options={self.options} is not valid: {error}.") from error


@dataclass
class Launching:
    """Inherited by the settings of each command that can use a cluster."""

    launcher: str = field(default="local", metadata=LISTED_LAST)  # or slurm: submits, and waits
    slurm: SlurmSettings = field(default_factory=SlurmSettings, metadata=LISTED_LAST)

    def __post_init__(self) -> None:
        check_choice("launcher", self.launcher, ("local", "slurm"))


@dataclass(frozen=True)
class Needs:
    """What each job of a list takes. On a cluster, `slurm.*` overrides it."""

    memory_gb: float
    cores: int = 1  # with 1, a Slurm task runs a job on each of its cores; else one at a time
    gpus: int = 0  # asked for only if the partition has any
    workers: int | None = None  # jobs at once on this machine; default: as many as fit
    batch: int = 1  # the jobs that make a Slurm task worth its start
    fresh: bool = False  # whether each job must have a new process
    nodes: int = 1  # on Slurm, each job runs in nodes x processes copies, as under torchrun
    processes: int = 1

    def local_workers(self, jobs: int) -> int:
        return max(1, min(jobs, self.workers or fitting_workers(self.memory_gb, self.cores)))


def check_sbatch_text(key: str, text: str) -> None:
    """Quoting keeps all else as text, but sbatch reads by lines and drops backslashes."""
    if "\\" in text or not text.isprintable():
        raise ShowonceError(f"{key}={text!r} cannot hold a backslash or a line break for Slurm.")


def _option(word: str) -> tuple[str, str | bool]:
    name, equals, value = word.removeprefix("--").partition("=")
    if not (word.startswith("--") and re.fullmatch("[a-z][a-z-]+", name)):
        raise ValueError(f"write each as --name=value or --name, not {word!r}")
    if name in _SET_BY:
        raise ValueError(f"use {_SET_BY[name]} in place of --{name}")
    if name in _RESERVED + _RESERVED_MODES:
        raise ValueError(f"with --{name}, showonce could not follow or continue its jobs")
    return name, value if equals else True
