"""Trains the matcher, which checks the segmenter's candidates against the reference."""

from collections import deque

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..configs.models.matcher import Settings
from ..core import pairs
from ..core.arrays import Image
from ..datamodules.matcher_examples import MatcherExamples
from ..datamodules.shards import Batch
from ..networks.matcher import Description, MatcherNetwork
from .base import MAX_PICTURES, BaseModule

KIND = pairs.KIND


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


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(len(values), 1)


class Module(BaseModule):
    monitor, monitor_mode = "val/loss", "min"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network = MatcherNetwork(settings.network)
        self._memory: deque[Tensor] = deque(maxlen=settings.remembered_scenes)
        self._replayed_scenes = settings.replayed_scenes

    def _cues(self, batch: Batch) -> list[Tensor]:
        """Per scene, (objects, 2, F)."""
        crops = batch["crops"][batch["filled"]]
        if len(crops) == 0:
            return []
        cues = self.network.cues(crops.flatten(0, 1)).unflatten(0, (-1, 2))
        return [scene for scene in cues.split(batch["filled"].sum(1).tolist()) if len(scene)]

    def _compare(self, scenes: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of each reference with each candidate, which pairs share a scene, and the loss."""
        parts, offsets = self.network.describe(torch.cat(scenes).flatten(0, 1))
        roles = (Description(parts[role::2], offsets[role::2]) for role in (0, 1))
        logits = self.network(*roles).float()
        numbers = torch.cat([logits.new_full((len(s),), n) for n, s in enumerate(scenes)])
        together = numbers[:, None] == numbers
        same = torch.eye(len(logits), dtype=torch.bool, device=logits.device)
        # A table holds several wrong objects for each right one, and a false find is worse.
        loss = (
            _mean(functional.softplus(-logits[same]))
            + 2 * _mean(functional.softplus(logits[together & ~same]))
            + 8 * _mean(functional.softplus(logits[~together]))
        )
        return logits, together, loss

    def training_step(self, batch: Batch) -> Tensor | None:
        scenes = self._cues(batch)
        replayed = [
            self._memory[i] for i in torch.randperm(len(self._memory))[: self._replayed_scenes]
        ]
        self._memory.extend(scenes)
        if not (scenes or replayed):
            return None
        loss = self._compare(scenes + replayed)[2]
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch) -> None:
        if not (scenes := self._cues(batch)):
            return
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
            count = len(scenes[0])
            self.pictures.append(
                _picture(batch["crops"][batch["filled"]][:count], logits[0, :count])
            )
