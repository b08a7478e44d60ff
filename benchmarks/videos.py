"""Plans unseen simulated videos from their pixels, and scores actions and table positions.

showonce generate kind=videos renderer=mujoco features=none count=40 seed=1234 out=DIR
python benchmarks/videos.py data=DIR [out=DIR] [workers=2]
python benchmarks/videos.py trials=DIR

The same command continues an interrupted run, unless the code has changed. `trials` scores the
plans that a run of evaluate.py with policy=video has left, without planning again. The peer is the
paper's result on its own videos, so it cannot be run here. Exits with 1 if a target is missed.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from tqdm import tqdm

from showonce.commands.main import run
from showonce.configs.loader import check_range, load_settings
from showonce.core.actions import ACTIONS
from showonce.core.errors import ShowonceError
from showonce.core.files import write_atomically
from showonce.core.labelled_videos import KIND
from showonce.core.provenance import code_version, file_sha256
from showonce.core.shards import read_manifest
from showonce.core.video_truth import CLIP_FILE, PLAN_FILE, TRUTH_FILE, VideoTruth, decode_truth
from showonce.core.weights_files import shipped_weights, weights_file
from showonce.datamodules.samples import read_samples
from showonce.policies.video.describing import decode_plan, encode_plan
from showonce.policies.video.plan import Plan
from showonce.policies.video.settings import PlanSettings
from showonce.policies.video.watching import plan_video
from showonce.robot.rig import FixedCamera, Rig
from showonce.trials.plan_judge import plan_mistake

NEAR_M = 0.02
TARGET, PAPER_FRAMES, PAPER_POSITIONS = 0.95, 0.89, 0.82


@dataclass
class Settings:
    data: Path | None = None  # a generated data set that the weights have not seen
    trials: Path | None = None  # or the out folder of evaluate.py policy=video
    out: Path = Path("runs/videos")  # for each clip's plan and truth
    workers: int = 2  # processes, of one thread each
    weights: Path | None = None  # of the action model; default: the shipped ones
    plan: PlanSettings = field(default_factory=PlanSettings)

    def __post_init__(self) -> None:
        check_range("workers", self.workers, 1, 256)


@dataclass(frozen=True)
class ClipScore:
    frames: int
    right_frames: int
    errors_m: list[float]  # of each true pick and place; infinite where it was missed
    mistake: str | None
    has_doubts: bool


def right_frames(plan: Plan, truth: VideoTruth) -> int:
    labels = np.full(len(truth.actions), -1)
    for span in plan.timeline:
        start, end = (round(time_s * truth.rate_hz) for time_s in (span.start_s, span.end_s))
        labels[start:end] = ACTIONS.index(span.action)
    return int((labels == truth.actions).sum())


def position_errors_m(plan: Plan, truth: VideoTruth) -> list[float]:
    """In 3D. Moves are paired by their overlap in time. A carry that the clip cuts is left out."""
    last_s = (len(truth.actions) - 1) / truth.rate_hz
    whole = [move for move in truth.moves if move.grasp_s > 0 and move.release_s <= last_s]
    shared_s = np.zeros((len(whole), len(plan.moves)))
    for row, column in np.ndindex(shared_s.shape):
        pair = whole[row], plan.moves[column]
        shared_s[row, column] = min(m.release_s for m in pair) - max(m.grasp_s for m in pair)
    errors_m = np.full((len(whole), 2), np.inf)
    for row, column in zip(*linear_sum_assignment(-shared_s.clip(0)), strict=True):
        true, move = whole[row], plan.moves[column]
        found_m = move.before.position_m, move.after.position_m
        if shared_s[row, column] > 0 and None not in found_m:
            offsets_m = np.subtract(found_m, (true.before_m, true.after_m))
            errors_m[row] = np.linalg.norm(offsets_m, axis=1)
    return errors_m.ravel().tolist()


def score_clip(plan: Plan, truth: VideoTruth) -> ClipScore:
    """The right answer to a clip that is cut in mid-carry, or shows no move, is a doubt."""
    if truth.cut or not truth.moves:
        mistake = None if plan.doubts else "it should have doubts"
    else:
        mistake = plan_mistake(plan, truth) or next(iter(plan.doubts), None)
    frames, errors_m = len(truth.actions), position_errors_m(plan, truth)
    return ClipScore(frames, right_frames(plan, truth), errors_m, mistake, bool(plan.doubts))


def _plan(settings: Settings, folder: Path, clip: bytes) -> None:
    """Only the clip and the camera's calibration reach the planner."""
    truth = decode_truth((folder / TRUTH_FILE).read_bytes())
    rig = Rig(FixedCamera(truth.K, truth.width_px, truth.height_px, truth.base_T_camera), 0.0)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, CLIP_FILE)).write_bytes(clip)
        plan = plan_video(path, rig, settings=settings.plan, weights=settings.weights)
    write_atomically(folder / PLAN_FILE, encode_plan(plan))


def _filmed(settings: Settings) -> Iterator[tuple[Path, bytes]]:
    """Each clip, and the folder in which its truth now lies."""
    for shard in read_manifest(settings.data, KIND).shards:
        for number, sample in enumerate(read_samples(settings.data, shard)):
            if CLIP_FILE in sample:
                folder = settings.out / f"{Path(shard.name).stem}-{number:03}"
                folder.mkdir(exist_ok=True)
                write_atomically(folder / TRUTH_FILE, sample[TRUTH_FILE])
                yield folder, sample[CLIP_FILE]


def _claim_out(settings: Settings) -> None:
    """Plans of other code, clips, weights or settings must not be counted with these."""
    own = settings.weights
    weights = shipped_weights("actions") if own is None else weights_file(own, "actions")
    recipe = {
        "code_version": code_version(),
        "data": read_manifest(settings.data, KIND).settings,
        "weights": file_sha256(weights),
        "plan": asdict(settings.plan),
    }
    path = settings.out / "recipe.json"
    if path.exists() and json.loads(path.read_bytes()) != recipe:
        raise ShowonceError(
            f"{settings.out} is from other code, data, weights or settings. Give a new out=."
        )
    settings.out.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(recipe).encode())


def _planned(settings: Settings) -> list[Path]:
    _claim_out(settings)
    clips = dict(_filmed(settings))
    waiting = [folder for folder in clips if not (folder / PLAN_FILE).exists()]
    os.environ.update(OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")  # for the workers
    pool = ProcessPoolExecutor(settings.workers, multiprocessing.get_context("spawn"))
    try:
        jobs = [pool.submit(_plan, settings, folder, clips[folder]) for folder in waiting]
        for job in tqdm(jobs, unit="clip", disable=None):
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return list(clips)


def _folders(settings: Settings) -> list[Path]:
    if (settings.data is None) == (settings.trials is None):
        raise ShowonceError("Give either data=DIR or trials=DIR (see --help).")
    if settings.data is not None:
        folders = _planned(settings)
    else:
        folders = sorted(path.parent for path in settings.trials.glob(f"*/*/{PLAN_FILE}"))
    if not folders:
        raise ShowonceError(f"{settings.data or settings.trials} holds no videos to score.")
    return folders


def report(scores: dict[str, ClipScore]) -> bool:
    """Whether both targets are met."""
    for name, score in scores.items():
        far_mm = [f"{1000 * error:.0f}" for error in score.errors_m if error > NEAR_M]
        notes = [score.mistake, f"off by {', '.join(far_mm)} mm" if far_mm else None]
        if any(notes):
            print(f"{name}: {'; '.join(filter(None, notes))}")
    each = list(scores.values())
    frames, errors_m = sum(s.frames for s in each), np.concatenate([s.errors_m for s in each])
    wrong = [score for score in each if score.mistake]
    print(f"{len(each)} simulated videos: {len(each) - len(wrong)} right plans, ", end="")
    print(f"{sum(not score.has_doubts for score in wrong)} wrong without doubts")
    if len(found_m := errors_m[np.isfinite(errors_m)]):
        print(f"{len(found_m)} positions found, a median {1000 * np.median(found_m):.1f} mm off")
    rows = (
        ("Frame accuracy", sum(s.right_frames for s in each), frames, PAPER_FRAMES),
        ("Positions within 2 cm", int((errors_m <= NEAR_M).sum()), len(errors_m), PAPER_POSITIONS),
    )
    met = []
    for name, good, total, paper in rows:
        met.append((share := good / max(total, 1)) >= TARGET)
        print(
            f"{name}: {share:.1%} ({good}/{total}); target of {TARGET:.0%} "
            f"{'met' if met[-1] else 'missed'}; the paper, on its own real videos: {paper:.0%}"
        )
    return all(met)


def main(argv: Sequence[str]) -> None:
    scores = {
        folder.name: score_clip(
            decode_plan((folder / PLAN_FILE).read_bytes()),
            decode_truth((folder / TRUTH_FILE).read_bytes()),
        )
        for folder in _folders(load_settings(Settings, argv))
    }
    if not report(scores):
        raise SystemExit(1)


if __name__ == "__main__":
    sys.exit(run(main))
