"""A model of your own, in one file: it marks every object on the table. See docs/new-model.md.

python train.py model=examples/object_masks.py data=data/pairs out=runs/object_masks
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from showonce.configs.loader import check_range
from showonce.configs.models.optimiser import OptimiserSettings
from showonce.core import pairs
from showonce.core.images import overlay_mask, resize
from showonce.core.shards import Sample
from showonce.datamodules.shards import Batch, Example, MakeExamples
from showonce.lightning_modules.base import MAX_PICTURES, BaseModule
from showonce.networks.learned import LearnedNetwork

KIND = pairs.KIND


@dataclass
class NetworkSettings:
    width: int = 16  # channels
    width_px: int = 96  # of the pictures that it sees
    height_px: int = 72

    def __post_init__(self) -> None:
        for key in ("width", "width_px", "height_px"):
            check_range(f"module.network.{key}", getattr(self, key), 1, 1024)


@dataclass
class Settings:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
    flip_share: float = 0.5  # of training pictures, that are mirrored


def examples_per_sample(settings: Settings) -> int:
    return 2


def make_examples(settings: Settings) -> MakeExamples:
    return partial(_examples, settings)  # unlike a lambda, it can be sent to a worker


def _examples(
    settings: Settings, sample: Sample, rng: np.random.Generator, training: bool
) -> list[Example]:
    views, examples = pairs.decode_pairs(sample).views, []
    size_px = (settings.network.width_px, settings.network.height_px)
    for index in rng.choice(len(views), examples_per_sample(settings), replace=False):
        image = resize(views[index].image, *size_px)
        mask = resize(np.uint8(255) * (views[index].instances > 0), *size_px) > 127
        if training and rng.random() < settings.flip_share:
            image, mask = image[:, ::-1].copy(), mask[:, ::-1].copy()
        examples.append({"image": image, "mask": mask})
    return examples


class Network(LearnedNetwork):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.layers, inputs = nn.Sequential(), 3
        for spacing in (1, 2, 4, 8, 1):
            convolution = nn.Conv2d(inputs, settings.width, 3, padding=spacing, dilation=spacing)
            self.layers.extend([convolution, nn.BatchNorm2d(settings.width), nn.ReLU()])
            inputs = settings.width
        self.layers.append(nn.Conv2d(inputs, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        """(B, H, W) logits, from (B, H, W, 3) uint8 pictures."""
        planes = images.permute(0, 3, 1, 2) / 255
        logits: Tensor = self.layers(planes - planes.mean((2, 3), keepdim=True))
        return logits[:, 0].float()


class Module(BaseModule):
    monitor, monitor_mode = "val/iou", "max"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network = Network(settings.network)

    def training_step(self, batch: Batch) -> Tensor:
        logits = self.network(batch["image"])
        loss = functional.binary_cross_entropy_with_logits(logits, batch["mask"].float())
        self.log("train/loss", loss)
        return loss

    def validation_step(self, batch: Batch) -> dict[str, Tensor]:
        found, true = self.network(batch["image"]) > 0, batch["mask"]
        iou = torch.nan_to_num((found & true).sum((1, 2)) / (found | true).sum((1, 2)), nan=1)
        self.log("val/iou", iou.mean(), batch_size=len(iou))
        for index in range(min(len(iou), MAX_PICTURES - len(self.pictures))):
            image, mask = batch["image"][index].cpu().numpy(), found[index].cpu().numpy()
            self.pictures.append(overlay_mask(image, mask))
        return {"image": batch["image"], "objects": found, "iou": iou}  # its predictions
