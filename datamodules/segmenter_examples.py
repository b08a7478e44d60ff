"""Turns `pairs` samples into the segmenter's examples. Any object of a scene can be the target."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from ..configs.models.segmenter import Augmentation, SegmenterSettings
from ..core.arrays import Array
from ..core.images import resize
from ..core.pairs import TARGET_ID, PairView, centroid_px, decode_pairs
from ..core.shards import Sample
from ..networks.crops import similarity
from ..networks.segmenter import reference_input
from .augment import (
    DARK_TABLE_CHANCE,
    photographed,
    recoloured,
    reference_weights,
    roughened,
    warped,
    with_hard_shadows,
    with_table_marks,
)

_NO_TARGET = 255
_PASTED_ID = 254


def _pick_object(view: PairView, rng: Generator) -> int | None:
    weights = reference_weights(view.instances)
    return int(rng.choice(len(weights), p=weights / weights.sum())) if weights.any() else None


def _with_neighbour(view: PairView, donor: PairView, target: int, rng: Generator) -> PairView:
    """Pastes an object against another. Renders have few that touch, and real tables many."""
    host, pasted = _pick_object(view, rng), _pick_object(donor, rng)
    if host is None or pasted is None or pasted == target:
        return view
    masks = (view.instances == host, donor.instances == pasted)
    size_px, other_px = (np.sqrt(mask.sum()) for mask in masks)
    scale, direction_rad = min(1.3, rng.uniform(0.6, 1.4) * size_px / other_px), rng.uniform(0, 7)
    offset_px = rng.uniform(0.35, 0.6) * (size_px + scale * other_px)
    spot_px = centroid_px(masks[0]) + offset_px * np.array(
        [np.cos(direction_rad), np.sin(direction_rad)]
    )
    warp = similarity(centroid_px(masks[1]), spot_px, rng.uniform(0, 7), scale)
    height_px, width_px = view.instances.shape
    moved = warped(donor, warp, (width_px, height_px), cv2.BORDER_CONSTANT)
    covered = (moved.instances == pasted) & ((view.instances == 0) | (rng.random() < 0.5))
    alpha = cv2.GaussianBlur(covered.astype(np.float32), (3, 3), 0.5)
    image = cv2.blendLinear(moved.image, view.image, alpha, 1 - alpha)
    return replace(
        view, image=image, instances=np.where(covered, np.uint8(_PASTED_ID), view.instances)
    )


def _labels(instances: Array, target: int) -> Array:
    """(3, H, W) bool, in the order of the network's outputs."""
    around = np.ones((3, 3), np.uint8)
    highest = cv2.dilate(instances, around)
    lowest = cv2.erode(np.where(instances == 0, np.uint8(255), instances), around)
    return np.stack([instances == target, instances > 0, highest > lowest])


def _about(live: int, object_name: str) -> dict[str, Array]:
    """For the table of predictions. A batch holds only numbers, so the name goes as its bytes."""
    name = np.frombuffer(object_name.encode(errors="replace"), np.uint8)
    return {"view": np.array(live), "object_name": name}


@dataclass(frozen=True)
class SegmenterExamples:
    network: SegmenterSettings
    count: int
    size_px: tuple[int, int]  # width, height
    zoom: tuple[float, float]  # relative to a window that just fits in the render
    augment: Augmentation = field(default_factory=Augmentation)
    fixed_pairs: bool = False

    def __call__(self, sample: Sample, rng: Generator, training: bool) -> list[dict[str, Array]]:
        pairs = decode_pairs(sample)
        views, fixed = pairs.views, self.fixed_pairs and not training
        if training and rng.random() < 0.6:
            views = recoloured(views, rng)
        order = np.arange(1, len(views)) if fixed else rng.permutation(len(views))
        examples = []
        for live in np.resize(order, self.count).tolist():
            shown, target = (views[0], TARGET_ID) if fixed else self._reference(views, live, rng)
            if training:
                examples.append(self._augmented(views, live, shown, target, rng))
            else:
                name = pairs.object_names[target - 1] if target != _NO_TARGET else ""
                examples.append(self._plain(views[live], shown, target) | _about(live, name))
        return examples

    def _reference(self, views: list[PairView], live: int, rng: Generator) -> tuple[PairView, int]:
        if rng.random() < 0.1:  # as when the reference's own mask is sought
            return views[0], _NO_TARGET
        if not self.network.crop_reference:
            return views[0], TARGET_ID
        view = views[rng.choice([index for index in range(len(views)) if index != live])]
        return view, _pick_object(view, rng) or _NO_TARGET

    def _window(self, view: PairView, rng: Generator) -> PairView:
        size_px, source_px = np.array(self.size_px), np.array(view.instances.shape[::-1])
        scale = (size_px / source_px).max() * np.exp(rng.uniform(*np.log(self.zoom)))
        slack_px = np.abs(source_px - size_px / scale) / 2
        centre_px = (source_px - 1) / 2 + rng.uniform(-slack_px, slack_px)
        warp = similarity(centre_px, (size_px - 1) / 2, rng.integers(2) * np.pi, scale)
        return warped(view, warp, self.size_px, cv2.BORDER_REFLECT_101)

    def _augmented(
        self, views: list[PairView], live: int, shown: PairView, target: int, rng: Generator
    ) -> dict[str, Array]:
        view, mask, relit = views[live], shown.instances == target, self.augment.lights
        if rng.random() < 0.4 and self.augment.distractors:
            view = _with_neighbour(view, views[live - 1], target, rng)
        view, dark = self._window(view, rng), rng.random() < DARK_TABLE_CHANCE
        if rng.random() < 0.2:
            view = with_table_marks(view, rng)
        if rng.random() < 0.55 and relit:
            view = with_hard_shadows(view, rng)
        image = photographed(view.image, view.instances, rng, dark, relit=relit)
        only = mask if self.network.crop_reference or not mask.any() else None
        photo = photographed(shown.image, shown.instances, rng, dark, only, relit)
        reference = reference_input(self.network, photo, roughened(mask, rng), rng.uniform(0, 7))
        if not self.network.crop_reference:  # a crop has been turned already
            reference = np.rot90(reference, int(rng.integers(4)))
        return {"live": image, "reference": reference, "labels": _labels(view.instances, target)}

    def _plain(self, view: PairView, shown: PairView, target: int) -> dict[str, Array]:
        instances = cv2.resize(view.instances, self.size_px, interpolation=cv2.INTER_NEAREST_EXACT)
        return {
            "live": resize(view.image, *self.size_px),
            "reference": reference_input(self.network, shown.image, shown.instances == target),
            "labels": _labels(instances, target),
        }
