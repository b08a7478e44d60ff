"""Finds an object in a photo, given one other photo of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ..configs.loader import check_range
from ..core.arrays import Array, Image, Mask
from ..core.images import check_image
from ..networks.loading import load_network
from ..networks.matcher import MatcherNetwork, MatcherSettings
from ..networks.segmenter import CONTACT, OBJECT, TARGET, SegmenterNetwork, SegmenterSettings
from .identity import Identity
from .instances import blobs, distinct, objects
from .object_maps import ObjectMaps, resize_mask, scaled_to
from .reference import check_point, reference_masks

_WORKING_PX = 640  # long side of the picture that cut-outs are taken from
_MAX_CHECKED = 4  # each check costs a third as much as the whole U-Net
_CHECKED_RANGE = 5.0  # logits below the U-Net's favourite


@dataclass(frozen=True, eq=False)
class Candidate:
    mask: Mask
    score: float  # 0 to 1: how likely it is the reference's object


def _proposals(logits: Array) -> list[Mask]:
    """The regions worth checking, by the U-Net's own opinion of them."""
    pieces = objects(logits[OBJECT], logits[CONTACT])
    # A contact line may be missed or imagined, so whole blobs and the target map also propose.
    masks = [*pieces, *blobs(logits[OBJECT] > 0), *blobs(logits[TARGET] > 0)]
    masks = [masks[index] for index in distinct(masks, max_iou=0.6)]
    opinions = np.array([logits[TARGET][mask].mean() for mask in masks])
    best_first = np.argsort(-opinions)[:_MAX_CHECKED]
    return [masks[i] for i in best_first if opinions[i] > opinions.max() - _CHECKED_RANGE]


class Segmenter:
    """Images are HxWx3 uint8 RGB, of any size.

    `point` is an (x, y) pixel on the object; by default it is the object nearest the centre.
    `weights` and `matcher` replace the shipped weights with a file or a training run's folder.
    A candidate that scores less than `threshold` is taken for another object.
    """

    def __init__(
        self,
        reference: Image,
        point: ArrayLike | None = None,
        weights: str | Path | None = None,
        *,
        matcher: str | Path | None = None,
        threshold: float = 0.85,
    ) -> None:
        reference = check_image(reference, "reference")
        check_range("threshold", threshold, 0, 1)
        self.threshold = threshold
        picture = scaled_to(reference, _WORKING_PX)
        scale = max(picture.shape[:2]) / max(reference.shape[:2])
        point_px = None if point is None else check_point(point, reference) * scale
        u_net, self.weights_path = load_network(
            SegmenterNetwork, SegmenterSettings, "segmenter", weights
        )
        judge, self.matcher_path = load_network(MatcherNetwork, MatcherSettings, "matcher", matcher)
        mask, others = reference_masks(u_net, picture, point_px)
        self.reference_mask = resize_mask(mask, reference.shape)
        self._maps = ObjectMaps(u_net, picture, mask)
        self._identity = Identity(judge, picture, mask, others)

    def proposals(self, image: Image) -> list[Mask]:
        """The regions worth scoring, at the working size. A control loop may score them later."""
        picture = scaled_to(check_image(image, "image"), _WORKING_PX)
        masks = [resize_mask(m, picture.shape) for m in _proposals(self._maps.logits(picture))]
        return [mask for mask in masks if mask.any()]

    def scored(self, image: Image, masks: list[Mask]) -> list[Candidate]:
        """Some of the image's proposals as candidates, best first."""
        return [
            Candidate(resize_mask(c.mask, np.shape(image)), c.score)
            for c in self._scored(image, masks)
        ]

    def _scored(self, image: Image, masks: list[Mask]) -> list[Candidate]:
        if not masks:
            return []
        picture = scaled_to(check_image(image, "image"), _WORKING_PX)
        scores = expit(self._identity.logits(picture, masks))
        order = np.argsort(-scores)
        kept = order[distinct([masks[index] for index in order], max_iou=0.1)]
        return [Candidate(masks[index], float(scores[index])) for index in kept]

    def candidates(self, image: Image) -> list[Candidate]:
        """The likeliest few objects, best first, whether or not they reach the threshold."""
        return self.scored(image, self.proposals(image))

    def __call__(self, image: Image) -> Mask:
        """HxW bool; all False when the object is not there."""
        found = self._scored(image, self.proposals(image))
        if found and found[0].score >= self.threshold:
            return resize_mask(found[0].mask, np.shape(image))
        return np.zeros(np.shape(image)[:2], bool)
