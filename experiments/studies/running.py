"""Some studies in one folder: checks them, runs what is left, and reports each."""

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime

from ...core.errors import ShowonceError
from ..recipe import published_command
from ..run_folder import locked
from ..termination import Termination
from .formats import as_plain_text
from .layout import Study
from .plan import Plan
from .publishing import PAGE, log_report, write_report
from .records import Results
from .report import Report
from .scheduler import Scheduler
from .settings import StudySettings

RUNS = "runs"
_ADVICE = "Repeat the command to continue, or add report=true to see what has ended."


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _group(studies: Sequence[Study]) -> str:
    """In W&B. It is the paper's, since its studies share their runs."""
    paper = studies[0].name.partition("/")[0]
    return os.environ.get("WANDB_RUN_GROUP") or f"{paper}-{studies[0].scale}"


def check_studies(
    studies: Sequence[Study], settings: StudySettings, given: Mapping[str, str]
) -> None:
    plan = Plan(studies, given, settings.out / RUNS)
    left = Scheduler(plan, Results(settings.out), settings, _group(studies)).left
    for run in plan.runs.values():
        command = shlex.join(["showonce", run.command, *run.argv, f"out={run.folder}"])
        print(f"{'to run' if run in left else 'done'}: {command}")
    for name, runs in plan.by_study.items():
        print(f"{name}: {len(set(runs.values()))} runs")
    counts = Counter(run.command for run in left)
    kinds = ", ".join(f"{count} {command}" for command, count in counts.items())
    print(f"{len(plan.runs)} runs in all, and {len(left)} still to run{kinds and f': {kinds}'}.")


def run_studies(
    studies: Sequence[Study], settings: StudySettings, given: Mapping[str, str], argv: Sequence[str]
) -> None:
    began_s, results = time.monotonic(), Results(settings.out)
    plan = Plan(studies, given, settings.out / RUNS)
    command = {
        "command": published_command(argv, "study"),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    termination = Termination()
    with locked(settings.out), termination.handled(), termination.announced(lambda: _ADVICE):
        scheduler = Scheduler(plan, results, settings, _group(studies))
        histories = {study.name: results.history(study.name, study.scale) for study in studies}
        total, spent = len(scheduler.left), dict(command, seconds=0.0)
        for study in studies:
            history, runs = histories[study.name], plan.by_study[study.name]
            names = history.runs | {key: run.name for key, run in runs.items()}
            own = {key: text for key, text in given.items() if study.file.takes(key)}
            is_new = not history.commands or own != history.given or names != history.runs
            if is_new or set(runs.values()) & set(scheduler.left):
                history.commands.append(spent)
            history.runs, history.given = names, own

        def save_histories() -> None:
            spent["seconds"] = round(time.monotonic() - began_s, 1)
            for name, history in histories.items():
                results.save_history(name, settings.scale, history)

        save_histories()
        _say(f"{total} of {len(plan.runs)} runs are to do. Logs: {settings.out / RUNS / 'logs'}")
        with ExitStack() as stack:
            stack.callback(save_histories)  # so that the time until a stop counts too
            ended = stack.enter_context(closing(scheduler.run()))
            for number, (run, record) in enumerate(ended, 1):
                seconds = sum(attempt["seconds"] for attempt in record.attempts)
                ending = f"failed: {record.error}" if record.error else f"{seconds:.0f} s"
                _say(f"[{number}/{total}] {run.label} ({run.name}): {ending}")
                save_histories()
        report_studies(studies, settings)
    if scheduler.failures:
        lines = [
            f"{run.label}: {error}" + (f" Log: {log}" if log.exists() else "")
            for run, error in scheduler.failures.items()
            for log in [scheduler.log_of(run)]
        ]
        heading = f"{len(lines)} of {total} runs failed. Repeat the command to try them again."
        raise ShowonceError("\n  ".join([heading, *lines]))


def report_studies(studies: Sequence[Study], settings: StudySettings) -> None:
    """All are on disk before any goes to W&B."""
    results = Results(settings.out)
    reports = [Report(study, results) for study in studies]
    if not any(report.history.commands for report in reports):
        raise ShowonceError(f"{results.folder} has no such study at scale={settings.scale}.")
    files = [write_report(report) for report in reports]
    for report in reports:
        print(f"\n{as_plain_text(report)}\nReport: {report.folder / PAGE}", flush=True)
        for problem in report.problems:
            _say(f"warning: {report.study.name}: {problem}")
    for report, own in zip(reports, files, strict=True):
        log_report(report, own, settings.out / RUNS, _group([report.study]))
    if any(settings.out.glob(f"{RUNS}/*/wandb/offline-run-*")):
        print(
            f"To upload: wandb sync {shlex.quote(str(settings.out / RUNS))}/*/wandb/offline-run-*"
        )
