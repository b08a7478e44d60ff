"""How often `Placer` points into the right bin, on the paper's three test sets, with controls.

    showonce generate config=configs/generate/episodes_test.yaml renderer=mujoco out=data/test
    python benchmarks/placing.py data=data/test

The first picture of every robot demonstration is a query, for another episode's demonstration.
A goal counts if it lies within the bin's mouth. Saying that nothing matches counts as a failure.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from omegaconf import MISSING
from tqdm import tqdm

from showonce import Placer
from showonce.commands.main import run
from showonce.configs.loader import check_choice, load_settings
from showonce.core.episodes import KEYFRAMES, KIND, decode_task
from showonce.core.errors import ShowonceError
from showonce.core.shards import read_manifest
from showonce.core.weights_files import shipped_weights
from showonce.datamodules.episode_augment import clean, corrupted
from showonce.datamodules.meta_examples import TEST_SETS
from showonce.datamodules.samples import read_samples
from showonce.networks.weights import load_weights
from showonce.policies.meta.placer import Goal


@dataclass
class Settings:
    data: Path = MISSING  # its val split is scored
    weights: Path | None = None
    sets: list[str] = field(default_factory=lambda: list(TEST_SETS))
    tasks: int | None = None  # default: all
    threads: int = 1

    def __post_init__(self):
        for name in self.sets:
            check_choice("sets", name, list(TEST_SETS))


def shot_of(episode, count, corrupt, rng):
    images = [episode.image(index) for index in range(count)]
    size_px = images[0].shape[1::-1]
    return corrupted(episode, images, size_px, rng) if corrupt else clean(images, size_px)


def placer_of(keyframes, weights):
    """One that never finds a bin, if the demonstration is refused."""
    try:
        return Placer(keyframes, weights)
    except ShowonceError:
        return lambda image: Goal(None, np.zeros(image.shape[:2]), 0.0)


def verdict(goal, query, shot):
    if goal.pixel is None:
        return "refused"
    stored_px = np.linalg.solve(shot.warp[:, :2], goal.pixel - shot.warp[:, 2])
    return "right" if query.target.contains(stored_px) else "wrong"


def score_task(task, settings, rng):
    """Yields (row, verdict)."""
    queries, twin = task.shown_by("robot"), "no twin" if task.twin is None else "with a twin"
    for name in settings.sets:
        demonstrator, corrupt = TEST_SETS[name]
        shown = task.shown_by(demonstrator)
        if not queries or len(shown) < 1 + (demonstrator == "robot"):
            raise ShowonceError(
                f"{name} needs a robot's episode, and another by a {demonstrator}, in each task. "
                "`evaluate.py model=meta` scores any episodes."
            )
        for number, query in enumerate(queries):
            keyframes = shot_of(shown[(number + 1) % len(shown)], KEYFRAMES, corrupt, rng).images
            place, shot = placer_of(keyframes, settings.weights), shot_of(query, 1, corrupt, rng)
            result = verdict(place(shot.images[0]), query, shot)
            for group in {"all", task.background or "all", twin}:
                yield f"{name}, {group}", result
            if corrupt and {"set2", "set3"} <= set(settings.sets):
                yield "sets 2 and 3", result
        for absent in task.shown_by(None):
            goal = place(shot_of(absent, 1, corrupt, rng).images[0])
            yield f"target absent, {name}, {twin}", "right" if goal.pixel is None else "wrong"


def main(arguments):
    settings = load_settings(Settings, arguments)
    torch.set_num_threads(settings.threads)
    load_weights(settings.weights or shipped_weights("meta"), "meta")  # or fail now
    manifest, rows = read_manifest(settings.data, KIND), defaultdict(lambda: defaultdict(list))
    samples = [s for shard in manifest.split("val") for s in read_samples(settings.data, shard)]
    for number, sample in enumerate(tqdm(samples[: settings.tasks], disable=None)):
        for row, result in score_task(decode_task(sample), settings, np.random.default_rng(number)):
            rows[row][number].append(result)
    print(f"Data: {manifest.settings}\n")
    print("| Queries | Count | Right | 95% interval | Refused | Wrong |\n" + "| --- " * 6 + "|")
    for row, by_task in sorted(rows.items()):
        results = [result for each in by_task.values() for result in each]
        # A task's queries share their bins, so the interval resamples whole tasks.
        shares = [each.count("right") / len(each) for each in by_task.values()]
        draws = np.random.default_rng(0).choice(shares, (2000, len(shares)))
        low, high = np.quantile(draws.mean(1), [0.025, 0.975])
        print(
            f"| {row} | {len(results)} | {results.count('right') / len(results):.1%} "
            f"| {low:.1%} to {high:.1%} | {results.count('refused')} | {results.count('wrong')} |"
        )


if __name__ == "__main__":
    sys.exit(run(main))
