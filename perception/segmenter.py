"""Finds an object in a photo, given one other photo of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Image, Mask
from ..core.images import check_image
from ..networks.segmenter import CONTACT, OBJECT, TARGET, SegmenterNetwork, SegmenterSettings
from ..networks.weights import shipped_weights, weights_file, load_weights
from .instances import blobs, distinct, objects
from .object_maps import ObjectMaps, resize_mask, scaled_to
from .reference import check_point, reference_mask

_WORKING_PX = 640  # long side of the picture that outlines and cut-outs are taken from


@dataclass(frozen=True, eq=False)
class Candidate:
    mask: Mask
    score: float  # log-odds that this is the reference's object


class Segmenter:
    threshold = 0.15

    def __init__(
        self, reference: Image, point: ArrayLike | None = None, weights: str | Path | None = None
    ) -> None:
        reference = check_image(reference, "reference")
        self.weights_path = weights_file(weights or shipped_weights("segmenter"), "segmenter")
        settings, state = load_weights(self.weights_path, "segmenter")
        network = SegmenterNetwork(SegmenterSettings(**settings)).eval()
        network.load_learned_state(state)
        picture = scaled_to(reference, _WORKING_PX)
        point_px = (
            None if point is None else check_point(point, reference) * len(picture) / len(reference)
        )
        mask = reference_mask(network, picture, point_px)
        self.reference_mask = resize_mask(mask, reference.shape)
        self._maps = ObjectMaps(network, picture, mask)

    def candidates(self, image: Image) -> list[Candidate]:
        logits = self._maps.logits(check_image(image, "image"))
        found = [
            Candidate(
                resize_mask(m, image.shape), float((1 / (1 + np.exp(-logits[TARGET][m]))).mean())
            )
            for m in objects(logits[OBJECT], logits[CONTACT])
        ]
        return sorted(found, key=lambda c: -c.score)[:5]

    def __call__(self, image: Image) -> Mask:
        found = self.candidates(image)
        return (
            found[0].mask
            if found and found[0].score > self.threshold
            else np.zeros(image.shape[:2], bool)
        )
