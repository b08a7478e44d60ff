"""Trains the segmenter."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..configs.models.segmenter import KIND as KIND
from ..configs.models.segmenter import Settings
from ..core.arrays import Image
from ..core.images import overlay_mask, resize
from ..datamodules.segmenter_examples import SegmenterExamples
from ..datamodules.shards import Batch
from ..networks.segmenter import CONTACT, OBJECT, TARGET, SegmenterNetwork
from .base import MAX_PICTURES, BaseModule, Predictions

# Of the picture. Were it not small beside an object, finding nothing would score well.
_SLACK_SHARE = 20 / (192 * 160)


def examples_per_sample(settings: Settings) -> int:
    return settings.examples_per_scene


def make_examples(settings: Settings) -> SegmenterExamples:
    size_px = (settings.window_width_px, settings.window_height_px)
    zoom = (settings.min_zoom, settings.max_zoom)
    return SegmenterExamples(
        settings.network,
        settings.examples_per_scene,
        size_px,
        zoom,
        settings.augment,
        settings.fixed_pairs,
    )


def _iou(predicted: Tensor, true: Tensor, slack_px: float) -> Tensor:
    """Per image and channel. The slack makes two empty masks agree."""
    both = (predicted * true).sum((2, 3))
    return (both + slack_px) / (predicted.sum((2, 3)) + true.sum((2, 3)) - both + slack_px)


def _picture(reference: Tensor, live: Tensor, found: Tensor) -> Image:
    """The reference, the target as found, and all objects with their contact lines."""
    image, masks = live.cpu().numpy(), found.cpu().numpy()
    objects = overlay_mask(image, masks[OBJECT], (60, 140, 255))
    objects[masks[CONTACT]] = (255, 0, 0)
    shown = resize(reference[..., :3].cpu().numpy(), len(image), len(image))
    return np.hstack([shown, overlay_mask(image, masks[TARGET]), objects])


class Module(BaseModule):
    monitor, monitor_mode = "val/mean_iou", "max"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network = SegmenterNetwork(settings.network)
        self._wrong_references = settings.wrong_references

    def _logits(self, batch: Batch) -> Tensor:
        logits: Tensor = self.network(batch["live"], self.network.condition(batch["reference"]))
        return logits.float().contiguous()

    def training_step(self, batch: Batch) -> Tensor:
        logits, labels = self._logits(batch), batch["labels"].float()
        entropy = functional.binary_cross_entropy_with_logits(logits, labels)
        # Cross-entropy alone would neglect small objects and thin lines.
        overlap = _iou(logits.sigmoid(), labels, _SLACK_SHARE * labels[0, 0].numel()).mean(0)
        loss = 5 * entropy + (1 - overlap) @ overlap.new_tensor([0.4, 1.0, 0.15])
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch) -> Predictions:
        if self._wrong_references:  # half a batch away, since neighbours share a scene
            references = batch["reference"]
            batch = batch | {"reference": references.roll(len(references) // 2, 0)}
        found, labels = self._logits(batch) > 0, batch["labels"]
        iou, present = (
            _iou(found.float(), labels.float(), 1e-3),
            labels[:, TARGET].flatten(1).any(1),
        )
        scores = {
            "val/mean_iou": iou[:, [TARGET, OBJECT]].mean(1),
            "val/object_iou": iou[:, OBJECT],
            "val/target_iou": iou[present, TARGET],
            "val/empty_when_absent": (iou[~present, TARGET] > 0.5).to(torch.float32),
        }
        for name, values in scores.items():
            if len(values):
                self.log(name, values.mean(), batch_size=len(values), prog_bar=name == self.monitor)
        for index in range(min(len(found), MAX_PICTURES - len(self.pictures))):
            self.pictures.append(
                _picture(batch["reference"][index], batch["live"][index], found[index])
            )
        unconditioned = _iou(found[:, [OBJECT]].float(), labels[:, [TARGET]].float(), 1e-3)
        return {
            "view": batch["view"],
            "object": [
                bytes(name).rstrip(b"\0").decode() for name in batch["object_name"].tolist()
            ],
            "present": present,
            "distractors": (labels[:, OBJECT] & ~labels[:, TARGET]).flatten(1).any(1),
            "image": batch["live"],
            "reference": batch["reference"],
            "target": found[:, TARGET],
            "objects": found[:, OBJECT],
            "contact": found[:, CONTACT],
            "true_target": labels[:, TARGET],
            "target_iou": iou[:, TARGET],
            "object_iou": iou[:, OBJECT],
            "unconditioned_iou": unconditioned[:, 0],
        }
