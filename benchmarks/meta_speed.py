"""Times a meta-training step beside a loop over tasks, and `Placer` from keyframes to a goal.

    python benchmarks/meta_speed.py data=data/episodes

The peer works as `higher` and learn2learn do: one task at a time, it copies the weights, steps them
with `autograd.grad(create_graph=True)`, and sends the outer loss backward. It runs our own layers
and losses, without those libraries' bookkeeping. The gradients are compared first.
"""

import sys
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

import torch
from omegaconf import MISSING

from showonce import Placer
from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.core.episodes import KEYFRAMES, KIND, decode_task
from showonce.core.images import resize
from showonce.core.shards import read_manifest
from showonce.datamodules.data_sets import DataSets
from showonce.datamodules.samples import read_samples
from showonce.experiments.train_settings import read_train_settings
from showonce.lightning_modules.meta_losses import outer_losses
from showonce.networks.meta.network import MetaNetwork

PICTURE_SIZES_PX = [(256, 192), (640, 480), (1920, 1080), (4032, 3024)]
SMALL = "module.network.width_px=64 module.network.height_px=32 module.network.blocks=2"
# The arguments of train.py that each row stands for.
RECIPES = {
    "shipped": "preset=cpu",
    "paper": "preset=paper",
    "paper, 64x32, two blocks": f"preset=paper {SMALL}",
    "smoke": "preset=smoke",
}


@dataclass
class Settings:
    data: Path = MISSING
    recipes: list[str] = field(default_factory=lambda: list(RECIPES))
    repeats: int = 3


class OneTaskAtATime(MetaNetwork):
    def adapt(self, seen, shares):
        stepped = []
        for example in zip(seen[0], shares[0], strict=True):
            weights = {name: value.clone() for name, value in self.initial_weights().items()}
            loss = self.inner_loss(weights, *example)
            slopes = torch.autograd.grad(loss, weights, create_graph=True)
            stepped.append({n: w - self.settings.step_rate * slopes[n] for n, w in weights.items()})
        return {name: torch.stack([each[name] for each in stepped])[None] for name in stepped[0]}

    def query_features(self, weights, seen):
        return self.features({name: value[0, 0] for name, value in weights.items()}, seen[0])[None]


def step(network, batches, weights):
    network.zero_grad()
    for batch in batches:
        losses = outer_losses(network, batch, weights)
        (sum(getattr(weights, name) * losses[name] for name in losses) / len(batches)).backward()
    return torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])


def medians_s(works, repeats):
    """In turn, so that a busy moment falls on all alike. The first round warms up."""
    times_s = [[] for _ in works]
    for _ in range(1 + repeats):
        for work, times in zip(works, times_s, strict=True):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return [median(times[1:]) for times in times_s]


def time_steps(settings):
    print("| Recipe | Tasks | Ours, ms | Loop, ms | Ratio | Gradients differ by |")
    print("| --- " * 6 + "|")
    for name in settings.recipes:
        words = f"model=meta {RECIPES[name]} data=. out=. loader.workers=0".split()
        model, recipe = read_train_settings(words)
        data = model.data(recipe.module, DataSets.open([str(settings.data)]), recipe.loader)
        batch, count = next(iter(data.train_dataloader())), recipe.loader.batch_size
        tasks = [{key: value[n : n + 1] for key, value in batch.items()} for n in range(count)]
        ours, peer = MetaNetwork(recipe.module.network), OneTaskAtATime(recipe.module.network)
        peer.load_state_dict(ours.state_dict())
        works = [
            partial(step, network, batches, recipe.module.losses)
            for network, batches in ((ours, [batch]), (peer, tasks))
        ]
        our_gradient, their_gradient = (work() for work in works)
        error = (our_gradient - their_gradient).norm() / their_gradient.norm()
        ours_s, theirs_s = medians_s(works, settings.repeats)
        print(
            f"| {name} | {count} | {1e3 * ours_s:.0f} | {1e3 * theirs_s:.0f} "
            f"| {theirs_s / ours_s:.1f} | {error:.0e} |"
        )


def adapt_and_predict(keyframes, query):
    return Placer(keyframes)(query)


def time_placer(settings, manifest):
    shown, other = decode_task(read_samples(settings.data, manifest.shards[0])[0]).episodes[:2]
    print("\n| Pictures | Adapt and predict, ms | Predict, ms |\n" + "| --- " * 3 + "|")
    for size_px in PICTURE_SIZES_PX:
        keyframes = [resize(shown.image(index), *size_px) for index in range(KEYFRAMES)]
        query = resize(other.image(0), *size_px)
        works = [partial(adapt_and_predict, keyframes, query), partial(Placer(keyframes), query)]
        both_s, predict_s = medians_s(works, 3 * settings.repeats)
        print(f"| {size_px[0]}x{size_px[1]} | {1e3 * both_s:.0f} | {1e3 * predict_s:.0f} |")


def main(arguments):
    settings = load_settings(Settings, arguments)
    manifest = read_manifest(settings.data, KIND)
    time_steps(settings)
    time_placer(settings, manifest)


if __name__ == "__main__":
    sys.exit(run(main))
