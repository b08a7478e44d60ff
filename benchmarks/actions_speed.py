"""Sampling and training time of the action model, beside DiffAct's own code at the same size.

    python benchmarks/actions_speed.py diffact=DIR

DIR is a clone of github.com/Finspire13/DiffAct. Both sides have its GTEA settings: 2,048 features,
11 classes, 25 steps, its dropout, all three losses, float32, and an update every four videos.
First, DiffAct's weights are copied into our network, to show that both compute the same logits.
"""

import copy
import runpy
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from omegaconf import MISSING
from torch import nn
from torch.utils.data import default_collate

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.configs.models.actions import ActionSettings
from showonce.datamodules.action_examples import boundary_signal
from showonce.lightning_modules import actions
from showonce.networks.actions.network import ActionNetwork
from showonce.networks.actions.packing import Packing

CLASSES, FEATURES, SEGMENT_FRAMES = 11, 2048, 40


@dataclass
class Settings:
    diffact: Path = MISSING
    frames: list[int] = field(default_factory=lambda: [440, 2000])
    threads: int = 1  # with one, times are the processor's, which other programs hardly disturb
    repeats: int = 7


def load_diffact(folder: Path) -> tuple[Any, dict[str, Any]]:
    """Its model and its settings for GTEA."""
    code, configs = (str((folder / name).resolve()) for name in ("model.py", "default_configs.py"))
    with TemporaryDirectory() as scratch, chdir(scratch):  # reading the settings writes files
        config = runpy.run_path(configs)["params_gtea"]
    parts = (copy.deepcopy(config[f"{p}_params"]) for p in ("encoder", "decoder", "diffusion"))
    return runpy.run_path(code)["ASDiffusionModel"](*parts, CLASSES, "cpu"), config


def _copy(ours: nn.Module, theirs: nn.Module) -> None:
    ours.weight.copy_(theirs.weight.reshape(ours.weight.shape))
    ours.bias.copy_(theirs.bias)


def _copy_layer(ours: nn.Module, theirs: nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the rest of the queries' and keys' projection: the condition's weights, the biases.

    The biases of the convolution and the values are left out: instance norm removes them.
    """
    pair = (theirs.att_linear_q, theirs.att_linear_k)
    both, width = torch.cat([part.weight[..., 0] for part in pair]), theirs.d_model
    terms, values = theirs.conv_block[0].weight.unbind(2), theirs.att_linear_v.weight[..., 0]
    ours.project.weight.copy_(torch.cat([*terms, values, both[:, :width]]))
    _copy(ours.hidden, theirs.ffn_block[0])
    _copy(ours.out, theirs.ffn_block[2])
    return both[:, width:], torch.cat([part.bias for part in pair])


@torch.no_grad()
def logit_difference(ours: ActionNetwork, theirs: Any, features: torch.Tensor) -> float:
    """Gives our network DiffAct's weights, and compares one pass through encoder and decoder."""
    encoder, decoder = ours.eval().encoder, ours.decoder
    for target, source in (
        (encoder.input.project, theirs.encoder.conv_in),
        (encoder.classify, theirs.encoder.conv_out),
        (decoder.input, theirs.decoder.conv_in),
        (decoder.classify, theirs.decoder.conv_out),
        *zip(
            decoder.level[::2],
            [*theirs.decoder.time_in, theirs.decoder.module.time_proj],
            strict=True,
        ),
    ):
        _copy(target, source)
    _, biases = zip(
        *map(_copy_layer, encoder.layers, theirs.encoder.encoder.layers, strict=True), strict=True
    )
    encoder.shifts.copy_(torch.stack(biases).view_as(encoder.shifts))
    rest = zip(
        *map(_copy_layer, decoder.layers, theirs.decoder.module.layers, strict=True), strict=True
    )
    for parameter, parts in zip(decoder.condition.parameters(), rest, strict=True):
        parameter.copy_(torch.cat(parts))

    packing, level = Packing([len(features)], features.device), torch.tensor([500])
    shares = torch.rand(len(features), CLASSES)
    guidance = decoder.guidance(encoder(features[None], packing)[1])
    logits = decoder(shares - 0.5, decoder.embed_levels(level), guidance, packing)
    _, condition = theirs.eval().encoder(features.T[None], get_features=True)
    return float((logits - theirs.decoder(condition, level, shares.T[None])[0].T).abs().max())


def their_update(
    model: Any, config: dict[str, Any], features: torch.Tensor, labels: np.ndarray
) -> Callable[[], None]:
    """The inside of DiffAct's training loop, without its logging or its slower soft labels."""
    optimiser = torch.optim.Adam(model.parameters(), config["learning_rate"])
    videos = features.mT.contiguous()[:, None]
    one_hot = nn.functional.one_hot(torch.from_numpy(labels), CLASSES).T[None]
    boundary = torch.from_numpy(boundary_signal(labels, 1.0))[None, None]
    criteria = [kind(reduction="none") for kind in (nn.CrossEntropyLoss, nn.MSELoss, nn.BCELoss)]

    def update() -> None:
        model.train()
        for video in videos:
            terms = model.get_training_loss(video, one_hot, boundary, *criteria * 2, None)
            loss = sum(config["loss_weights"][name] * term for name, term in terms.items())
            (loss / len(videos)).backward()
        optimiser.step()
        optimiser.zero_grad()

    return update


def our_update(
    module: actions.Module, settings: actions.Settings, features: torch.Tensor, labels: np.ndarray
) -> Callable[[], None]:
    """Includes the noise and masks, which in training the data loader draws."""
    optimiser = torch.optim.AdamW(module.parameters(), 5e-4, foreach=True)
    examples, rng = actions.make_examples(settings), np.random.default_rng(0)

    def update() -> None:
        batch = default_collate([examples.targets(labels, rng) for _ in features])
        sum(module.train().losses({"features": features, **batch}).values()).backward()
        optimiser.step()
        optimiser.zero_grad()

    return update


def median_times_s(settings: Settings, *jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns. The first round, in which DiffAct builds its indices, is not counted."""
    clock = time.process_time if settings.threads == 1 else time.perf_counter
    times_s: list[list[float]] = [[] for _ in jobs]
    for _ in range(settings.repeats + 1):
        for job, own_s in zip(jobs, times_s, strict=True):
            start_s = clock()
            job()
            own_s.append(clock() - start_s)
    return [median(own_s[1:]) for own_s in times_s]


def compare(settings: Settings, frames: int) -> None:
    torch.manual_seed(0)
    theirs, config = load_diffact(settings.diffact)
    classes = [str(number) for number in range(CLASSES)]
    ours = actions.Settings(ActionSettings(classes, feature_size=FEATURES))
    module, videos = actions.Module(ours), config["batch_size"]
    features = torch.randn(videos, frames, FEATURES)
    labels = np.arange(frames) // SEGMENT_FRAMES % CLASSES
    sizes = [sum(parameter.numel() for parameter in m.parameters()) for m in (theirs, module)]
    difference = logit_difference(module.network, theirs, features[0])
    print(f"{frames} frames: DiffAct has {sizes[0]:,} parameters, showonce {sizes[1]:,}.")
    print(f"  With the same weights, their logits differ by at most {difference:.1e}.")

    channels_first = features[:1].mT.contiguous()
    sampling_s = median_times_s(
        settings,
        lambda: theirs.ddim_sample(channels_first),
        lambda: module.network.sample(features[:1], [frames]),
    )
    updates = (
        their_update(theirs, config, features, labels),
        our_update(module, ours, features, labels),
    )
    training_s = [time_s / videos for time_s in median_times_s(settings, *updates)]
    for name, (their_s, our_s) in (("sampling", sampling_s), ("training", training_s)):
        print(
            f"  {name}, per video: DiffAct {1000 * their_s:.0f} ms, "
            f"showonce {1000 * our_s:.0f} ms, {their_s / our_s:.2f} times as fast"
        )


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    torch.set_num_threads(settings.threads)
    for frames in settings.frames:
        compare(settings, frames)


if __name__ == "__main__":
    sys.exit(run(main))
