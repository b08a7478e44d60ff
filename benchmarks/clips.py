"""How many real clips get the right plan, with the shipped weights and no settings.

    python benchmarks/clips.py clips=DIR [variants=original,reversed,shaky,cut,still]

DIR holds moves.json: per clip its `file` and its `moves`, each with a `pick_box` and a `place_box`
as fractions of the frame. A plan is right if it has no doubts, has those moves in that order, and
each pixel lies in its box grown by 0.03. The variants are made from the same clips: mirrored and
played backwards; shaken as in a hand; cut in the middle of the last carry, and frozen at the first
frame. For the last two the right answer is a doubt.
"""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from omegaconf import MISSING
from scipy.ndimage import gaussian_filter1d

from showonce import plan_video
from showonce.commands.main import run
from showonce.configs.loader import check_choice, load_settings
from showonce.core.arrays import Array, Image
from showonce.core.video import read_frames, write_video
from showonce.policies.video.plan import Plan

VARIANTS = ("original", "reversed", "shaky", "cut", "still")
RATE_HZ, MARGIN = 15, 0.03

type Moves = Array | None  # (moves, pick and place, 4); None where a doubt is right


@dataclass
class Settings:
    clips: Path = MISSING
    variants: list[str] = field(default_factory=lambda: ["original"])

    def __post_init__(self) -> None:
        for variant in self.variants:
            check_choice("variants", variant, VARIANTS)


def is_right(plan: Plan, moves: Moves) -> bool:
    if moves is None:
        return bool(plan.doubts)
    if plan.doubts or len(plan.moves) != len(moves):
        return False
    points = np.array([(move.pick_pixel, move.place_pixel) for move in plan.moves]) / plan.size_px
    return bool(((moves[..., :2] - MARGIN <= points) & (points <= moves[..., 2:] + MARGIN)).all())


def _shaken(frames: list[Image]) -> list[Image]:
    height, width = frames[0].shape[:2]
    steps = np.random.default_rng(0).normal(size=(len(frames), 3))
    walk = gaussian_filter1d(steps.cumsum(0), 1, axis=0)
    shaken = []
    for frame, (x, y, turn) in zip(frames, walk - walk[0], strict=True):
        warp = cv2.getRotationMatrix2D((width / 2, height / 2), 0.08 * turn, 1)
        warp[:, 2] += np.array([x, y]) * width / 900
        shaken.append(cv2.warpAffine(frame, warp, (width, height), borderMode=cv2.BORDER_REFLECT))
    return shaken


def _varied(variant: str, path: Path, moves: Array, plan: Plan) -> tuple[list[Image], Moves]:
    frames = list(read_frames(path, RATE_HZ, 854))
    if variant == "reversed":
        mirrored = moves[::-1, ::-1, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        return [frame[:, ::-1].copy() for frame in reversed(frames)], mirrored
    if variant == "shaky":
        return _shaken(frames), moves
    if variant == "still":
        return frames[:1] * 2 * RATE_HZ, None
    middle_s = (plan.moves[-1].grasp_s + plan.moves[-1].release_s) / 2 if plan.moves else 1
    return frames[: round(middle_s * RATE_HZ)], None


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    results: dict[str, list[tuple[bool, bool]]] = {variant: [] for variant in settings.variants}
    for entry in json.loads((settings.clips / "moves.json").read_bytes()):
        path = settings.clips / entry["file"]
        true = np.array([(move["pick_box"], move["place_box"]) for move in entry["moves"]])
        start_s, original = time.perf_counter(), plan_video(path)
        print(f"{path.name}: planned in {time.perf_counter() - start_s:.1f} s", flush=True)
        for variant in settings.variants:
            plan, moves = original, true
            if variant != "original":
                frames, moves = _varied(variant, path, true, original)
                with TemporaryDirectory() as scratch:
                    write_video(varied := Path(scratch, "clip.mp4"), frames, RATE_HZ)
                    plan = plan_video(varied)
            results[variant].append((right := is_right(plan, moves), bool(plan.doubts)))
            if not right:
                print(f"  {variant}: WRONG, with {len(plan.moves)} moves. {' '.join(plan.doubts)}")
    for variant, each in results.items():
        right, silent = sum(r for r, _ in each), sum(not r and not doubts for r, doubts in each)
        print(f"{variant}: {right} of {len(each)} right; {silent} wrong without doubts")


if __name__ == "__main__":
    sys.exit(run(main))
