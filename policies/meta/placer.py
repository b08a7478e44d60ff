"""Adapts to one demonstration, and says where its object goes in a new scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...configs.models.meta import SIDE_STEP_PX, MetaSettings
from ...core.arrays import Array, Image
from ...core.episodes import KEYFRAMES
from ...core.errors import ShowonceError
from ...core.images import check_image, resize
from ...networks.loading import load_network
from ...networks.meta.adapted import Adapted
from ...networks.meta.network import MetaNetwork
from .lining_up import lined_up

_MAX_ASPECT = 4.0


@dataclass(frozen=True, eq=False)
class Goal:
    pixel: tuple[float, float] | None  # (x, y) of the middle of the bin's mouth; None: no match
    heat_map: Array  # HxW float32. Over a bin, it sums to the confidence in that bin
    confidence: float  # 0 to 1: in the bin at the heat map's peak


class Placer:
    """`keyframes` are three pictures from one place: before, on the way, and after the move."""

    def __init__(self, keyframes: Sequence[Image], weights: str | Path | None = None) -> None:
        if len(keyframes) != KEYFRAMES:
            raise ShowonceError(
                f"Give {KEYFRAMES} keyframes (before, on the way and after), not {len(keyframes)}."
            )
        images = [check_image(image, f"keyframes[{n}]") for n, image in enumerate(keyframes)]
        aspects = [image.shape[1] / image.shape[0] for image in images]
        if max(aspects) > 1.02 * min(aspects):
            sizes = ", ".join(f"{image.shape[1]}x{image.shape[0]}" for image in images)
            raise ShowonceError(f"The keyframes differ in shape ({sizes}). Keep the camera still.")
        network, _ = load_network(MetaNetwork, MetaSettings, "meta", weights)
        self._settings = network.settings
        size_px = self._working_size_px(images[0])
        self._adapted = Adapted(network, lined_up([resize(image, *size_px) for image in images]))

    def __call__(self, image: Image) -> Goal:
        image = check_image(image, "image")
        size_px = image.shape[1::-1]
        goals = self._adapted(resize(image, *self._working_size_px(image)))
        x, y = (goals.points.numpy() * size_px - 0.5).clip(0, np.subtract(size_px, 1))
        heat = goals.heat_maps.numpy()
        return Goal(
            (float(x), float(y)) if goals.found else None,
            cv2.resize(heat * (heat.size / (size_px[0] * size_px[1])), size_px),
            min(float(goals.confidences), 1.0),
        )

    def _working_size_px(self, image: Image) -> tuple[int, int]:
        """As many pixels as in training, in about the picture's own shape."""
        settings, size_px = self._settings, np.array(image.shape[1::-1])
        if size_px.max() > _MAX_ASPECT * size_px.min():
            raise ShowonceError(
                f"A {size_px[0]}x{size_px[1]} picture is over {_MAX_ASPECT:g} times as long as it "
                "is wide. Crop it to the table."
            )
        scale = np.sqrt(settings.width_px * settings.height_px / size_px.prod())
        width_px, height_px = SIDE_STEP_PX * (scale * size_px / SIDE_STEP_PX).round().clip(1)
        return int(width_px), int(height_px)
