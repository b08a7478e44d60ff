"""An encoder of features, and a decoder that recovers labels from noise with the encoder's help."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...configs.models.actions import ActionSettings
from ..learned import LearnedNetwork
from .diffusion import ddim_steps
from .layers import dropout, window_layers
from .packing import Packing

_SAMPLING_SEED = 0


class FeatureInput(nn.Module):
    """Standardises padded features by the training set's statistics, and projects their frames."""

    mean: Tensor
    spread: Tensor

    def __init__(self, settings: ActionSettings) -> None:
        super().__init__()
        self._frame_rate, self._channel_rate = settings.frame_dropout, settings.channel_dropout
        self.project = nn.Linear(settings.feature_size, settings.encoder_width)
        self.register_buffer("mean", torch.zeros(settings.feature_size))
        self.register_buffer("spread", torch.ones(settings.feature_size))

    def forward(self, features: Tensor, packing: Packing) -> Tensor:
        project = self._project_some if self.training else self._project_all
        videos = [project(v[:length]) for v, length in zip(features, packing.lengths, strict=True)]
        return torch.cat(videos) + self.project.bias

    def _project_all(self, video: Tensor) -> Tensor:
        return (video - self.mean) @ (self.project.weight / self.spread).T

    def _project_some(self, video: Tensor) -> Tensor:
        """Dropout of whole frames and channels, which are skipped and not multiplied by zero."""
        rates = (self._frame_rate, self._channel_rate)
        frames, channels = (
            (torch.rand(count, device=video.device) >= rate).nonzero()[:, 0]
            for count, rate in zip(video.shape, rates, strict=True)
        )
        kept = video.index_select(0, frames).gather(1, channels.expand(len(frames), -1))
        scale = self.spread[channels] * (1 - rates[0]) * (1 - rates[1])
        weight = self.project.weight.T.index_select(0, channels) / scale[:, None]
        projected = (kept.sub_(self.mean[channels]) @ weight).float()
        return projected.new_zeros(len(video), weight.shape[1]).index_copy_(0, frames, projected)


class Encoder(nn.Module):
    def __init__(self, settings: ActionSettings) -> None:
        super().__init__()
        depth, width = settings.encoder_layers, settings.encoder_width
        self._shown = range(depth - 1, -1, -2)[: settings.condition_layers]
        self.condition_width = len(self._shown) * width
        self.input = FeatureInput(settings)
        design = (settings.window, settings.normalisation, settings.encoder_dropout)
        self.layers = window_layers(depth, settings.encoder_blocks, width, *design)
        self.shifts = nn.Parameter(torch.zeros(depth, 1, 2, width))  # of queries and keys
        self.classify = nn.Linear(width, len(settings.classes))

    def forward(self, features: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        """The encoder's own logits (N, classes), and the decoder's condition (N, its width)."""
        frames, shown = self.input(features, packing), []
        for number, (layer, shift) in enumerate(zip(self.layers, self.shifts, strict=True)):
            frames = layer(frames, shift, packing)
            if number in self._shown:
                shown.append(frames)
        return self.classify(frames).float(), torch.cat(shown, 1)


class Guidance(NamedTuple):
    """All that the decoder takes from the condition. It is the same at every sampling step."""

    offset: Tensor | float  # added to its input
    shifts: Sequence[Tensor]  # per layer, added to the queries and keys


class Decoder(nn.Module):
    def __init__(self, settings: ActionSettings, condition_width: int) -> None:
        super().__init__()
        depth, width = settings.decoder_layers, settings.decoder_width
        self._settings, wide = settings, settings.noise_level_width
        self.level = nn.Sequential(
            nn.Linear(wide // 2 * 2, wide),
            nn.SiLU(),
            nn.Linear(wide, wide),
            nn.SiLU(),
            nn.Linear(wide, width),
        )
        self.condition = nn.Linear(condition_width, depth * 2 * width)
        self.direct = nn.Linear(condition_width, width) if settings.direct_condition else None
        self.input = nn.Linear(len(settings.classes), width)
        design = (settings.window, settings.normalisation, settings.decoder_dropout)
        self.layers = window_layers(depth, settings.decoder_blocks, width, *design)
        self.classify = nn.Linear(width, len(settings.classes))

    def embed_levels(self, levels: Tensor) -> Tensor:
        """A row for each noise level."""
        count = self._settings.noise_level_width // 2
        angles = levels[:, None] * torch.logspace(0, -4, count, device=levels.device)
        embedded: Tensor = self.level(torch.cat([angles.sin(), angles.cos()], 1))
        return embedded.float()

    def guidance(self, condition: Tensor) -> Guidance:
        kept = dropout(condition, self._settings.decoder_dropout * self.training)
        shifts = self.condition(kept).view(len(condition), len(self.layers), 2, -1).unbind(1)
        return Guidance(0.0 if self.direct is None else self.direct(kept), shifts)

    def forward(self, noisy: Tensor, level: Tensor, guidance: Guidance, packing: Packing) -> Tensor:
        """Logits of the clean labels, (N, classes). `level` is embedded, for all frames or each."""
        shares = (noisy / (2 * self._settings.label_scale) + 0.5).clamp_(0, 1)
        frames = self.input(shares) + (level + guidance.offset)
        for layer, shift in zip(self.layers, guidance.shifts, strict=True):
            frames = layer(frames, shift, packing)
        logits: Tensor = self.classify(frames)
        return logits.float()


class ActionNetwork(LearnedNetwork):
    def __init__(self, settings: ActionSettings) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = Encoder(settings)
        self.decoder = Decoder(settings, self.encoder.condition_width)

    @torch.no_grad()
    def sample(self, features: Tensor, lengths: Sequence[int], steps: int | None = None) -> Tensor:
        """Class probabilities (B, T, classes), by DDIM, for padded features (B, T, D)."""
        settings, packing = self.settings, Packing(lengths, features.device)
        guidance = self.decoder.guidance(self.encoder(features, packing)[1])
        schedule = ddim_steps(steps or settings.steps, settings.eta)
        levels = torch.tensor([step.level for step in schedule], device=features.device)
        noise = _noise(settings, lengths, features.device)
        noisy = next(noise)
        for step, level in zip(schedule, self.decoder.embed_levels(levels), strict=True):
            # Torch's softmax is slow along a short last axis.
            probabilities = self.decoder(noisy, level, guidance, packing).T.softmax(0).T
            clean = (2 * probabilities - 1) * settings.label_scale
            noisy = step.noisy * noisy + step.clean * clean + step.fresh * next(noise)
        return packing.pad(probabilities)


def _noise(
    settings: ActionSettings, lengths: Sequence[int], device: torch.device
) -> Iterator[Tensor]:
    """(N, classes) again and again. Each video has its own stream, whatever its batch or device."""
    streams = [(length, torch.Generator().manual_seed(_SAMPLING_SEED)) for length in lengths]
    classes = len(settings.classes)
    while True:
        draws = [torch.randn(length, classes, generator=stream) for length, stream in streams]
        yield settings.temperature * torch.cat(draws).to(device)
