"""The outer losses. Axes: T tasks, S mixtures, J things, D demonstrations and E tables."""

import torch
from torch import Tensor

from ..configs.models.meta import LossWeights
from ..datamodules.shards import Batch
from ..networks.meta.grids import spot
from ..networks.meta.network import Answer, MetaNetwork

_FOCUS_ERROR = 0.006  # of the picture: about what the focus is off by at test time


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Within each task, and then over the tasks."""
    totals = weights.flatten(1).sum(1).clamp_min(1e-6)
    return ((values * weights).flatten(1).sum(1) / totals).mean()


def outer_losses(network: MetaNetwork, batch: Batch, weights: LossWeights) -> dict[str, Tensor]:
    keyframes, points = batch["keyframes"], batch["points"]
    shown = keyframes.shape[1]
    # (T, S, D, J). They sum to 1, so that a mixture moves the weights as far as one demonstration.
    shares = batch["mixtures"][..., None] * batch["present"][:, None, :shown]
    shares = shares / shares.sum(2, keepdim=True).clamp_min(1e-6)
    losses = {}
    if network.focus is None:
        asked = slice(shown, None)
        seen = network.look(batch["queries"])
        adapted = network.adapt_to(keyframes, shares[:, 0, :, 0])
    else:
        # The labels stand in for the focus, so that every thing on a table makes a task.
        asked = slice(None)
        seen = network.look(torch.cat([keyframes[:, :, 0], batch["queries"]], 1))
        at = points[:, :shown] + _FOCUS_ERROR * batch["jitter"]
        adapted = network.adapt_at(seen[:, :shown], at, shares)
        chances = network.focus_logits(keyframes, seen[:, :shown]).float().log_softmax(-1)
        wanted = spot(points[:, :shown, 0], seen.shape[2:4])
        losses["focus"] = -(wanted * chances).sum(-1).mean()
    # A table that an adaptation was shown is no query for it.
    same_table = (batch["tables"][:, :shown, None] == batch["tables"][:, None, asked]).to(shares)
    fair = (torch.einsum("tsdj,tde->tsje", shares, same_table) == 0) & (shares.sum(2) > 0)[
        ..., None
    ]
    labels = {
        name: batch[name][:, asked].transpose(1, 2) for name in ("points", "present", "absent")
    }
    worth = torch.where(batch["bins"], 1, weights.objects)[:, None, :, None]
    answer = network.answer(adapted, seen, regress_all=weights.fcl_on_all_things)
    return losses | _head_losses(answer, labels, fair * worth)


def _head_losses(answer: Answer, labels: Batch, counts: Tensor) -> dict[str, Tensor]:
    """`labels` are (T, J, E, …), and `counts` (T, S, J, E) is the weight of each answer."""
    points, present, absent = labels["points"], labels["present"], labels["absent"]
    wanted = torch.cat([spot(points, answer.grid) * present[..., None], absent[..., None]], -1)
    chances = torch.unflatten(answer.logits.float().log_softmax(-1), 1, counts.shape[1:3])
    entropies = -(wanted[:, None] * chances).sum(-1)
    regressed = slice(answer.regressed.shape[1])  # of the S J adaptations
    truth = points.repeat(1, counts.shape[1], 1, 1)[:, regressed]
    distances = (answer.regressed - truth).norm(dim=-1)
    return {
        "cl": _weighted_mean(entropies, counts * (present | absent)[:, None]),
        "fcl": _weighted_mean(distances, (counts * present[:, None]).flatten(1, 2)[:, regressed]),
    }
