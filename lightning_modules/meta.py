"""Meta-trains DRMA-DAML: the outer loss is differentiated through the inner step."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..configs.models.meta import KIND as KIND
from ..configs.models.meta import Settings
from ..datamodules.meta_examples import TEST_SETS, MetaExamples
from ..datamodules.shards import Batch
from ..networks.meta.goals import Goals, goals_of
from ..networks.meta.network import MetaNetwork, Weights
from .base import MAX_PICTURES, BaseModule, Predictions
from .meta_losses import outer_losses
from .meta_pictures import adaptation_picture, with_feature_maps
from .meta_scores import head_scores, hits, success_scores

MIN_BATCH_SIZE = 1


def examples_per_sample(settings: Settings) -> int:
    return 1


def make_examples(settings: Settings) -> MetaExamples:
    return MetaExamples(settings.examples, (settings.network.width_px, settings.network.height_px))


@dataclass(frozen=True)
class _Outcome:
    """Of adapting to one demonstration, with the tasks' test sets in a row."""

    before: Goals
    after: Goals
    weights: Weights
    seen: Tensor  # the queries
    focus_points: Tensor | None


class Module(BaseModule):
    monitor, monitor_mode = "val/success", "max"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network = MetaNetwork(settings.network)
        self._weights, self._scoring = settings.losses, settings.scoring
        head = settings.scoring.head or settings.network.answers
        self._answering = replace(settings.network, answers=head)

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
        outcome = self._adapted({name: values.flatten(0, 1) for name, values in batch.items()})
        return outcome.before, outcome.after

    def _adapted(self, rows: Batch) -> _Outcome:
        network, keyframes, points = self.network, rows["keyframes"][:, None], None
        seen = network.look(rows["queries"])
        shares = seen.new_ones(keyframes.shape[:2])
        if network.focus is None:
            adapted = network.adapt_to(keyframes, shares)
        else:
            shown, points = network.focused(keyframes)
            adapted = network.adapt_at(shown, points, shares[..., None, None])
        before, after = (
            goals_of(network.answer(weights, seen), self._answering)
            for weights in (network.unadapted(len(seen)), adapted)
        )
        if not self._scoring.refusals:
            after = replace(after, found=torch.ones_like(after.found))
        return _Outcome(before, after, adapted, seen, points)

    def _score(self, batch: Batch, stage: str) -> Predictions:
        rows = {name: values.flatten(0, 1) for name, values in batch.items()}
        outcome = self._adapted(rows)
        before, after, inside = outcome.before, outcome.after, rows["inside"]
        scores = success_scores(before, after, rows)
        if outcome.focus_points is not None:
            scores["focused"] = hits(outcome.focus_points[:, 0, 0], rows["shown_inside"])
        features = logits = None
        if self._scoring.feature_maps:
            features = self.network.query_features(outcome.weights, outcome.seen)
            if self._answering.fusion and self._weights.cl:  # else a head has no heat map
                logits = self.network.head_logits(outcome.weights, features).float()
                scores |= head_scores(logits, inside)
        for name, values in scores.items():
            if count := values.numel():
                self.log(f"{stage}/{name}", values.float().mean(), batch_size=count)
        for row in range(0, len(inside), len(TEST_SETS) + 1)[: MAX_PICTURES - len(self.pictures)]:
            query, heat_maps = rows["queries"][row, 0], [before.heat_maps, after.heat_maps]
            picture = adaptation_picture(
                rows["keyframes"][row], query, [h[row, 0] for h in heat_maps]
            )
            if features is not None:
                own = None if logits is None else logits[row, 0]
                picture = with_feature_maps(picture, query, features[row, 0], own)
            self.pictures.append(picture)
        columns = {
            "points": after.points,
            "found": after.found,
            "located": hits(after.points, inside),
            "present": inside.flatten(2).any(2),
        }
        by_task = {n: torch.unflatten(columns[n], 0, (-1, len(TEST_SETS))) for n in columns}
        return {"keyframes": batch["keyframes"], "queries": batch["queries"], **by_task}
