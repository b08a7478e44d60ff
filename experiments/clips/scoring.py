"""Plans and scores one clip. Only its pixels and the camera's calibration reach the planner."""

import math
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.files import write_atomically
from ...core.video import read_frames_at
from ...core.video_truth import CLIP_FILE, PLAN_FILE, TRUTH_FILE, VideoTruth, decode_truth
from ...datamodules.samples import Place, read_sample
from ...perception.detector import Detector
from ...perception.features.extractors import TrackFeatures, feature_extractor
from ...perception.video.observing import watch
from ...policies.video.describing import encode_plan
from ...policies.video.grounding import ground
from ...policies.video.plan import Plan
from ...policies.video.watching import plan_of, planning_predictor
from ...robot.rig import FixedCamera, Rig
from ...trials.counts import shares, summed
from ...trials.detection_scores import FrameScore, score_detections
from ...trials.plan_scores import score_plan
from ..threads import use_one_thread
from .measuring import Measured, load_measured
from .settings import ClipSettings

FORMAT_VERSION = 1
CLIPS = "clips"  # within a run, a folder for each

_extractor = lru_cache(maxsize=1)(feature_extractor)


@dataclass(frozen=True)
class ClipJob:
    name: str
    place: Place
    settings: ClipSettings
    weights: Path


def score_clip(job: ClipJob) -> dict[str, Any]:
    """Writes the clip's folder, and returns its line of clips.jsonl."""
    use_one_thread(job.settings)
    sample, folder = read_sample(job.place), job.settings.out / CLIPS / job.name
    truth = decode_truth(sample[TRUTH_FILE])
    rig = Rig(FixedCamera(truth.K, truth.width_px, truth.height_px, truth.base_T_camera), 0.0)
    with TemporaryDirectory(prefix="showonce-") as scratch:
        (clip := Path(scratch, CLIP_FILE)).write_bytes(sample[CLIP_FILE])
        plan, measured = _plan(job, clip, rig)
        frames = _score_frames(job, clip, truth)
    folder.mkdir(parents=True, exist_ok=True)
    measured.save(folder)
    write_atomically(folder / PLAN_FILE, encode_plan(plan))
    score = score_plan(plan, truth)
    counts = score.counts | summed(frame.counts for frame in frames)
    return {
        "clip": job.name,
        "right_plan": score.mistake is None,
        "mistake": score.mistake,
        "counts": counts,
        "shares": shares(counts),
        "edit": score.actions.edit,
        "f1_50": score.actions.f1_50,
        "errors_mm": [round(1000 * e, 1) if math.isfinite(e) else None for e in score.errors_m],
        "false_objects": float(np.mean([f.false_objects for f in frames])) if frames else None,
        "format_version": FORMAT_VERSION,
    }


def _plan(job: ClipJob, clip: Path, rig: Rig) -> tuple[Plan, Measured]:
    """Without `reuse`, it is the plan of `plan_video`."""
    settings, predictor = job.settings, planning_predictor(job.weights)
    earlier = load_measured(settings.reuse / CLIPS / job.name) if settings.reuse else None
    if earlier is None:
        watched, tracks = watch(clip, Detector(settings.plan.detector, settings.plan.prompts))
        features = {TrackFeatures.kind: tracks}
    else:
        watched, features = earlier.watched, dict(earlier.features)
    if (kind := predictor.feature_kind) not in features:
        features[kind] = _extractor(kind)(clip)
    labels = predictor(features[kind], settings.plan.steps).argmax(1)
    plan = plan_of(watched, labels, predictor.classes, calibrated=True)
    grounded = earlier.grounded if earlier else ground(replace(plan, doubts=()), clip, rig)
    measured = Measured(watched, features, grounded)
    return measured.placed(plan), measured


def _score_frames(job: ClipJob, clip: Path, truth: VideoTruth) -> list[FrameScore]:
    """The clip's name chooses the frames, so every detector meets the same ones."""
    plan, detection = job.settings.plan, job.settings.detection
    if not detection.frames:
        return []
    detector = Detector(plan.detector, detection.prompts or plan.prompts)
    rng = np.random.default_rng(zlib.crc32(job.name.encode()))
    frames = rng.permutation(len(truth.actions))[: detection.frames].tolist()
    images = read_frames_at(clip, [frame / truth.rate_hz for frame in frames])
    return [
        score_detections(detector(image), truth, frame, detector.prompts, detection.synonym_pairs())
        for frame, image in zip(frames, images, strict=True)
    ]
