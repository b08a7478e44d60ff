"""Judges whether two cut-outs show the same object, on any of its faces and in any light."""

from typing import NamedTuple, cast

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..configs.models.matcher import MatcherSettings
from ..core.arrays import Array, Image, Mask
from .crops import object_crop
from .encoder import ResNetEncoder, masked_mean, normalised, timm_model
from .learned import Backbone, LearnedNetwork

CROP_PX = 84  # six of DINOv2's patches
_COLOUR_LEVELS = 6
_SHAPE_PX = 12
_EMBEDDING_WIDTH = 96


def matcher_crop(image: Image, mask: Mask, turn_rad: float = 0.0) -> Array:
    """The object with its long axis on the diagonal, which leaves only a half turn unknown."""
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    axis_rad = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    return object_crop(image, mask, CROP_PX, np.pi / 4 - axis_rad + turn_rad)


class _Cues(Backbone):
    """What needs no training: pretrained features, a colour histogram and the outline."""

    def __init__(self, settings: MatcherSettings) -> None:
        super().__init__()
        self.transformer = timm_model(settings.transformer, True, img_size=CROP_PX)
        self.encoder = ResNetEncoder(settings.encoder, pretrained=True, frozen=True)
        token, colours = self.transformer.num_features, _COLOUR_LEVELS**3
        self.widths: list[int] = [token, token, *self.encoder.widths[1:], colours, _SHAPE_PX**2]
        self.freeze()

    def forward(self, crops: Tensor) -> Tensor:
        image, alpha = normalised(crops[..., :3]), crops[:, None, ..., 3] / 255
        tokens = self.transformer.forward_features(image)
        patches = tokens[:, self.transformer.num_prefix_tokens :].mT.unflatten(2, (6, 6))
        pooled = [
            masked_mean(each, alpha).flatten(1) for each in (patches, *self.encoder(image)[1:])
        ]
        shape = functional.adaptive_avg_pool2d(alpha + alpha.flip(2, 3), _SHAPE_PX)
        cues = [tokens[:, 0], *pooled, self._colours(crops), (shape + shape.mT).flatten(1)]
        return torch.cat([functional.normalize(cue.float()) for cue in cues], dim=1)

    @staticmethod
    def _colours(crops: Tensor) -> Tensor:
        small = functional.avg_pool2d(crops.permute(0, 3, 1, 2) / 255, 3).flatten(2)
        levels = torch.arange(_COLOUR_LEVELS, device=crops.device)
        shares = 1 - (small[:, :3, :, None] * (_COLOUR_LEVELS - 1) - levels).abs()
        inside = small[:, 3] ** 6  # the rim is mixed with grey
        counts = torch.einsum("bp,bpi,bpj,bpk->bijk", inside, *shares.relu().unbind(1))
        return counts.flatten(1).sqrt()


class Description(NamedTuple):
    parts: Tensor  # (B, F): unit vectors side by side, one per cue and one that is learned
    offsets: Tensor  # (B, 2), as a reference and as a candidate: a common look proves less


class MatcherNetwork(LearnedNetwork):
    def __init__(self, settings: MatcherSettings) -> None:
        super().__init__()
        self.cues = _Cues(settings)
        inputs = sum(self.cues.widths)
        self.standardise = nn.BatchNorm1d(inputs, affine=False, momentum=0.02)
        self.embed = nn.Sequential(
            nn.Dropout(settings.dropout),
            nn.Linear(inputs, settings.width),
            nn.GELU(),
            nn.Linear(settings.width, _EMBEDDING_WIDTH + 2),
        )
        self._widths = [*self.cues.widths, _EMBEDDING_WIDTH]
        # Stored small and scaled up in use, so that they learn as fast as the layers do.
        self.log_part_weights = nn.Parameter(torch.tensor([0.0] * len(self.cues.widths) + [0.2]))
        self.bias = nn.Parameter(torch.tensor(-0.1))

    def describe(self, cues: Tensor) -> Description:
        mean = cast(Tensor, self.standardise.running_mean)
        embedding, offsets = self.embed(self.standardise(cues)).split(_EMBEDDING_WIDTH, dim=1)
        parts = torch.cat([cues - mean, embedding], dim=1)
        units = [functional.normalize(part) for part in torch.split(parts, self._widths, dim=1)]
        return Description(torch.cat(units, dim=1), offsets)

    def forward(self, references: Description, candidates: Description) -> Tensor:
        """Log-odds (references, candidates) of being the same object."""
        widths = torch.tensor(self._widths, device=self.bias.device)
        weights = (10 * self.log_part_weights).exp().repeat_interleave(widths)
        likeness = (references.parts * weights) @ candidates.parts.T
        return likeness + references.offsets[:, :1] + candidates.offsets[:, 1] + 50 * self.bias
