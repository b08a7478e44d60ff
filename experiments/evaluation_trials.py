"""Runs the trials of an evaluation, in this process or in several."""

import multiprocessing
import os
import signal
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from ..core.errors import NoObjectError, ShowonceError
from ..core.images import write_image
from ..perception.segmenter import Segmenter
from ..policies.catalogue import POLICIES, Ingredients
from ..policies.demonstration_files import load_demonstration
from ..policies.demonstration_review import review_demonstration
from ..policies.imitation import Imitation
from ..policies.policy import Policy, Refusal
from ..sim.setup import Origin, build_setup
from ..sim.world import WIDTH_PX
from ..trials.footage import panel, write_video
from ..trials.results import TrialResult
from ..trials.simulated import Episode, run_episode, trial_world
from .evaluation_settings import EvaluateSettings


@dataclass(frozen=True)
class Job:
    """One trial. It holds all that decides the result, so it does not matter who runs it."""

    policy: str
    trial: int
    demonstration: str  # a folder within `out`
    reviews: bool  # whether this trial also writes the demonstration's mask and warnings
    out: Path
    settings: EvaluateSettings
    weights: Mapping[str, Path]  # by model


class _Lesson:
    """What is slow to build, and shared by the trials of one demonstration."""

    def __init__(self, job: Job) -> None:
        self.demonstration = load_demonstration(job.out / job.demonstration)
        self.origin = Origin(**self.demonstration.origin)
        self.setup = build_setup(self.origin, job.settings.sim)
        stages = self.demonstration.stages
        self.masks = [np.zeros(stage.image.shape[:2], bool) for stage in stages]
        try:
            finders, weights, matcher = [], job.weights["segmenter"], job.weights["matcher"]
            for index, stage in enumerate(stages):
                finders.append(Segmenter(stage.image, stage.point_px, weights, matcher=matcher))
                self.masks[index] = finders[index].reference_mask
            self.policies = {name: self._policy(name, finders, job) for name in job.settings.policy}
        except NoObjectError as error:  # that is a result, and its trials count
            self.policies = dict.fromkeys(job.settings.policy, Refusal(str(error)))

    def _policy(self, name: str, finders: Sequence[Segmenter], job: Job) -> Policy:
        recipe, settings, shown = POLICIES[name], job.settings, self.demonstration
        try:
            aligners = [
                recipe.make_aligner(Ingredients(stage, shown.K, find, job.weights, settings.dome))
                for stage, find in zip(shown.stages, finders, strict=True)
            ]
        except ShowonceError as error:  # this policy cannot align with such a picture
            return Refusal(str(error))
        return Imitation(shown, aligners, settings.replay or recipe.replay, settings.timeout_s)


_lessons: dict[Path, _Lesson] = {}  # by folder; only that of this process's last job


def _run(job: Job) -> tuple[TrialResult, list[str]]:
    folder = job.out / job.demonstration
    if folder not in _lessons:
        _lessons.clear()
        _lessons[folder] = _Lesson(job)
    lesson, settings, warnings = _lessons[folder], job.settings, []
    if job.reviews:
        warnings = review_demonstration(lesson.demonstration, lesson.masks, folder)
    rng = lesson.origin.trial_rng(settings.seed, job.trial)  # the same for every policy
    with closing(trial_world(lesson.setup, rng, settings.distractors)) as world:
        policy = lesson.policies[job.policy]
        episode = run_episode(world, policy, rng, settings.limits, settings.video)
    return _record(job, lesson, episode), warnings


def _record(job: Job, lesson: _Lesson, episode: Episode) -> TrialResult:
    """Writes the trial's video and picture."""
    stem, video, picture = f"trials/{job.policy}-{lesson.origin.task}-{job.trial:03}", None, None
    (job.out / "trials").mkdir(exist_ok=True)
    if episode.frames:
        write_video(job.out / (video := f"{stem}.mp4"), episode.frames)
    if episode.evidence:
        stage = episode.ending.stage
        image, mask = lesson.demonstration.stages[stage].image, lesson.masks[stage]
        panels = [panel(image, mask, "the demonstration", WIDTH_PX), *episode.evidence]
        write_image(job.out / (picture := f"{stem}.jpg"), np.hstack(panels))
    errors = episode.final_errors.values()
    return TrialResult(
        policy=job.policy,
        task=lesson.origin.task,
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
    )


def _use_one_thread() -> None:
    """Sums are then added in one order, whatever the number of cores."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    os.environ["LP_NUM_THREADS"] = "1"  # Mesa's software renderer
    _use_one_thread()


def run_jobs(jobs: Sequence[Job], workers: int) -> Generator[tuple[TrialResult, list[str]]]:
    """Each job's result and its warnings about the demonstration, in order."""
    if workers == 1:
        _use_one_thread()
        _lessons.clear()
        yield from map(_run, jobs)
        return
    # Not forked, because neither an OpenGL context nor torch's threads survive a fork.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from pool.map(_run, jobs)
    finally:
        pool.shutdown(cancel_futures=True)
