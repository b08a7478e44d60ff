"""An evaluation: demonstrations, any learning, trials of each policy on each task, the report."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from ..configs.launching import LAUNCHING_KEYS
from ..core.files import write_atomically
from ..policies.demonstration import Demonstration
from ..trials.footage import write_gif
from ..trials.log import TrialLog, write_summary
from ..trials.results import TrialResult
from .artifacts import use_weights
from .baselines.records import LEARNED
from .evaluation_demonstrations import Source, demonstrations_by_task, save_source
from .evaluation_learning import learning_needs, plan_learning, run_learning
from .evaluation_lessons import Job
from .evaluation_resuming import RUN_FILE, continue_run
from .evaluation_settings import EvaluateSettings, suits
from .evaluation_tracking import log_evaluation
from .evaluation_trials import run_trials, trial_needs
from .launching.jobs import check_launcher
from .launching.spool import Spool
from .run_folder import locked, require_unused
from .termination import Termination
from .tracking import tracked_run
from .trial_policies import checked_weights, provenance_of

_MAY_CHANGE = ("out", "resume", "workers", "gif", *LAUNCHING_KEYS)


@dataclass
class Evaluation:
    out: Path
    results: list[TrialResult]
    warnings: dict[str, list[str]]  # by demonstration

    @property
    def report(self) -> Path:
        return self.out / "report.html"


def _folder(task: str, index: int, count: int) -> str:
    return f"demonstrations/{task}" + (f"-{index}" if count > 1 else "")


def _wrist_demonstrations(by_task: Mapping[str, Sequence[Source]]) -> dict[str, Demonstration]:
    return {
        _folder(task, index, len(shown)): source
        for task, shown in by_task.items()
        for index, source in enumerate(shown)
        if isinstance(source, Demonstration)
    }


def _plan(
    settings: EvaluateSettings,
    demonstrations: Mapping[str, Sequence[Source]],
    weights: Mapping[str, Path],
    evaluation: Evaluation,
) -> list[Job]:
    """Saves the demonstrations, and deals those trials that are still to run out among them."""
    out, jobs = evaluation.out, list[Job]()
    in_use = Spool(out).is_open  # by Slurm tasks, which were submitted once all were saved
    done = {(result.policy, result.task, result.trial) for result in evaluation.results}
    for task, shown in demonstrations.items():
        policies = [policy for policy in settings.policy if suits(policy, task)]
        for index, source in enumerate(shown):
            folder = _folder(task, index, len(shown))
            is_used = folder in evaluation.warnings or (out / LEARNED / Path(folder).name).exists()
            if not (in_use or is_used):  # nothing has shown it to be whole
                shutil.rmtree(out / folder, ignore_errors=True)
                save_source(source, out / folder)
            left = [
                Job(policy, task, trial, folder, out, settings, weights)
                for trial in range(index, settings.trials, len(shown))
                for policy in policies
                if (policy, task, trial) not in done
            ]
            jobs += [replace(job, reviews=job is left[0]) for job in left]
    return jobs


def _run_trials(
    jobs: Sequence[Job], settings: EvaluateSettings, log: TrialLog, evaluation: Evaluation
) -> None:
    with closing(run_trials(jobs, settings, evaluation.out)) as finished:
        for result, warnings in tqdm(finished, total=len(jobs), unit="trial", disable=None):
            log.add(result)
            evaluation.warnings.setdefault(result.demonstration, []).extend(warnings)
            for warning in warnings:
                tqdm.write(f"Warning, {result.demonstration}: {warning}", sys.stderr)


def _put_in_order(
    log: TrialLog,
    evaluation: Evaluation,
    settings: EvaluateSettings,
    demonstrations: Mapping[str, Sequence[Source]],
) -> None:
    """That of the plan, so that no file depends on which trial happened to end first."""
    tasks = list(demonstrations)

    def place(result: TrialResult) -> tuple[int, ...]:
        shown = result.trial % len(demonstrations[result.task])
        return tasks.index(result.task), shown, result.trial, settings.policy.index(result.policy)

    log.sort(place)
    warnings = evaluation.warnings
    evaluation.warnings = {r.demonstration: warnings.get(r.demonstration, []) for r in log.results}


def evaluate(settings: EvaluateSettings) -> Evaluation:
    """Runs and records every trial. If it is interrupted, the report covers those that ended."""
    out = settings.folder()
    resumes = settings.resume and (out / RUN_FILE).is_file()
    if not resumes:
        require_unused(out)
    check_launcher(settings, trial_needs(settings), out)
    if settings.learners and not settings.learned:
        check_launcher(settings, learning_needs(settings), out)
    weights = checked_weights(settings)
    demonstrations = demonstrations_by_task(settings)
    to_learn = plan_learning(settings, _wrist_demonstrations(demonstrations), out)
    provenance = provenance_of(settings, weights)
    config = provenance["settings"] | {"weights_sha256": provenance["weights_sha256"]}
    if not resumes:
        require_unused(out)  # again, since another run may have taken it meanwhile
    with locked(out):
        if resumes:
            continue_run(out, provenance, _MAY_CHANGE)
        log = TrialLog(out)
        warnings = {result.demonstration: list[str]() for result in log.results}
        evaluation = Evaluation(out, log.results, warnings)
        write_atomically(out / RUN_FILE, json.dumps(provenance, indent=2).encode())
        jobs = _plan(settings, demonstrations, weights, evaluation)
        with tracked_run(out, "evaluate", config) as run:
            for model, file in weights.items():
                use_weights(run, model, file)
            try:
                with Termination().handled():
                    run_learning(to_learn, settings, out)
                    _run_trials(jobs, settings, log, evaluation)
            finally:
                _put_in_order(log, evaluation, settings, demonstrations)
                write_summary(out, log.results, evaluation.warnings, provenance)
            log_evaluation(run, out, evaluation.results)
    if settings.gif:
        first = [r for r in evaluation.results if (r.policy, r.trial) == (settings.policy[0], 0)]
        write_gif(out / "demo.gif", [out / result.video for result in first if result.video])
    return evaluation
