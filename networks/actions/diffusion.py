"""Label diffusion: the cosine schedule, the noising of labels, and DDIM's steps back."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...configs.models.actions import NOISE_LEVELS
from ...core.arrays import Array


def _cosine_schedule() -> Array:
    curve = np.cos((np.linspace(0, 1, NOISE_LEVELS + 1) + 0.008) / 1.008 * np.pi / 2) ** 2
    return np.cumprod(np.maximum(curve[1:] / curve[:-1], 0.001))


SIGNAL_SHARE = _cosine_schedule()  # ᾱ: at each noise level, the share of variance that is signal


def noised(labels: Tensor, levels: Tensor, noise: Tensor, scale: float) -> Tensor:
    """√ᾱ x + √(1 - ᾱ) noise, (N, classes), where x is `scale` at the label, else -`scale`."""
    share = torch.from_numpy(SIGNAL_SHARE).to(noise)[levels, None]
    clean = torch.full_like(noise, -scale).scatter_(1, labels[:, None], scale)
    return share.sqrt() * clean + (1 - share).sqrt() * noise


@dataclass(frozen=True)
class DdimStep:
    """The weights that make the next noisy labels from these, the clean ones and fresh noise."""

    level: int
    noisy: float
    clean: float
    fresh: float


def ddim_steps(count: int, eta: float) -> list[DdimStep]:
    """Steps through evenly spaced noise levels, from the highest. The last gives clean labels."""
    levels = np.arange(count, 0, -1) * NOISE_LEVELS // count - 1
    now = SIGNAL_SHARE[levels]
    then = np.append(now[1:], 1.0)
    fresh = eta * np.sqrt((1 - now / then) * (1 - then) / (1 - now))
    noisy = np.sqrt((1 - then - fresh**2) / (1 - now))
    clean = np.sqrt(then) - noisy * np.sqrt(now)
    columns = (column.tolist() for column in (levels, noisy, clean, fresh))
    return [DdimStep(*step) for step in zip(*columns, strict=True)]
