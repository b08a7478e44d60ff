"""Trains one network of Coarse-to-Fine imitation, and measures it on held-out pictures."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from tqdm import trange

from ...networks.ctf import CtfNetwork
from .ctf_examples import Examples

_BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 24, 8e-3, 0.02
_WARM_UP = 0.05  # of the steps
_VALIDATION_EXAMPLES = 256
_BLOCK, _BLOCKS = 5, 8  # neighbouring pictures are alike, so whole blocks are held out: one in 8


@dataclass(frozen=True)
class Validation:
    spread_m: float  # the root mean square of the error, along each axis
    yaw_deg: float  # the median error, which says nothing of a symmetric object


def fit(
    network: CtfNetwork, examples: Examples, steps: int, rng: Generator, device: torch.device
) -> Validation:
    """Leaves the network on the CPU, ready for use. It needs two pictures or more."""
    pictures = examples.pictures
    block = min(_BLOCK, len(pictures) // 2)
    is_held = np.arange(len(pictures)) // block % _BLOCKS == 1
    training, held = (
        replace(examples, pictures=[pictures[index] for index in np.flatnonzero(chosen)])
        for chosen in (~is_held, is_held)
    )
    network.to(device).train()
    optimiser = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1, 2 * (1 - step / steps))
    )
    for _ in trange(steps, desc="ctf: training", leave=False, disable=None):
        views, poses = (torch.from_numpy(each).to(device) for each in training.batch(rng, _BATCH))
        optimiser.zero_grad()
        torch.autograd.backward(network.loss(views, poses))
        optimiser.step()
        schedule.step()
    return validate(network.cpu().eval(), held, rng)


@torch.inference_mode()
def validate(network: CtfNetwork, examples: Examples, rng: Generator) -> Validation:
    views, poses = examples.batch(rng, _VALIDATION_EXAMPLES)
    errors = network(torch.from_numpy(views)).numpy() - poses
    spread_m = examples.pixel_m * np.sqrt(np.mean(errors[:, :2] ** 2))
    yaws_deg = np.angle(np.exp(1j * errors[:, 2]), deg=True)
    return Validation(float(spread_m), float(np.median(np.abs(yaws_deg))))
