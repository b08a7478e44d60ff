"""Checks whether candidates are the reference's object."""

import numpy as np
import torch

from ..core.arrays import Array, Image, Mask
from ..networks.matcher import Description, MatcherNetwork, matcher_crop

# (quarter turns, stops of exposure) of the reference, over which the matcher's verdict is averaged
_VARIANTS = ((0, 0), (1, 0), (2, 0), (3, 0), (0, 1.3), (2, 1.3), (0, -1), (2, -1))


def _exposed(image: Image, stops: float) -> Image:
    return np.asarray((image * np.float32(2 ** (stops / 2.2))).clip(0, 255).astype(np.uint8))


class Identity:
    """`others` are the other things in the reference: whatever looks more like them is not it."""

    def __init__(
        self, network: MatcherNetwork, reference: Image, mask: Mask, others: list[Mask]
    ) -> None:
        self._network = network
        crops = [
            matcher_crop(_exposed(reference, stops), mask, turns * np.pi / 2)
            for turns, stops in _VARIANTS
        ]
        self._known = self._describe(crops + [matcher_crop(reference, other) for other in others])

    @torch.inference_mode()
    def _describe(self, crops: list[Array]) -> Description:
        return self._network.describe(self._network.cues(torch.from_numpy(np.stack(crops))))

    @torch.inference_mode()
    def logits(self, image: Image, masks: list[Mask]) -> Array:
        """Log-odds, for each mask, that it is the object."""
        logits = self._network(self._known, self._describe([matcher_crop(image, m) for m in masks]))
        own, others = logits[: len(_VARIANTS)].mean(0), logits[len(_VARIANTS) :]
        return np.asarray(own + torch.vstack([own, others]).log_softmax(0)[0])
