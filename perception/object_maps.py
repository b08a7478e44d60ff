"""Runs the segmenter's network on photos of any size."""

import numpy as np
import torch

from ..core.arrays import Array, Image, Mask
from ..core.images import resize
from ..networks.segmenter import SegmenterNetwork, reference_input


def scaled_to(image: Image, long_side_px: int, step_px: int = 1) -> Image:
    """The image with this long side, and both sides rounded to a multiple of `step_px`."""
    size_px = np.array(image.shape[1::-1]) * long_side_px / max(image.shape[:2])
    width_px, height_px = np.maximum((size_px / step_px).round().astype(int), 1) * step_px
    return resize(image, width_px, height_px)


def resize_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """The mask at the size of an array of this shape, with its outline kept smooth."""
    return np.asarray(resize(mask * np.uint8(255), shape[1], shape[0]) > 127)


class ObjectMaps:
    """The network, conditioned on one reference. With an empty mask it only finds objects."""

    @torch.inference_mode()
    def __init__(self, network: SegmenterNetwork, reference: Image, mask: Mask) -> None:
        self._network = network
        shown = reference_input(network.settings, reference, mask)
        self._condition = network.condition(torch.from_numpy(shown)[None])

    def logits(self, image: Image, zoom: float = 1.0) -> Array:
        """(3, h, w), at `zoom` times the network's usual resolution."""
        return self.logits_of(self.scaled(image, zoom))

    def scaled(self, image: Image, zoom: float = 1.0) -> Image:
        return scaled_to(image, max(32, round(zoom * self._network.settings.image_px)), 16)

    @torch.inference_mode()
    def logits_of(self, small: Image) -> Array:
        """(3, h, w) of a picture that is already `scaled`, or of a part of one."""
        return np.ascontiguousarray(
            self._network(torch.from_numpy(small)[None], self._condition)[0]
        )

    def mean_logits(self, image: Image, zooms: tuple[float, ...]) -> Array:
        """(3, H, W), at the image's size: the mean over several resolutions."""
        height_px, width_px = image.shape[:2]
        each = [
            [resize(plane, width_px, height_px) for plane in self.logits(image, z)] for z in zooms
        ]
        return np.asarray(np.mean(each, axis=0))
