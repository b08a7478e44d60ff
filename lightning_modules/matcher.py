"""Trains the matcher, which checks the segmenter's candidates against the reference."""

from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..configs.models.matcher import KIND as KIND
from ..configs.models.matcher import Settings
from ..core.arrays import Image
from ..datamodules.matcher_examples import MatcherExamples
from ..datamodules.shards import Batch
from ..networks.matcher import Description, MatcherNetwork
from .base import MAX_PICTURES, BaseModule, Predictions, gathered


def examples_per_sample(settings: Settings) -> int:
    return 1


def make_examples(settings: Settings) -> MatcherExamples:
    return MatcherExamples(settings.objects_per_scene)


def _picture(crops: Tensor, logits: Tensor) -> Image:
    """One reference, then its scene's candidates with their probabilities. The first is right."""
    tiles = [crops[0, 0], *crops[:, 1]]
    picture = np.hstack([tile[..., :3].cpu().numpy() for tile in tiles])
    for place, chance in enumerate(logits.sigmoid().tolist(), start=1):
        cv2.putText(picture, f"{chance:.2f}", (place * len(picture), 12), 0, 0.45, (255, 255, 0))
    return picture


class _Scene(NamedTuple):
    cues: Tensor  # (objects, 2, F)
    identities: Tensor  # (objects,): 0, unless other scenes may show the same object

    def to(self, device: torch.device | str) -> _Scene:
        return _Scene(self.cues.to(device), self.identities.to(device))


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(len(values), 1)


class Module(BaseModule):
    monitor, monitor_mode = "val/loss", "min"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network = MatcherNetwork(settings.network)
        self._memory: deque[_Scene] = deque(maxlen=settings.remembered_scenes)
        self._replayed_scenes = settings.replayed_scenes

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["remembered_scenes"] = [tuple(scene) for scene in self._memory]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._memory.extend(_Scene(*scene) for scene in checkpoint.get("remembered_scenes", ()))

    def _cues(self, batch: Batch) -> list[_Scene]:
        crops = batch["crops"][batch["filled"]]
        if len(crops) == 0:
            return []
        cues = self.network.cues(crops.flatten(0, 1)).unflatten(0, (-1, 2))
        counts, identities = batch["filled"].sum(1).tolist(), batch["identities"][batch["filled"]]
        scenes = map(_Scene, cues.split(counts), torch.split(identities, counts), strict=True)
        return [scene for scene in scenes if len(scene.cues)]

    def _compare(self, scenes: list[_Scene]) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of each reference with each candidate, which pairs share a scene, and the loss."""
        parts, offsets = self.network.describe(torch.cat([s.cues for s in scenes]).flatten(0, 1))
        roles = (Description(parts[role::2], offsets[role::2]) for role in (0, 1))
        logits = self.network(*roles).float()
        numbers = torch.cat([logits.new_full((len(s.cues),), n) for n, s in enumerate(scenes)])
        together = numbers[:, None] == numbers
        identities = torch.cat([scene.identities for scene in scenes])
        repeated = (identities[:, None] == identities) & (identities > 0)
        same = torch.eye(len(logits), dtype=torch.bool, device=logits.device)
        # A table holds several wrong objects for each right one, and a false find is worse.
        loss = (
            _mean(functional.softplus(-logits[same]))
            + 2 * _mean(functional.softplus(logits[together & ~same]))
            + 8 * _mean(functional.softplus(logits[~together & ~repeated]))
        )
        return logits, together, loss

    def training_step(self, batch: Batch) -> Tensor:
        scenes = self._cues(batch)
        chosen = torch.randperm(len(self._memory), device="cpu")[: self._replayed_scenes]
        replayed = [self._memory[number].to(self.device) for number in chosen.tolist()]
        if self._replayed_scenes:  # all processes keep one memory, so rank 0 can save it
            self._memory.extend(gathered([scene.to("cpu") for scene in scenes]))
        if not (scenes or replayed):
            return 0 * self.network.bias  # the other processes wait for a gradient
        loss = self._compare(scenes + replayed)[2]
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch) -> Predictions | None:
        if not (scenes := self._cues(batch)):
            return None
        logits, together, loss = self._compare(scenes)
        right = logits.diagonal()
        best_wrong = (
            logits.masked_fill(~together, -torch.inf).diagonal_scatter(right - torch.inf).amax(1)
        )
        scores = {
            "val/loss": loss,
            "val/picks_right": (right > best_wrong).float().mean(),
            "val/accepts_right": (right > 0).float().mean(),
            "val/rejects_all_wrong": (best_wrong < 0).float().mean(),
        }
        self.log_dict(scores, batch_size=len(logits))
        if len(self.pictures) < MAX_PICTURES:
            count = len(scenes[0].cues)
            self.pictures.append(
                _picture(batch["crops"][batch["filled"]][:count], logits[0, :count])
            )
        counts = batch["filled"].sum(1).tolist()
        by_reference = enumerate(torch.split(logits.sigmoid(), counts))
        return {
            "objects": [row[:n] for row, n in zip(batch["objects"], counts, strict=True)],
            "probabilities": [torch.split(rows, counts, 1)[n] for n, rows in by_reference],
        }
