"""Labels the frames of one video from their features."""

from pathlib import Path

import numpy as np
import torch

from ...configs.loader import check_range
from ...configs.models.actions import NOISE_LEVELS, ActionSettings
from ...core.arrays import Array
from ...core.errors import ShowonceError
from ..loading import load_network
from .network import ActionNetwork


class ActionPredictor:
    """`weights` is a .safetensors file or a run's folder; by default, the shipped ones."""

    def __init__(self, weights: str | Path | None = None) -> None:
        self._network, self.weights = load_network(
            ActionNetwork, ActionSettings, "actions", weights
        )
        settings = self._network.settings
        self.classes = tuple(settings.classes)
        self.feature_kind, self.feature_size = settings.feature_kind, settings.feature_size
        self.rate_hz = settings.rate_hz

    def __call__(self, features: Array, steps: int | None = None) -> Array:
        """(T, classes) probabilities for (T, D) features. The same input gives the same result.

        `steps` is the number of DDIM steps; by default, the one stored with the weights.
        """
        check_range("steps", steps, 1, NOISE_LEVELS)
        video, size = np.array(features, np.float32, order="C"), self.feature_size
        if video.ndim != 2 or not len(video) or video.shape[1] != size:
            raise ShowonceError(
                f"The features have shape {video.shape}, but {self.weights} needs (frames, {size}) "
                f"of kind {self.feature_kind}."
            )
        if not np.isfinite(video).all():
            raise ShowonceError("The features hold values that are not finite.")
        return self._network.sample(torch.from_numpy(video)[None], [len(video)], steps)[0].numpy()
