"""The time to plan a rendered 20 s clip, beside detecting on every frame as the paper does.

    python benchmarks/planning_speed.py [seed=0] [peer_frames=20]

The peer is the same detector, with the same prompts, through `transformers` alone. It is timed on
`peer_frames` evenly spaced frames and scaled to all of them; its decoding, features and planning
count as free. Models are loaded before either is timed. The last row is the whole command in a new
process: imports, loading, planning and the annotated video.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from bench_inputs import film_of_length

from showonce import plan_video
from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.core.actions import ACTION_RATE_HZ
from showonce.core.pretrained import DEFAULT_DETECTOR
from showonce.core.video import read_frames_at
from showonce.networks.actions.predictor import ActionPredictor
from showonce.perception.detector import BODY_PROMPTS, DEFAULT_PROMPTS, Detector


@dataclass
class Settings:
    seed: int = 0
    length_s: float = 20
    peer_frames: int = 20


def _seconds(work: Callable[[], object]) -> float:
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s


@torch.inference_mode()
def _peer_frame_s(settings: Settings, path: Path) -> float:
    from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor

    model = AutoModelForZeroShotObjectDetection.from_pretrained(DEFAULT_DETECTOR)
    processor = AutoProcessor.from_pretrained(DEFAULT_DETECTOR)
    text = [[*BODY_PROMPTS, *DEFAULT_PROMPTS]]
    times_s = np.linspace(0, settings.length_s, settings.peer_frames + 1).tolist()
    inputs = [
        processor(images=image, text=text, return_tensors="pt")
        for image in read_frames_at(path, times_s)
    ]
    return float(np.median([_seconds(lambda each=each: model(**each)) for each in inputs][1:]))


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    with TemporaryDirectory() as scratch:
        frames, moves = film_of_length(
            settings.seed, settings.length_s, path := Path(scratch, "clip.mp4")
        )
        print(f"{frames / ACTION_RATE_HZ:.1f} s at 640x480: {frames} frames, {moves} moves")
        ActionPredictor(), Detector()(read_frames_at(path, [0])[0])
        ours_s = _seconds(lambda: plan_video(path))
        peer_s = frames * _peer_frame_s(settings, path)
        command = [sys.executable, "-m", "showonce", "plan", path, f"out={scratch}/plan"]
        command_s = _seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"Detecting on every frame: {peer_s:.0f} s on {torch.get_num_threads()} threads")
    print(f"plan_video: {ours_s:.1f} s, {peer_s / ours_s:.1f} times faster")
    print(f"showonce plan: {command_s:.1f} s")


if __name__ == "__main__":
    sys.exit(run(main))
