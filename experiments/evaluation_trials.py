"""Runs the trials of an evaluation: in this process, in several, or on a cluster."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..configs.launching import Needs
from ..core.images import write_image
from ..trials.footage import write_video
from ..trials.results import TrialResult
from ..trials.simulated import Episode
from .baselines.records import costs_of
from .evaluation_lessons import Job, Lesson, lesson_for
from .evaluation_settings import EvaluateSettings
from .launching.jobs import run_jobs
from .threads import DETECTOR_MEMORY_GB, use_one_thread, workers_that_share_a_gpu
from .trial_settings import VIDEO

_MEMORY_GB = 2
_TRIALS_PER_TASK = 20

_lessons: dict[Path, Lesson] = {}  # by folder; only that of this process's last job


def trial_needs(settings: EvaluateSettings) -> Needs:
    if VIDEO not in settings.policy:
        return Needs(_MEMORY_GB, workers=settings.workers, batch=_TRIALS_PER_TASK)
    workers = workers_that_share_a_gpu(settings, DETECTOR_MEMORY_GB)
    return Needs(DETECTOR_MEMORY_GB, workers=workers, batch=_TRIALS_PER_TASK)


def run_trials(
    jobs: Sequence[Job], settings: EvaluateSettings, out: Path
) -> Generator[tuple[TrialResult, list[str]]]:
    """Each job's result and its warnings about the demonstration, as they end."""
    _lessons.clear()
    named = {_name(job): job for job in jobs}
    with closing(run_jobs(_run, named, settings, trial_needs(settings), out)) as results:
        for _, result in results:
            yield TrialResult(**result["trial"]), result["warnings"]


def _name(job: Job) -> str:
    return f"{job.policy}-{job.task}-{job.trial:03}"


def _run(job: Job) -> dict[str, Any]:
    use_one_thread(job.settings)
    folder = job.out / job.demonstration
    if folder not in _lessons:
        _lessons.clear()
        _lessons[folder] = lesson_for(job)
    lesson = _lessons[folder]
    warnings = lesson.review() if job.reviews else []
    rng = lesson.origin.trial_rng(job.settings.seed, job.trial)  # the same for every policy
    result = _record(job, lesson, lesson.attempt(job.policy, rng))
    return {"trial": asdict(result), "warnings": warnings}


def _record(job: Job, lesson: Lesson, episode: Episode) -> TrialResult:
    """Writes the trial's video and picture."""
    stem, video, picture = f"trials/{_name(job)}", None, None
    (job.out / "trials").mkdir(exist_ok=True)
    if episode.frames:
        write_video(job.out / (video := f"{stem}.mp4"), episode.frames)
    if episode.evidence:
        panels = [lesson.picture(episode.ending.stage), *episode.evidence]
        write_image(job.out / (picture := f"{stem}.jpg"), np.hstack(panels))
    errors = episode.final_errors.values()
    return TrialResult(
        policy=job.policy,
        task=job.task,
        trial=job.trial,
        demonstration=job.demonstration,
        success=episode.failure is None,
        outcome=str(episode.ending.outcome),
        reason=episode.failure or "",
        duration_s=episode.duration_s,
        error_mm=max((mm for mm, _ in errors), default=None),
        error_deg=max((degrees for _, degrees in errors), default=None),
        curve=episode.curve,
        video=video,
        picture=picture,
        cause=episode.cause,
        clip=lesson.clip,
        plan=lesson.plan_text,
        align_s=episode.align_s,
        limited_s=episode.limited_s,
        true_masks=episode.true_masks,
        counts=episode.counts,
        **asdict(costs_of(job.out, job.demonstration, job.policy)),
    )
