"""Finds an object in a photo, given one other photo of it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ..configs.loader import check_range
from ..configs.models.matcher import MatcherSettings
from ..configs.models.segmenter import SegmenterSettings
from ..core.arrays import Array, Image, Mask
from ..core.images import check_image
from ..networks.loading import load_network
from ..networks.matcher import MatcherNetwork
from ..networks.segmenter import CONTACT, OBJECT, TARGET, SegmenterNetwork
from .identity import Identity
from .instances import blobs, distinct, iou, objects
from .object_maps import ObjectMaps, resize_mask, scaled_to
from .reference import check_point, reference_masks
from .settings import THRESHOLD

_WORKING_PX = 640  # long side of the picture that cut-outs are taken from
_MAX_OBJECTS = 8  # to check; each check costs a third as much as the whole U-Net
_MAX_PROPOSALS = 4
_PROPOSAL_RANGE = 5.0  # logits below the U-Net's favourite
_MARGIN_PX, _GRID_PX = 16, 32  # of a window, at the U-Net's resolution; the grid is its stride
_MIN_OVERLAP = 0.4  # IoU of one object's masks in two frames of a video


@dataclass(frozen=True, eq=False)
class Candidate:
    mask: Mask
    score: float  # 0 to 1: how likely it is the reference's object

    def resized(self, shape: tuple[int, ...]) -> Candidate:
        return Candidate(resize_mask(self.mask, shape), self.score)


def _likeliest(masks: list[Mask], logits: Array, count: int, within: float = np.inf) -> list[Mask]:
    """The masks that the U-Net's target map favours, best first."""
    opinions = np.array([logits[TARGET][mask].mean() for mask in masks])
    return [
        masks[i] for i in np.argsort(-opinions)[:count] if opinions[i] > opinions.max() - within
    ]


def _working_picture(image: Image) -> Image:
    return scaled_to(check_image(image, "image"), _WORKING_PX)


def _enlarged(masks: list[Mask], picture: Image) -> list[Mask]:
    return [large for mask in masks if (large := resize_mask(mask, picture.shape)).any()]


def _window(mask: Mask) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    left, top = (max(low - _MARGIN_PX, 0) // _GRID_PX * _GRID_PX for low in (x, y))
    right, bottom = (
        -(-(high + _MARGIN_PX) // _GRID_PX) * _GRID_PX for high in (x + width, y + height)
    )
    return slice(top, bottom), slice(left, right)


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
        threshold: float = THRESHOLD,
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

    def __call__(self, image: Image) -> Mask:
        """HxW bool; all False when the object is not there."""
        found = self._objects(image)
        if found and found[0].score >= self.threshold:
            return resize_mask(found[0].mask, np.shape(image))
        return np.zeros(np.shape(image)[:2], bool)

    def candidates(self, image: Image) -> list[Candidate]:
        """The likeliest objects, best first, whether or not they reach the threshold."""
        return [each.resized(np.shape(image)) for each in self._objects(image)]

    def proposals(self, image: Image) -> list[Mask]:
        """A few regions for `scored`, so that a control loop can spread the work over its steps.

        They include parts and groups of objects, in case a contact line was missed or imagined.
        Those can fool the matcher, so the caller should verify them, as Servo does.
        """
        picture = _working_picture(image)
        logits = self._maps.logits(picture)
        masks = objects(logits[OBJECT], logits[CONTACT])
        masks += blobs(logits[OBJECT] > 0) + blobs(logits[TARGET] > 0)
        masks = [masks[index] for index in distinct(masks, max_iou=0.6)]
        return _enlarged(_likeliest(masks, logits, _MAX_PROPOSALS, _PROPOSAL_RANGE), picture)

    def scored(self, image: Image, masks: list[Mask]) -> list[Candidate]:
        """Some of the image's proposals as candidates, best first."""
        found = self._scored(_working_picture(image), masks)
        return [each.resized(np.shape(image)) for each in found]

    def followed(self, image: Image, last: Mask) -> Mask:
        """The object whose mask was `last` a frame ago; all False if nothing overlaps that well.

        Only the U-Net runs, and only around `last`, so identity is not checked again.
        """
        small = self._maps.scaled(_working_picture(image))
        before = resize_mask(last, small.shape)
        window, now = _window(before), np.zeros_like(before)
        logits = self._maps.logits_of(np.ascontiguousarray(small[window]))
        masks = objects(logits[OBJECT], logits[CONTACT]) + blobs(logits[OBJECT] > 0)
        overlaps = [iou(mask, before[window]) for mask in masks]
        if max(overlaps, default=0) >= _MIN_OVERLAP:
            now[window] = masks[np.argmax(overlaps)]
        return resize_mask(now, np.shape(image))

    def _objects(self, image: Image) -> list[Candidate]:
        picture = _working_picture(image)
        logits = self._maps.logits(picture)
        masks = _likeliest(objects(logits[OBJECT], logits[CONTACT]), logits, _MAX_OBJECTS)
        return self._scored(picture, _enlarged(masks, picture))

    def _scored(self, picture: Image, masks: list[Mask]) -> list[Candidate]:
        if not masks:
            return []
        scores = expit(self._identity.logits(picture, masks))
        order = np.argsort(-scores)
        kept = order[distinct([masks[index] for index in order], max_iou=0.1)]
        return [Candidate(masks[index], float(scores[index])) for index in kept]
