"""The network of Coarse-to-Fine imitation: from a top view to the planar pose of one object.

Each cell of a grid votes for the pose and says how near it is to the object. Having no dense
layer, the network trains on small crops and runs on a view of any size.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .encoder import normalised

_WIDTH, _STRIDE_PX = 32, 4
_DILATIONS = (1, 2, 2, 1)
_OFFSET_PX = 8.0  # the unit of a vote
_NEAR_PX = 6.0  # the spread of the cells that are taught to vote
# A symmetric object cancels the lower harmonics of its yaw, and the higher ones still tell it.
_HARMONICS = 4
_YAW_STEPS = 1440
_POSITION_WEIGHT, _YAW_WEIGHT = 0.5, 8.0


def _layer(inputs: int, outputs: int, side: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, side, stride, side // 2 * dilation, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _harmonics(yaws_rad: Tensor) -> Tensor:
    """(N,) as the cosines and sines (N, 2 H) of its multiples."""
    angles_rad = yaws_rad[:, None] * torch.arange(1, _HARMONICS + 1, device=yaws_rad.device)
    return torch.cat([angles_rad.cos(), angles_rad.sin()], 1)


class CtfNetwork(nn.Module):
    """Views are (B, H, W, 3) uint8. Poses are (B, 3): x and y in pixels from the centre, yaw."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(3, _WIDTH // 2, 5, 2), _layer(_WIDTH // 2, _WIDTH, 3, 2))
        self.blocks = nn.ModuleList(_layer(_WIDTH, _WIDTH, 3, 1, each) for each in _DILATIONS)
        self.head = nn.Sequential(
            _layer(_WIDTH, 2 * _WIDTH, 1), nn.Conv2d(2 * _WIDTH, 3 + 2 * _HARMONICS, 1)
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, views: Tensor) -> Tensor:
        """The poses, by the votes of the cells around the one that is nearest to the object."""
        cells_px, logits, votes = self._votes(views)
        peaks_px = cells_px[logits.argmax(1)]
        is_far = (cells_px - peaks_px[:, None]).norm(dim=2) > 2.5 * _NEAR_PX
        means = (logits.masked_fill(is_far, -math.inf).softmax(1)[..., None] * votes).sum(1)
        yaws_rad = torch.linspace(-math.pi, math.pi, _YAW_STEPS + 1, device=views.device)
        best = (means[:, 2:] @ _harmonics(yaws_rad).T).argmax(1)
        return torch.cat([means[:, :2], yaws_rad[best, None]], 1)

    def loss(self, views: Tensor, poses: Tensor) -> Tensor:
        cells_px, logits, votes = self._votes(views)
        positions_px = poses[:, None, :2]
        nearness = (-(cells_px - positions_px).square().sum(2) / (2 * _NEAR_PX**2)).softmax(1)
        position = (votes[..., :2] - positions_px).abs().sum(2)
        yaw = (votes[..., 2:] - _harmonics(poses[:, 2])[:, None]).square().mean(2)
        voting = (nearness * (_POSITION_WEIGHT * position + _YAW_WEIGHT * yaw)).sum(1).mean()
        return functional.cross_entropy(logits, nearness) + voting

    def _votes(self, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of the N cells: where they are (N, 2), their logits (B, N), and votes (B, N, 2 + 2 H)."""
        features = self.stem(normalised(views))
        for block in self.blocks:
            features = features + block(features)
        outputs = self.head(features).permute(0, 2, 3, 1).flatten(1, 2)
        rows_px, columns_px = (
            torch.arange(0, side_px, _STRIDE_PX, device=views.device) - (side_px - 1) / 2
            for side_px in views.shape[1:3]
        )
        cells_px = torch.cartesian_prod(rows_px, columns_px).flip(1)
        positions_px = cells_px + _OFFSET_PX * outputs[..., 1:3]
        return cells_px, outputs[..., 0], torch.cat([positions_px, outputs[..., 3:]], 2)
