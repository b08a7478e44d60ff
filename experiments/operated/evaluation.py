"""`evaluate.py rig=…`: fixes the starts, lets the operator run the trials, and reports."""

import json
import shlex
import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...core.video_truth import CLIP_FILE
from ...policies.demonstration_review import WARNINGS_FILE
from ...policies.policy import Outcome, Refusal
from ...robot.paths import path_problem
from ...robot.rig import RigFile, read_rig
from ...trials.log import TrialLog, holds_trials, write_summary
from ...trials.operator.running import Lesson, Sitting
from ...trials.operator.starts import Place, Schedule, draw_starts, load_schedule, save_schedule
from ...trials.operator.station import Station, open_station
from ...trials.results import TrialResult, format_table
from ..artifacts import use_weights
from ..baselines.records import LEARNED
from ..evaluation_resuming import RUN_FILE, continue_run
from ..evaluation_tracking import log_evaluation
from ..run_folder import locked, new_folder, require_unused
from ..tracking import tracked_run
from ..trial_policies import checked_weights, provenance_of
from ..trial_settings import META, VIDEO
from .learning import DEMONSTRATION, Learning, already_learned
from .rigs import view_of
from .settings import OperatedSettings

_STARTS_FILE = "starts.json"
_MAY_CHANGE = ("out", "resume", "dry_run", "rig", "preview", "video")
_LESSONS = {VIDEO: ".video_lesson", META: ".sort_lesson"}  # each is slow to import
_VIEW_MARGIN = 0.1  # of the picture, around where an object's middle may be


def evaluate_on_rig(settings: OperatedSettings) -> None:
    """All that can be refused without the robot is refused before it is touched."""
    rig, out = read_rig(settings.rig), settings.folder()
    rig.require_workspace()
    weights = checked_weights(settings)
    provenance = provenance_of(settings, weights)
    provenance["simulated"] = rig.simulated
    if resumes := settings.resume and (out / RUN_FILE).is_file():
        continue_run(out, provenance, _MAY_CHANGE)
        settings = replace(settings, demo=out / DEMONSTRATION)
        lesson = _lesson(settings, rig, weights)
        schedule = load_schedule(out / _STARTS_FILE)
    else:
        _require_free(out, settings.demo)
        lesson = _lesson(settings, rig, weights)
        schedule = _draw_schedule(settings, rig, lesson)
    if problem := path_problem(rig.limits, schedule.base_T_start):
        raise ShowonceError(f"{rig.path}: the arm cannot go to its start, for {problem}.")
    lesson = replace(lesson, base_T_start=np.array(schedule.base_T_start))
    sources = already_learned(settings, rig, out)
    if settings.dry_run:
        _rehearse(settings, rig, lesson, schedule, sources)
        return
    with locked(out):
        if not resumes:
            _require_free(out, settings.demo)  # again, since another run may have taken it
            save_schedule(out / _STARTS_FILE, schedule)
            shutil.rmtree(out / DEMONSTRATION, ignore_errors=True)
            lesson.save(out / DEMONSTRATION)
        write_atomically(out / RUN_FILE, json.dumps(provenance, indent=2).encode())
        log = TrialLog(out)
        try:
            _sit(settings, rig, lesson, schedule, log, provenance, sources)
        finally:
            with suppress(OSError):  # the terminal may have hung up
                print(_closing_words(log, len(schedule.turns())), flush=True)
        if log.results:  # only now, so that W&B never runs beside the robot
            config = provenance["settings"] | {"weights_sha256": provenance["weights_sha256"]}
            with tracked_run(out, "evaluate", config) as run:
                for model, file in weights.items():
                    use_weights(run, model, file)
                log_evaluation(run, out, log.results)


def _lesson(settings: OperatedSettings, rig: RigFile, weights: Mapping[str, Path]) -> Lesson:
    """Refuses a demonstration with which no trial could move, such as a plan with doubts."""
    if not (settings.demo.exists() or settings.policy == [META]):  # which may name three photos
        raise ShowonceError(f"demo={settings.demo} does not exist. `showonce teach` records one.")
    module = _LESSONS.get(settings.policy[0], ".wrist_lesson")
    lesson: Lesson = import_module(module, __package__).make_lesson(settings, rig, weights)
    for name, policy in lesson.policies.items():
        if isinstance(policy, Refusal):
            raise ShowonceError(f"{name} will not execute demo={settings.demo}. {policy.reason}")
    return lesson


def _require_free(out: Path, demo: Path) -> None:
    """A run that never came to a trial, as when the robot did not answer, may begin anew."""
    has_worked = holds_trials(out) or (out / LEARNED).exists()
    never_began = (out / _STARTS_FILE).is_file() and not has_worked
    is_only_locked = out.is_dir() and [path.name for path in out.iterdir()] == [".lock"]
    if not (never_began or is_only_locked) or demo.resolve().is_relative_to(out.resolve()):
        require_unused(out, "Add resume=true to continue that run, or choose another.")


def _draw_schedule(settings: OperatedSettings, rig: RigFile, lesson: Lesson) -> Schedule:
    view, props = view_of(rig, lesson.camera, lesson.base_T_start), lesson.props

    def is_usable(index: int, place: Place) -> bool:
        if not view.sees(np.array([place.x_m, place.y_m]), _VIEW_MARGIN):
            return False
        return path_problem(rig.limits, props[index].way_at(place, lesson.base_T_start)) is None

    radii_m, centre_m = [p.radius_m for p in props], np.mean([p.shown_at_m for p in props], axis=0)
    count, seed, names = settings.trials, settings.seed, settings.policy
    starts = draw_starts(count, seed, names, radii_m, centre_m, settings.starts, is_usable)
    return Schedule(lesson.base_T_start.tolist(), starts)


def _rehearse(
    settings: OperatedSettings,
    rig: RigFile,
    lesson: Lesson,
    schedule: Schedule,
    sources: Mapping[str, Path],
) -> None:
    """A baseline that has yet to practise shows the first run of that, in place of a trial."""

    def connect() -> AbstractContextManager[Station]:
        return open_station(rig, lesson.camera, settings.preview, None, dry_run=True)

    with TemporaryDirectory() as scratch:
        if settings.learners:
            lesson.save(Path(scratch, DEMONSTRATION))
        whole = Learning(settings, rig, lesson, Path(scratch), connect).completed(sources)
    if whole is not None and whole.policies:
        with connect() as station:
            if station.arm():
                Sitting(station, whole, schedule).rehearse()


def _sit(
    settings: OperatedSettings,
    rig: RigFile,
    lesson: Lesson,
    schedule: Schedule,
    log: TrialLog,
    provenance: dict[str, Any],
    sources: Mapping[str, Path],
) -> None:
    out, warned = log.out, log.out / DEMONSTRATION / WARNINGS_FILE
    warnings = warned.read_text().splitlines() if warned.exists() else []

    def summarise() -> None:
        write_summary(out, log.results, {DEMONSTRATION: warnings}, provenance)

    summarise()  # with the trial that a dead process left
    if len(log.results) >= len(schedule.turns()):
        return
    commands = new_folder(out / "sittings", "sitting") / "commands.jsonl"
    commands.parent.mkdir(parents=True)
    shutil.copyfile(rig.path, commands.with_name("rig.yaml"))

    def connect() -> AbstractContextManager[Station]:
        return open_station(rig, lesson.camera, settings.preview, commands)

    if (whole := Learning(settings, rig, lesson, out, connect).completed(sources)) is None:
        return
    blank = TrialResult(
        *("", str(settings.task), 0, DEMONSTRATION),
        success=False,
        outcome=str(Outcome.FAULT),
        reason="the process died during the trial",
        duration_s=0.0,
        error_mm=None,
        error_deg=None,
        clip=lesson.plan and f"{DEMONSTRATION}/{CLIP_FILE}",
        plan=lesson.plan,
        simulated=rig.simulated,
        aborted=True,
        commands=commands.relative_to(out).as_posix(),
    )
    with connect() as station:
        for text in filter(None, [lesson.plan, *(f"Warning. {text}" for text in warnings)]):
            station.console.say(text)
        if station.arm():
            sitting = Sitting(station, whole, schedule, settings.criterion, settings.blind)
            sitting.run(log, blank, settings.video, summarise)


def _closing_words(log: TrialLog, count: int) -> str:
    lines = [format_table(log.results)] if log.results else []
    if (left := count - len(log.results)) > 0:
        again = shlex.join([f"out={log.out}", "resume=true"])
        lines.append(f"{left} of {count} trials are left. Give the same command, with {again}")
    return "\n".join([*lines, f"Report: {(log.out / 'report.html').resolve()}"])
