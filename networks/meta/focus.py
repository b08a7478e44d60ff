"""Finds where a demonstration put its object, which is where the inner loss looks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...configs.models.meta import MetaSettings
from .layers import activated, resized

_CHANGE_CHANNELS = 14


def _changes(keyframes: Tensor) -> Tensor:
    """What differs between (N, 3, 3, H, W) keyframes, at half their size."""
    frames = torch.unflatten(functional.avg_pool2d(keyframes.flatten(0, 1), 2), 0, (-1, 3)) / 64
    # A shadow scales the channels alike, so it leaves their shares as they were.
    shares = (frames + 0.2) / (frames + 0.2).mean(2, keepdim=True)
    later, earlier = [1, 2, 2], [0, 0, 1]
    steps = frames[:, later] - frames[:, earlier]
    tints = (shares[:, later] - shares[:, earlier])[:, :2]
    # How much changed is the cue that any hand, gripper or object gives, whatever its colour.
    amounts = torch.cat([steps.abs().sum(2), 3 * tints.abs().sum(2)], 1).tanh()
    changes = torch.cat([amounts, steps[:, :2].flatten(1, 2), frames[:, 2] - 2], 1)
    return changes.contiguous(memory_format=torch.channels_last)


class _Stage(nn.Module):
    """Halves the map, then refines it around shortcuts."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.halve = activated(nn.Conv2d(inputs, width, 3, 2, 1))
        self.refine = nn.ModuleList(activated(nn.Conv2d(width, width, 3, 1, 1)) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        halved: Tensor = self.halve(x)
        for layer in self.refine:
            halved = halved + layer(halved)
        return halved


class Focus(nn.Module):
    """A small U-Net on the keyframes' changes, the first one's features and the last one's."""

    def __init__(self, settings: MetaSettings) -> None:
        super().__init__()
        width, wide, patch = settings.width, 4 * settings.width // 3, settings.stem_stride // 4
        self.change = nn.Sequential(
            nn.Conv2d(_CHANGE_CHANNELS, width // 2, patch, patch),
            nn.ReLU(),
            activated(nn.Conv2d(width // 2, width, 4, 2, 1)),
        )
        self.first = nn.Linear(len(settings.head_weights) * width, width)
        self.last = nn.Conv2d(width, width, 1)
        self.fine = activated(nn.Conv2d(width, width, 3, 1, 1))
        self.middle, self.coarse = _Stage(width, wide), _Stage(wide, wide)
        self.merge = nn.Sequential(
            activated(nn.Conv2d(wide, wide, 3, 1, 1)), activated(nn.Conv2d(wide, width, 3, 1, 1))
        )
        self.logits = nn.Sequential(
            activated(nn.Conv2d(width, width // 2, 3, 1, 1)), nn.Conv2d(width // 2, 1, 1)
        )

    def forward(self, keyframes: Tensor, first_features: Tensor, last_map: Tensor) -> Tensor:
        """Logits (N, h, w), from uint8 (N, 3, H, W, 3), the blocks' output and the stem's."""
        change = self.change(_changes(keyframes.movedim(-1, 2).contiguous().to(last_map.dtype)))
        scene = self.first(first_features.flatten(3)).movedim(-1, 1) + self.last(last_map)
        fine = change + self.fine(change + scene / 2)
        middle = self.middle(fine)
        middle = self.merge(middle + resized(self.coarse(middle), middle.shape[2:]))
        logits: Tensor = self.logits(fine + resized(middle, fine.shape[2:]))
        return logits[:, 0]
