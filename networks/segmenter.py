"""DOME's image-conditioned U-Net, with its FiLM, Tiling and Concatenation variants."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..configs.models.segmenter import SegmenterSettings
from ..core.arrays import Array, Image, Mask
from ..core.images import resize
from .crops import object_crop, with_alpha
from .encoder import ResNetEncoder, masked_mean, normalised
from .learned import LearnedNetwork

# The output's channels: the reference's object, any object, and lines where two objects meet.
TARGET, OBJECT, CONTACT = range(3)
_CONDITION_WIDTH = 256


def reference_input(
    settings: SegmenterSettings, image: Image, mask: Mask, turn_rad: float = 0.0
) -> Array:
    """What the network is shown of the reference. An empty mask asks for no object at all."""
    size_px = settings.reference_px
    if not mask.any():
        return np.zeros((size_px, size_px, 4), np.uint8)
    if settings.crop_reference:
        return object_crop(image, mask, size_px, turn_rad)
    return resize(with_alpha(image, np.ones_like(mask)), size_px, size_px)


@dataclass(frozen=True)
class Condition:
    """An encoded reference, which can be kept for many live images."""

    image: Tensor  # (B, 3, h, w)
    pooled: list[Tensor]  # per level, (B, C, 1, 1): the mean features of the object
    vector: Tensor  # (B, 256, 1, 1)


def _convolution(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class _DecoderLevel(nn.Module):
    def __init__(self, skip: int, below: int, width: int, film: bool, similarity: bool) -> None:
        super().__init__()
        self.lateral = _convolution(skip, width, 1)
        self.from_below = nn.Conv2d(below, width, 1) if below else None
        self.first, self.second = _convolution(width, width), _convolution(width, width)
        self.film = nn.Conv2d(_CONDITION_WIDTH, 2 * width, 1) if film else None
        self.key = nn.Conv2d(skip, width, 1) if similarity else None
        self.from_similarity = nn.Conv2d(1, width, 1) if similarity else None
        if self.film is not None:
            nn.init.zeros_(self.film.weight)

    def forward(self, skip: Tensor, below: Tensor | None, pooled: Tensor, vector: Tensor) -> Tensor:
        x: Tensor = self.lateral(skip)
        if self.from_below is not None:
            x = x + functional.interpolate(self.from_below(below), x.shape[2:], mode="bilinear")
        if self.key is not None and self.from_similarity is not None:
            keys, query = (functional.normalize(self.key(f)) for f in (skip, pooled))
            x = x + self.from_similarity(3 * (keys * query).sum(1, keepdim=True))
        x = functional.relu(x)
        change = self.first(x)
        if self.film is not None:
            gain, shift = self.film(vector).chunk(2, dim=1)
            change = torch.addcmul(shift, change, 1 + gain)
        return functional.relu(x + self.second(functional.relu(change)))


class SegmenterNetwork(LearnedNetwork):
    def __init__(self, settings: SegmenterSettings) -> None:
        super().__init__()
        self.settings = settings
        self._stacked = settings.conditioning == "concatenation"
        frozen = settings.pretrained and not self._stacked  # a six-channel stem has to learn
        encoder = partial(
            ResNetEncoder, settings.encoder, settings.pretrained, width=settings.encoder_width
        )
        self.encoder = encoder(frozen, 6 if self._stacked else 3)
        skips = self.encoder.widths
        if not self._stacked:
            self.reference_encoder = self.encoder if frozen else encoder(False)
            self.describe = nn.Sequential(
                nn.BatchNorm2d(sum(skips)), nn.Conv2d(sum(skips), _CONDITION_WIDTH, 1), nn.ReLU()
            )
        tiled = skips if settings.conditioning == "tiling" else []
        self.tilers = nn.ModuleList(nn.Conv2d(c + _CONDITION_WIDTH, c, 1) for c in tiled)
        for weight in (p for p in self.tilers.parameters() if p.ndim == 4):
            nn.init.dirac_(weight)  # at first the encoder's features pass unchanged
        widths = [settings.width * factor for factor in (1, 2, 4, 6, 8)]
        film = settings.conditioning == "film"
        compares = settings.similarity_maps and not self._stacked
        self.decoder = nn.ModuleList(
            _DecoderLevel(skip, below, width, film, compares and level in (1, 2, 3))
            for level, (skip, below, width) in enumerate(
                zip(skips, [*widths[1:], 0], widths, strict=True)
            )
        )
        self.head = nn.Conv2d(widths[0], 3, 1)
        self.head.load_state_dict({"bias": torch.tensor([-3.5, -2, -5])}, strict=False)  # priors
        self.to(memory_format=torch.channels_last)

    def condition(self, reference: Tensor) -> Condition:
        """Encodes (B, h, w, 4) from `reference_input`."""
        image = normalised(reference[..., :3])
        if self._stacked:
            unused = image.new_empty(0)
            return Condition(image, [unused] * len(self.decoder), unused)
        alpha = reference[:, None, ..., 3] / 255
        pooled = [masked_mean(features, alpha) for features in self.reference_encoder(image)]
        return Condition(image, pooled, self.describe(torch.cat(pooled, dim=1)))

    def forward(self, live: Tensor, condition: Condition) -> Tensor:
        """Logits (B, 3, H, W) for live images (B, H, W, 3) uint8."""

        def tile(level: int, features: Tensor) -> Tensor:
            tiles = condition.vector.expand(len(features), -1, *features.shape[2:])
            mixed: Tensor = self.tilers[level](torch.cat([features, tiles], dim=1))
            return mixed

        x = normalised(live)
        if self._stacked:
            reference = functional.interpolate(condition.image, x.shape[2:], mode="bilinear")
            x = torch.cat([x, reference.expand_as(x)], dim=1)
        pyramid, decoded = self.encoder(x, tile if self.tilers else None), None
        for level, skip, pooled in reversed(
            list(zip(self.decoder, pyramid, condition.pooled, strict=True))
        ):
            decoded = level(skip, decoded, pooled, condition.vector)
        return functional.interpolate(self.head(decoded), live.shape[1:3], mode="bilinear")
