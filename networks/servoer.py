"""DOME's servoing network: three Siamese CNNs over the segmented live and bottleneck images."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..configs.models.servoer import ServoerSettings
from ..core.arrays import Array, Image, Mask
from ..core.errors import ShowonceError
from ..core.images import resize
from ..core.pairs import ServoError, centroid_px
from .crops import enclosing_circle_px, square_crop
from .learned import LearnedNetwork
from .loading import load_network

ANGLE_BINS = 72
_RADIUS_BINS = 16


class ServoInput(NamedTuple):
    """A segmented image, as premultiplied RGB and mask, uint8."""

    whole: Array  # squeezed to a square
    polar: Array  # about the object's centroid: angles down, radii across


class ServoOutput(NamedTuple):
    e_xy: Tensor  # (B, 2), in image widths and heights
    log_e_s: Tensor  # (B,)
    angle_logits: Tensor  # (B, ANGLE_BINS), from no turn onwards

    @property
    def e_r_rad(self) -> Tensor:
        """The mean of the likeliest mode, or the nearest of a symmetric object's equal modes."""
        angles_rad = torch.arange(ANGLE_BINS, device=self.e_xy.device) * (2 * np.pi / ANGLE_BINS)
        logits = self.angle_logits.float()
        mode_rad = angles_rad[(logits + 0.5 * angles_rad.cos()).argmax(dim=1, keepdim=True)]
        near = logits.softmax(dim=1) * ((angles_rad - mode_rad).cos() > 0.96)
        return torch.atan2(near @ angles_rad.sin(), near @ angles_rad.cos())


def servo_input(settings: ServoerSettings, image: Image, mask: Mask) -> ServoInput:
    if not mask.any():
        raise ShowonceError("The servoer needs a mask that is not empty.")
    segmented = cv2.copyTo(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA), mask.astype(np.uint8))
    size_px = 3 * _RADIUS_BINS
    crop = square_crop(segmented, centroid_px(mask), 1.15 * enclosing_circle_px(mask)[1], size_px)
    middle, flags = ((size_px - 1) / 2,) * 2, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    polar = cv2.warpPolar(crop, (_RADIUS_BINS, ANGLE_BINS), middle, size_px / 2, flags)
    return ServoInput(resize(segmented, settings.image_px, settings.image_px), polar)


def _planes(pictures: Tensor) -> Tensor:
    return pictures.permute(0, 3, 1, 2) / 255


class _MassTower(nn.Module):
    """Weighs each of the object's pixels, (B, H, W). Position and size are its moments."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(4, width, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(width, width, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, 1, 1),
            nn.ReLU(),
            nn.Conv2d(width, 16, 3, 1, 1),
            nn.PixelShuffle(4),
        )

    def forward(self, whole: Tensor) -> Tensor:
        planes = _planes(whole)
        return functional.softplus(self.layers(planes)[:, 0].float()) * planes[:, 3] + 1e-7


class _RingTower(nn.Module):
    """Describes each direction from the object's centre, (B, C, angles). A turn only shifts it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in ((4, width), (width, 2 * width), (2 * width, 2 * width)):
            conv = nn.Conv2d(inputs, outputs, (5, 3), (1, 2), (0, 1), bias=False)
            layers += [nn.CircularPad2d((0, 0, 2, 2)), conv, nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(
            *layers, nn.Conv2d(2 * width, 2 * width, (1, _RADIUS_BINS // 8))
        )

    def forward(self, polar: Tensor) -> Tensor:
        rings = self.layers(_planes(polar))[..., 0].float()
        return functional.normalize(rings.flatten(1)).reshape(rings.shape)


def _circular_correlation(first: Tensor, second: Tensor) -> Tensor:
    """(B, turns) from two of (B, C, angles). Not by FFT: ONNX lacks complex numbers."""
    with torch.autocast(first.device.type, enabled=False):
        products = (first.mT @ second).flatten(1)
    angles = torch.arange(ANGLE_BINS, device=first.device)
    return products[:, angles * ANGLE_BINS + (angles + angles[:, None]) % ANGLE_BINS].sum(2)


class ServoerNetwork(LearnedNetwork):
    def __init__(self, settings: ServoerSettings) -> None:
        super().__init__()
        self.settings = settings
        self.position, self.scale = _MassTower(settings.width), _MassTower(settings.width)
        self.rotation = _RingTower(settings.width)
        self.log_sharpness = nn.Parameter(torch.tensor(3.5))

    def _centre(self, whole: Tensor) -> Tensor:
        mass = self.position(whole)
        along = torch.arange(mass.shape[1], device=mass.device) / mass.shape[1]
        moments = torch.stack([(mass.sum(axis) * along).sum(1) for axis in (1, 2)], dim=1)
        centre: Tensor = moments / mass.sum((1, 2))[:, None]
        return centre

    def forward(self, whole: Tensor, polar: Tensor) -> ServoOutput:
        """Both are (B, 2, h, w, 4): the bottleneck's `ServoInput`, then the live one."""
        pairs = (-1, 2)
        centres = torch.unflatten(self._centre(whole.flatten(0, 1)), 0, pairs)
        log_sizes = self.scale(whole.flatten(0, 1)).sum((1, 2)).log().unflatten(0, pairs)
        rings = self.rotation(polar.flatten(0, 1)).unflatten(0, pairs)
        return ServoOutput(
            centres[:, 1] - centres[:, 0],
            log_sizes[:, 0] - log_sizes[:, 1],
            _circular_correlation(rings[:, 0], rings[:, 1]) * self.log_sharpness.exp(),
        )


class ServoPredictor:
    """Predicts how live images differ from one bottleneck image."""

    def __init__(
        self, reference: Image, reference_mask: Mask, weights: str | Path | None = None
    ) -> None:
        self._network, self.weights_path = load_network(
            ServoerNetwork, ServoerSettings, "servoer", weights
        )
        self._reference = servo_input(self._network.settings, reference, reference_mask)

    @torch.inference_mode()
    def __call__(self, image: Image, mask: Mask) -> ServoError:
        live = servo_input(self._network.settings, image, mask)
        pairs = zip(self._reference, live, strict=True)
        output = self._network(*(torch.from_numpy(np.stack(pair))[None] for pair in pairs))
        e_x, e_y = output.e_xy[0].numpy() * image.shape[1::-1]
        return ServoError(
            (float(e_x), float(e_y)), output.log_e_s.exp().item(), output.e_r_rad.item()
        )
