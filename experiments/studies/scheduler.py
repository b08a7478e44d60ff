"""Runs what is left of a plan through the sweep runner, each run after those that it needs."""

import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...core.errors import ShowonceError
from ...core.machine import fitting_workers
from ...core.shards import read_manifest, read_verified
from ..launching.jobs import check_launcher
from ..launching.local import ALLOWANCE_VARIABLE, set_allowance
from ..sweeps.arguments import MAKE_DATA
from ..sweeps.runner import (
    Attempts,
    Command,
    Outcome,
    attempts_of,
    forget_failure,
    needs_of,
    outcome_of,
    run_commands,
)
from .plan import Plan, Run
from .records import Record, Results
from .settings import StudySettings
from .sharing import allowances, by_urgency, fair_share, may_grow

_MEMORY_GB = 3  # of a busy core's process


class Scheduler:
    """Making one finds what is left to do, and writes nothing."""

    def __init__(self, plan: Plan, results: Results, settings: StudySettings, group: str) -> None:
        self._plan, self._results, self._settings, self._group = plan, results, settings, group
        self._cores = settings.workers or fitting_workers(_MEMORY_GB)
        self._finished = {run for run in plan.runs.values() if self._is_finished(run)}
        left: list[Run] = []
        for run in reversed(plan.runs.values()):
            is_needed = any(run in later.needs for later in left)
            if run not in self._finished and (is_needed or (run.is_shown and not self._kept(run))):
                left.insert(0, run)
        self.left = by_urgency(left)  # of which a run is removed when it has ended
        self.failures: dict[Run, str] = {}
        for run in {run.command: run for run in left}.values():
            check_launcher(settings, needs_of(run.command), run.folder.parent)

    def log_of(self, run: Run) -> Path:
        return self._command(run).log

    def run(self) -> Generator[tuple[Run, Record]]:
        """Yields each as it ends. After a failure, all that does not need that run goes on."""
        for run in self._finished:  # the command may have been killed before it kept their results
            if self._kept(run):
                self._results.keep_files(run.folder, run.shown_files)
            else:
                self._keep(run, outcome_of(self._command(run)) or Outcome({}))
        for run in self.left:
            forget_failure(self._command(run))
        on_slurm = self._settings.launcher == "slurm"
        with closing(self._on_slurm() if on_slurm else self._here()) as ended:
            for first, outcome in ended:
                yield from self._end(first, outcome)

    def _end(self, run: Run, outcome: Outcome) -> Iterator[tuple[Run, Record]]:
        self.left.remove(run)
        if outcome.error:
            self.failures[run] = outcome.error
        yield run, self._keep(run, outcome)
        while outcome.error and (later := [each for each in self.left if run in each.needs]):
            yield from self._end(later[0], Outcome({}, f"it needs {run.name}, which failed"))

    def _keep(self, run: Run, outcome: Outcome) -> Record:
        attempts, step = attempts_of(self._command(run)), run.step
        record = Record(step.kind, outcome.metrics, outcome.error, attempts, step.settings)
        if not (outcome.error and self._kept(run)):  # a failed repeat leaves the first result
            self._results.keep(run.folder, record, run.shown_files)
        return record

    def _kept(self, run: Run) -> bool:
        record = self._results.record(run.name)
        return record is not None and record.error is None

    def _is_finished(self, run: Run) -> bool:
        """In its own folder, where later runs find it."""
        if outcome := outcome_of(self._command(run)):
            return outcome.error is None
        return run.command in MAKE_DATA and _is_whole_data_set(run.folder)

    def _command(self, run: Run) -> Command:
        data = [argument for argument in run.argv if argument.startswith("data=")]  # it may move
        return Command(run.command, run.argv, run.folder, self._group, {}, run.name, data)

    def _ready(self) -> list[Run]:
        return [run for run in self.left if not any(need in self.left for need in run.needs)]

    def _on_slurm(self) -> Generator[tuple[Run, Outcome]]:
        """An array at a time, of the runs of one command that are ready."""
        while ready := self._ready():
            commands = [self._command(run) for run in ready if run.command == ready[0].command]
            with closing(run_commands(commands, 1, self._settings)) as ended:
                yield from ((self._plan.runs[each.folder.name], outcome) for each, outcome in ended)

    def _here(self) -> Generator[tuple[Run, Outcome]]:
        shares, growing = dict[Run, int](), set[Run]()  # of the runs that are running
        with Attempts(are_several=self._cores > 1) as attempts:
            while self.left:
                for run in self._ready():
                    if run not in shares and (free := self._cores - sum(shares.values())) > 0:
                        grows = may_grow(run, self.left, self._cores)
                        shares[run] = min(free, fair_share(run, self.left, self._cores))
                        growing |= {run} if grows else set()
                        attempts.start(self._placed(run, shares[run], grows))
                self._allow(allowances(shares, growing, self._cores), growing)
                command, outcome = attempts.next_ended()
                del shares[run := self._plan.runs[command.folder.name]]
                growing.discard(run)
                yield run, outcome

    def _allowance_file(self, run: Run) -> Path:
        return self.log_of(run).with_suffix(".cores").absolute()

    def _allow(self, allowed: Mapping[Run, int], growing: set[Run]) -> None:
        for run in growing:
            set_allowance(self._allowance_file(run), allowed[run])

    def _placed(self, run: Run, share: int, grows: bool) -> Command:
        """The command, kept to its cores."""
        command, takes = self._command(run), run.step.effort.takes
        names = ("OMP_NUM_THREADS", "LP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
        threads = str(1 if grows else share)
        environment = {name: os.environ.get(name, threads) for name in names}
        if grows:
            set_allowance(self._allowance_file(run), share)
            environment[ALLOWANCE_VARIABLE] = str(self._allowance_file(run))
        # Left to itself, a command knows how many of its workers fit in a GPU's memory.
        limit = self._settings.workers if grows else share
        added = [f"{takes}={limit}"] if takes and limit else []
        return replace(command, environment=environment, each_time=[*command.each_time, *added])


def _is_whole_data_set(folder: Path) -> bool:
    """Such as one that was made on another machine."""
    try:
        manifest = read_manifest(folder)
        for shard in manifest.shards:
            read_verified(folder, shard)
    except ShowonceError:
        return False
    return manifest.samples == manifest.planned_samples
