"""Meta-trains DRMA-DAML: the outer loss is differentiated through the inner step."""

import numpy as np
import torch
from torch import Tensor

from ..configs.models.meta import KIND as KIND
from ..configs.models.meta import Settings
from ..core.arrays import Image
from ..core.images import overlay_heat
from ..datamodules.meta_examples import TEST_SETS, MetaExamples
from ..datamodules.shards import Batch
from ..networks.meta.goals import Goals, goals_of
from ..networks.meta.network import MetaNetwork
from .base import MAX_PICTURES, BaseModule, Predictions
from .meta_losses import outer_losses

MIN_BATCH_SIZE = 1


def examples_per_sample(settings: Settings) -> int:
    return 1


def make_examples(settings: Settings) -> MetaExamples:
    return MetaExamples(settings.examples, (settings.network.width_px, settings.network.height_px))


def _hits(points: Tensor, inside: Tensor) -> Tensor:
    """Whether each point (…, 2) lies in its mask (…, H, W)."""
    size_px = points.new_tensor(inside.shape[-2:][::-1])
    x, y = (points * size_px).clamp(min=0).minimum(size_px - 1).long().unbind(-1)
    return inside.flatten(-2).gather(-1, (y * inside.shape[-1] + x)[..., None])[..., 0]


def _picture(keyframes: Tensor, query: Tensor, heat_maps: list[Tensor]) -> Image:
    """The keyframes, above the query and its heat maps before and after adaptation."""
    image = query.cpu().numpy()
    heated = [overlay_heat(image, heat.float().cpu().numpy()) for heat in heat_maps]
    return np.vstack([np.hstack(list(keyframes.cpu().numpy())), np.hstack([image, *heated])])


class Module(BaseModule):
    monitor, monitor_mode = "val/success", "max"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network = MetaNetwork(settings.network)
        self._weights = settings.losses

    def training_step(self, batch: Batch) -> Tensor:
        losses = outer_losses(self.network, batch, self._weights)
        loss = torch.stack([getattr(self._weights, name) * losses[name] for name in losses]).sum()
        self.log_dict({f"train/{name}": value for name, value in losses.items()})
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch) -> Predictions:
        return self._score(batch, "val")

    def test_step(self, batch: Batch) -> None:
        self._score(batch, "test")

    def predict_step(self, batch: Batch) -> tuple[Goals, Goals]:
        """Before and after adapting to one demonstration, with the tasks' test sets in a row."""
        network, keyframes = self.network, batch["keyframes"].flatten(0, 1)[:, None]
        seen = network.look(batch["queries"].flatten(0, 1))
        adapted = network.adapt_to(keyframes, seen.new_ones(keyframes.shape[:2]))
        before, after = (
            goals_of(network.answer(weights, seen), network.settings)
            for weights in (network.unadapted(len(seen)), adapted)
        )
        return before, after

    def _score(self, batch: Batch, stage: str) -> Predictions:
        before, after = self.predict_step(batch)
        inside = batch["inside"].flatten(0, 1)
        there, located = inside.flatten(2).any(2), _hits(after.points, inside)
        # The last query is for absence: it repeats the first where a task has no such table.
        success = (located & after.found)[:, :-1].float()
        scores = {
            "success": success.mean(),
            "located": located[:, :-1].float().mean(),
            "unadapted": _hits(before.points, inside)[:, :-1].float().mean(),
        }
        scores |= zip(
            TEST_SETS, success.view(-1, len(TEST_SETS), success.shape[1]).mean((0, 2)), strict=True
        )
        for name, score in scores.items():
            self.log(f"{stage}/{name}", score, batch_size=len(inside))
        if absent := int((~there).sum()):
            self.log(
                f"{stage}/refuses_absent", (~after.found[~there]).float().mean(), batch_size=absent
            )
        keyframes, queries = (batch[name].flatten(0, 1) for name in ("keyframes", "queries"))
        for row in range(0, len(inside), len(TEST_SETS) + 1)[: MAX_PICTURES - len(self.pictures)]:
            heat_maps = [goals.heat_maps[row, 0] for goals in (before, after)]
            self.pictures.append(_picture(keyframes[row], queries[row, 0], heat_maps))
        rows = {"points": after.points, "found": after.found, "located": located, "present": there}
        by_task = {name: torch.unflatten(rows[name], 0, (-1, len(TEST_SETS))) for name in rows}
        return {"keyframes": batch["keyframes"], "queries": batch["queries"], **by_task}
