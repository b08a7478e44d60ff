"""Reads goals from the network's answer."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...configs.models.meta import MetaSettings
from .grids import peak
from .network import Answer

MIN_CONFIDENCE = 0.3


@dataclass(frozen=True)
class Goals:
    """One for each query, along the leading axes."""

    points: Tensor  # (x, y), from 0 to 1 across the picture
    heat_maps: Tensor  # chances per cell; what they lack of 1 says that nothing matches
    confidences: Tensor  # the chance that lies around the heat map's peak
    found: Tensor


def goals_in(heat_maps: Tensor, regressed: Tensor, settings: MetaSettings) -> Goals:
    points, confidences = peak(heat_maps.flatten(-2), heat_maps.shape[-2:])
    found = confidences >= MIN_CONFIDENCE
    if settings.answers == "fcl":  # a regressed point cannot say that nothing matches
        points, found = regressed, found.new_ones(found.shape)
    return Goals(points, heat_maps, confidences, found)


def goals_of(answer: Answer, settings: MetaSettings) -> Goals:
    """For each task's first adaptation, as (T, Q, …)."""
    chances = answer.logits[:, 0].float().softmax(-1)[..., :-1]
    return goals_in(torch.unflatten(chances, -1, answer.grid), answer.regressed[:, 0], settings)
