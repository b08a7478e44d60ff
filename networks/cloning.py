"""The networks of behavioural cloning, and of the residual that corrects it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .learned import LearnedNetwork

CODE_SIZE = 64
STATE_SIZE = CODE_SIZE + 6 + 1  # the image's code, the cloned twist and the progress
RESIDUAL_AXES = (0, 1, 2, 5)  # of a twist: the paper's four degrees of freedom
RESIDUAL_WIDTHS = (64, 64)
_CHANNELS, _WIDTH, _CONTRAST = 32, 128, 4.0


@dataclass
class CloningShape:
    width_px: int
    height_px: int
    duration_s: float  # of the demonstration
    waves: int  # cosines that tell the time; 0 for a network that sees only the image
    openings_m: list[float | None]  # among which it chooses; None tells the gripper nothing


@dataclass
class ResidualShape:
    cloning: CloningShape
    bounds: list[float]  # of the residual along RESIDUAL_AXES, in m/s and rad/s

    def __post_init__(self) -> None:
        if isinstance(self.cloning, dict):  # as it is read from a file
            self.cloning = CloningShape(**self.cloning)


class CloningNetwork(LearnedNetwork):
    """From a wrist image to the tool's twist along its own axes, and the gripper's opening."""

    twist_unit: Tensor
    twist_range: Tensor

    def __init__(self, shape: CloningShape) -> None:
        super().__init__()
        self.shape = shape
        cells = -(-shape.width_px // 8) * -(-shape.height_px // 8)
        self.encoder = nn.Sequential(
            nn.Conv2d(3, _CHANNELS // 2, 5, 2, 2),
            nn.ReLU(),
            nn.Conv2d(_CHANNELS // 2, _CHANNELS, 3, 2, 1),
            nn.ReLU(),
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, 2, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(cells * _CHANNELS, CODE_SIZE),
            nn.LayerNorm(CODE_SIZE),
        )
        self.head = nn.Sequential(
            nn.Linear(CODE_SIZE + shape.waves, _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, 6 + len(shape.openings_m)),
        )
        self.register_buffer("twist_unit", torch.ones(6))
        self.register_buffer("twist_range", torch.zeros(2, 6))  # the least and most in training

    def forward(self, images: Tensor, progress: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Twists (B, 6) in `twist_unit`, a score for each opening, and the images' codes.

        Images are (B, 3, H, W) from 0 to 1. Progress (B,) is the time over the demonstration's.
        """
        relative = images / (images.mean((2, 3), keepdim=True) + 0.02)  # whatever the light
        contrast = _CONTRAST * (relative - relative.mean((2, 3), keepdim=True))
        code = self.encoder(contrast.contiguous(memory_format=torch.channels_last))
        orders = torch.arange(1, self.shape.waves + 1, device=images.device)
        clock = torch.cos(torch.pi * progress.clamp(0, 1)[:, None] * orders)
        output = self.head(torch.cat([code, clock], 1))
        return output[:, :6], output[:, 6:], code


class ResidualNetwork(LearnedNetwork):
    """`actor` has the layout of stable-baselines3's, so that its weights can be copied."""

    def __init__(self, shape: ResidualShape) -> None:
        super().__init__()
        self.shape, self.cloning = shape, CloningNetwork(shape.cloning)
        first, second = RESIDUAL_WIDTHS
        last = nn.Linear(second, len(RESIDUAL_AXES))
        nn.init.zeros_(last.weight)  # so that learning starts from the cloned policy
        nn.init.zeros_(last.bias)
        self.actor = nn.Sequential(
            nn.Linear(STATE_SIZE, first),
            nn.ReLU(),
            nn.Linear(first, second),
            nn.ReLU(),
            last,
            nn.Tanh(),
        )
