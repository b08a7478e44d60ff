"""The network after one demonstration, with two checks that training does without.

Every picture is also seen in a mirror, since the two views make different mistakes. And a match
must hold both ways: a look-alike, taken as the demonstration, finds its own double on the
demonstrated table, and not the target.
"""

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Array, Image
from .goals import Goals, goals_in
from .grids import around, peak
from .network import Answer, MetaNetwork, Weights

_CANDIDATES = 2
_HALVES = torch.full((1, 2), 0.5)


def _with_mirror(images: Array) -> Tensor:
    """(1, 2, …, H, W, 3)."""
    return torch.from_numpy(np.stack([images, np.flip(images, -2)]))[None]


def _mean_with_mirror(logits: Tensor, grid: tuple[int, ...]) -> Tensor:
    """Of (2, cells) for a picture and its mirror image."""
    straight, mirrored = logits.view(2, *grid).unbind()
    return ((straight + mirrored.flip(1)) / 2).flatten()


def _chances(answer: Answer) -> Tensor:
    cells, nothing = answer.logits[0, 0, :, :-1], answer.logits[0, 0, 0, -1:]
    return torch.cat([_mean_with_mirror(cells, answer.grid), nothing]).softmax(0)[:-1]


class Adapted:
    """`keyframes` is (3, H, W, 3) uint8, of a size that the network takes, as each query is."""

    @torch.no_grad()
    def __init__(self, network: MetaNetwork, keyframes: Array) -> None:
        self._network, views = network, _with_mirror(keyframes)
        if network.focus is None:
            self._weights = network.adapt_to(views, _HALVES)
            return
        self._shown = network.look(views[:, :, 0])
        grid = self._shown.shape[2:4]
        logits = _mean_with_mirror(network.focus_logits(views, self._shown), grid)
        point, self._sureness = peak(logits.softmax(0), grid)
        self._weights, self._target = self._adapted_at(self._shown, point), around(point, grid)

    @torch.no_grad()
    def __call__(self, image: Image) -> Goals:
        seen = self._network.look(_with_mirror(image))
        answer = self._network.answer(self._weights, seen)
        chances = _chances(answer)
        if self._network.focus is not None:
            chances = self._sureness * self._matched_both_ways(chances, seen)
        regressed = answer.regressed[0, 0, 0]
        return goals_in(chances.view(answer.grid), regressed, self._network.settings)

    def _adapted_at(self, seen: Tensor, point: Tensor) -> Weights:
        points = torch.stack([point, torch.stack([1 - point[0], point[1]])])
        return self._network.adapt_at(seen, points[None, :, None], _HALVES[:, None, :, None])

    def _matched_both_ways(self, chances: Tensor, seen: Tensor) -> Tensor:
        """The best spots alone, each with the geometric mean of its chances there and back."""
        grid, matched = seen.shape[2:4], torch.zeros_like(chances)
        for _ in range(_CANDIDATES):
            point = peak(chances, grid)[0]
            spot = chances * around(point, grid)
            back = _chances(self._network.answer(self._adapted_at(seen, point), self._shown))
            matched += spot * (back[self._target].sum() / spot.sum().clamp_min(1e-12)).sqrt()
            chances = chances - spot
        return matched / matched.sum().clamp_min(1)
