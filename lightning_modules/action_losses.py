"""The action model's three losses. Each is a mean over a video's frames, then over the videos."""

import torch
from torch import Tensor
from torch.nn import functional

from ..configs.models.actions import LossSettings
from ..networks.actions.packing import Packing

_MAX_SQUARED_JUMP = 16.0  # of a log-probability, so that true boundaries can stay sharp
_SMALLEST = 1e-6  # probability, inside a logarithm


def losses(
    settings: LossSettings,
    logits: Tensor,
    labels: Tensor,
    packing: Packing,
    boundary: Tensor | None = None,
) -> dict[str, Tensor]:
    """The weighted losses that are on, for (N, classes) logits. Alignment needs a `boundary`."""
    log_p, videos = logits.T.log_softmax(0), len(packing.lengths)
    now, before = log_p[:, 1:], log_p[:, :-1].detach()
    pair_share = ((packing.place > 0) / ((packing.length - 1).clamp(min=1) * videos))[1:]
    terms = {}
    if settings.cross_entropy:
        entropy = functional.nll_loss(log_p.T, labels, reduction="none")
        terms["cross_entropy"] = (entropy / (packing.length * videos)).sum()
    if settings.temporal_smoothness:
        jumps = (now - before).square().clamp(max=_MAX_SQUARED_JUMP).mean(0)
        terms["temporal_smoothness"] = settings.smoothness_weight * (jumps * pair_share).sum()
    if settings.boundary_alignment and boundary is not None:
        same = (now + before).exp().sum(0).clamp(_SMALLEST, 1 - _SMALLEST)
        entropy = -torch.lerp(same.log(), (1 - same).log(), boundary[1:])
        terms["boundary_alignment"] = settings.boundary_weight * (entropy * pair_share).sum()
    return terms
