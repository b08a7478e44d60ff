"""The meta-learner's metrics, each as the values to average. Rows are the tasks' test sets."""

import torch
from torch import Tensor

from ..datamodules.meta_examples import BACKGROUNDS, TEST_SETS
from ..datamodules.shards import Batch
from ..networks.meta.goals import Goals
from ..networks.meta.grids import peak

# The last query is for absence: it repeats the first where a task has no such table.
_WITH_TARGET = slice(-1)


def hits(points: Tensor, inside: Tensor) -> Tensor:
    """Whether each point (…, 2) lies in its mask (…, H, W)."""
    size_px = points.new_tensor(inside.shape[-2:][::-1])
    x, y = (points * size_px).clamp(min=0).minimum(size_px - 1).long().unbind(-1)
    return inside.flatten(-2).gather(-1, (y * inside.shape[-1] + x)[..., None])[..., 0]


def success_scores(before: Goals, after: Goals, rows: Batch) -> dict[str, Tensor]:
    inside, bins = rows["inside"], rows["bins"][:, _WITH_TARGET]
    located = hits(after.points, inside)
    success = (located & after.found)[:, _WITH_TARGET]
    scores = {
        "success": success,
        "located": located[:, _WITH_TARGET],
        "unadapted": hits(before.points, inside)[:, _WITH_TARGET],
        "chance": 1 / bins[bins > 1],  # one bin means that only the target is labelled
        "refuses_absent": ~after.found[~inside.flatten(2).any(2)],
    }
    by_set = torch.unflatten(success, 0, (-1, len(TEST_SETS))).transpose(0, 1)
    backgrounds = rows["backgrounds"][:: len(TEST_SETS)].T
    for name, values in zip(TEST_SETS, by_set, strict=True):
        scores[name] = values
        for background, tasks in zip(BACKGROUNDS, backgrounds, strict=True):
            scores[f"{name}_{background}"] = values[tasks]
    return scores | {"set2_and_3": by_set[1:]}


def head_scores(logits: Tensor, inside: Tensor) -> dict[str, Tensor]:
    """Whether each head's own heat map peaks in the bin. `logits` is (rows, Q, K, H, W)."""
    points = peak(logits.flatten(-2).softmax(-1), logits.shape[-2:])[0]
    return {
        f"head{number}": hits(own, inside)[:, _WITH_TARGET]
        for number, own in enumerate(points.unbind(2), 1)
    }
