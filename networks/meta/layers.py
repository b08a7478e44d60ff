"""The blocks and their attention heads. Maps are (N, C, H, W), in channels-last memory."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...configs.models.meta import MetaSettings
from ..deformable import deform_conv2d


class LayerNorm(nn.LayerNorm):
    """Scales in a step of its own: under `vmap`, torch's gets a wrong second derivative."""

    def forward(self, x: Tensor) -> Tensor:
        return self.bias.addcmul(functional.layer_norm(x, self.normalized_shape), self.weight)


class ChannelNorm(LayerNorm):
    """Layer normalisation of each cell's channels."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.movedim(1, -1)).movedim(-1, 1)


class DeformableConv(nn.Conv2d):
    """A convolution whose taps move by offsets that another one predicts, at first all zero."""

    def __init__(self, width: int, size: int, stride: int) -> None:
        super().__init__(width, width, size, stride, size // 2)
        self.offsets = nn.Conv2d(width, 2 * size**2, 3, stride, 1)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        stride, padding = self.stride[0], self.kernel_size[0] // 2
        return deform_conv2d(x, self.offsets(x), self.weight, self.bias, stride, padding)


def activated(convolution: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(convolution, ChannelNorm(convolution.out_channels), nn.ReLU())


class Block(nn.Module):
    """Two convolutions, then a 1D one across the channels, around a shortcut."""

    def __init__(self, settings: MetaSettings, size: int, stride: int) -> None:
        super().__init__()
        width, self._plain, self._stride = settings.width, settings.plain_layers, stride

        def layer(stride: int) -> nn.Module:
            if settings.deformable:
                return activated(DeformableConv(width, size, stride))
            return activated(nn.Conv2d(width, width, size, stride, size // 2))

        self.layers = nn.Sequential(layer(stride))
        if not self._plain:
            self.layers.extend([layer(1), nn.Conv2d(width, width, 1)])

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.layers(x)
        if self._plain:
            return change
        return change + (functional.avg_pool2d(x, 2, ceil_mode=True) if self._stride > 1 else x)


class KernelAttention(nn.Module):
    """x_i + gain φ(q_i)ᵀ (Σ_j φ(k_j) v_jᵀ) / (φ(q_i)ᵀ Σ_j φ(k_j)), with φ = softplus.

    Its cost is linear in the number of cells. `x` is (N, cells, C).
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.queries_and_keys = nn.Linear(width, 2 * (width // 4))
        self.values = nn.Linear(width, width)
        self.gain = nn.Parameter(torch.full((1,), 0.1))

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.gain.dtype)
        with torch.autocast(x.device.type, enabled=False):  # sums over all cells overflow float16
            queries, keys = functional.softplus(self.queries_and_keys(x)).chunk(2, -1)
            totals = queries @ keys.sum(1)[..., None] + 1e-6
            attended: Tensor = (self.gain * queries / totals) @ (keys.mT @ self.values(x))
        return x + attended


class Blocks(nn.Module):
    """From the stem's map to every head's features on the same grid, as (N, H, W, heads, C)."""

    def __init__(self, settings: MetaSettings) -> None:
        super().__init__()
        sizes, width = settings.kernel_sizes, settings.width
        self.blocks = nn.ModuleList(
            Block(settings, sizes[k % len(sizes)], 2 if k + 1 in settings.halving_blocks else 1)
            for k in range(settings.blocks)
        )
        self.heads = nn.ModuleList(
            nn.Sequential(
                KernelAttention(width) if settings.kernel_attention else nn.Identity(),
                nn.Linear(width, width),
                LayerNorm(width),
            )
            for _ in settings.head_weights
        )

    def forward(self, x: Tensor) -> Tensor:
        grid, maps, features = x.shape[2:], [], []
        for block in self.blocks:
            maps.append(x := block(x))
        for head, x in zip(self.heads, maps[-len(self.heads) :], strict=True):
            attended = head(x.flatten(2).mT).unflatten(1, x.shape[2:]).movedim(-1, 1)
            features.append(resized(attended, grid).movedim(1, -1))
        return torch.stack(features, 3)


def resized(x: Tensor, grid: torch.Size) -> Tensor:
    return x if x.shape[2:] == grid else functional.interpolate(x, grid, mode="bilinear")
