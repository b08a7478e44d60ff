"""A lesson: what is slow to build from one demonstration, and shared by its trials."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from numpy.random import Generator

from ..core.arrays import Image
from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.video import probe_clip, read_frames_at
from ..core.video_truth import CLIP_FILE, PLAN_FILE, TRUTH_FILE, decode_truth
from ..policies.demonstration_files import load_demonstration
from ..policies.demonstration_review import review_demonstration
from ..policies.meta.placer import Placer
from ..policies.meta.sorting import SortPolicy
from ..policies.policy import Policy, Refusal
from ..policies.video.assembly import video_policy
from ..policies.video.describing import describe_plan, encode_plan
from ..policies.video.watching import plan_video
from ..robot.rig import load_rig
from ..sim.manipulator import GRIPPER
from ..sim.settings import REARRANGE, SORT
from ..sim.setup import Origin, build_setup
from ..sim.sorting.sort import GOAL
from ..sim.world import WIDTH_PX
from ..trials.causes import cause_of_failure, cause_of_missorting
from ..trials.counts import count
from ..trials.footage import panel
from ..trials.grasps import GraspWitness
from ..trials.origins import RIG_FILE, read_origin
from ..trials.plan_scores import score_plan
from ..trials.rearranging import Staging
from ..trials.simulated import Episode, run_episode, trial_world
from ..trials.sorting import SortStaging, read_recorded_keyframes
from .baselines.learning import learned_policy
from .evaluation_settings import EvaluateSettings, suits
from .trial_policies import wrist_policies
from .true_mask_lesson import TrueMaskLesson


@dataclass(frozen=True)
class Job:
    """One trial. It holds all that decides the result, so it does not matter who runs it."""

    policy: str
    task: str
    trial: int
    demonstration: str  # a folder within `out`
    out: Path
    settings: EvaluateSettings
    weights: Mapping[str, Path]  # by model
    reviews: bool = False  # whether this trial also writes what was made of the demonstration


class Lesson(Protocol):
    origin: Origin
    clip: str | None  # the person's video within `out`, if the demonstration is one
    plan_text: str | None

    def review(self) -> list[str]:
        """Writes what was made of the demonstration into its folder, and returns any warnings."""

    def attempt(self, policy: str, rng: Generator) -> Episode: ...

    def picture(self, stage: int) -> Image:
        """The demonstration, to go beside the evidence of a failure."""


class WristLesson:
    clip: str | None = None
    plan_text: str | None = None

    def __init__(self, job: Job) -> None:
        self._folder, self._settings = job.out / job.demonstration, job.settings
        self._shown = load_demonstration(self._folder)
        self.origin = Origin(**self._shown.origin)
        self._setup = build_setup(self.origin, job.settings.sim)
        # A demonstration in which no object is found is a result, and its trials count.
        self._policies, self._masks = wrist_policies(self._shown, job.settings, job.weights)
        for name in job.settings.learners:
            if suits(name, job.task):
                self._policies[name] = learned_policy(
                    name, self._shown, job.settings, job.out, job.demonstration
                )

    def review(self) -> list[str]:
        return review_demonstration(self._shown, self._masks, self._folder) if self._masks else []

    def attempt(self, policy: str, rng: Generator) -> Episode:
        settings = self._settings
        with closing(trial_world(self._setup, rng, settings.distractors)) as world:
            return run_episode(world, self._policies[policy], rng, settings.limits, settings.video)

    def picture(self, stage: int) -> Image:
        image = self._shown.stages[stage].image
        mask = self._masks[stage] if self._masks else None
        return panel(image, mask, "the demonstration", WIDTH_PX)


class VideoLesson:
    """Films the person unless the folder has the clip. The policy gets that and the rig file."""

    def __init__(self, job: Job) -> None:
        self._folder, self._settings = folder, settings = job.out / job.demonstration, job.settings
        self.origin = read_origin(folder)
        self._staging = Staging(self.origin, settings.sim, settings.distractors)
        if not (folder / TRUTH_FILE).exists():
            self._staging.record(folder)
        self._clip, rig = folder / CLIP_FILE, load_rig(folder / RIG_FILE)
        plan = plan_video(self._clip, rig, settings=settings.plan, weights=job.weights["actions"])
        self._plan = plan
        self._policy = video_policy(
            plan, self._clip, rig, GRIPPER, settings.limits, settings.timeout_s
        )
        self.clip: str | None = f"{job.demonstration}/{CLIP_FILE}"
        self.plan_text: str | None = describe_plan(plan)

    def review(self) -> list[str]:
        write_atomically(self._folder / PLAN_FILE, encode_plan(self._plan))
        return []

    def attempt(self, policy: str, rng: Generator) -> Episode:
        settings, truth = self._settings, decode_truth((self._folder / TRUTH_FILE).read_bytes())
        with closing(self._staging.trial_world(rng)) as world:
            start, grasps = world.snapshot(), GraspWitness(world)
            episode = run_episode(
                world, self._policy, rng, settings.limits, settings.video, [grasps]
            )
            cause = cause_of_failure(episode, self._plan, truth, start, world.snapshot())
        score = score_plan(self._plan, truth)
        successes = count([] if score.mistake else [episode.failure is None])
        counts = score.counts | grasps.counts() | {"successes_with_right_plan": successes}
        return replace(episode, cause=cause, counts=counts)

    def picture(self, stage: int) -> Image:
        (last,) = read_frames_at(self._clip, [probe_clip(self._clip).duration_s])
        return panel(last, None, "the end of the demonstration", WIDTH_PX)


class KeyframeLesson:
    """Renders the keyframes unless the folder has them. The policy gets those and the rig file."""

    clip: str | None = None
    plan_text: str | None = None

    def __init__(self, job: Job) -> None:
        folder, settings = job.out / job.demonstration, job.settings
        self.origin, self._settings = read_origin(folder), settings
        self._staging = SortStaging(self.origin, settings.sim, settings.distractors)
        if not all((folder / name).exists() for name in SortStaging.FILES):
            self._staging.record(folder)
        self._keyframes, rig = read_recorded_keyframes(folder), load_rig(folder / RIG_FILE)
        self._policy: Policy
        try:
            place = Placer(self._keyframes, job.weights["meta"])
        except ShowonceError as error:  # keyframes that show no move: their trials count
            self._policy = Refusal(str(error))
        else:
            self._policy = SortPolicy(
                place, rig, GRIPPER, settings.limits, settings.sort, settings.timeout_s
            )

    def review(self) -> list[str]:
        return []

    def attempt(self, policy: str, rng: Generator) -> Episode:
        settings = self._settings
        with closing(self._staging.trial_world(rng)) as world:
            base_T_goal = world.physics.pose(GOAL)
            episode = run_episode(world, self._policy, rng, settings.limits, settings.video)
            if settings.video and not episode.evidence:  # so that the report shows the keyframe
                episode.evidence = [panel(world.close_up_image(0, 1), None, "the end", WIDTH_PX)]
        goal = self._policy.goal if isinstance(self._policy, SortPolicy) else None
        pixel = None if goal is None else goal.pixel
        chose_the_bin = pixel is not None and self._staging.shows_the_goal(pixel, base_T_goal)
        return replace(episode, cause=cause_of_missorting(episode, chose_the_bin))

    def picture(self, stage: int) -> Image:
        return panel(self._keyframes[-1], None, "the end of the demonstration", WIDTH_PX)


def lesson_for(job: Job) -> Lesson:
    if noise := job.settings.sim.true_masks:
        return TrueMaskLesson(job.out / job.demonstration, job.settings, job.weights, noise)
    lessons: dict[str, Callable[[Job], Lesson]] = {REARRANGE: VideoLesson, SORT: KeyframeLesson}
    return lessons.get(job.task, WristLesson)(job)
