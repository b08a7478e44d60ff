"""Turns `pairs` samples into the matcher's examples: a scene's objects, each seen twice."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..core.arrays import Array
from ..core.pairs import PairView, decode_pairs
from ..core.shards import Sample
from ..networks.matcher import CROP_PX, matcher_crop
from .augment import (
    DARK_TABLE_CHANCE,
    areas_px,
    photographed,
    recoloured,
    reference_weights,
    roughened,
)

_MIN_CANDIDATE_PX = 50


def _lies_otherwise(first: PairView, second: PairView, number: int) -> bool:
    a, b = (view.world_T_objects[number - 1] for view in (first, second))
    return a is not None and b is not None and bool(np.abs(a[2, :3] - b[2, :3]).max() > 0.1)


@dataclass(frozen=True)
class MatcherExamples:
    objects: int

    def __call__(self, sample: Sample, rng: Generator, training: bool) -> list[dict[str, Array]]:
        """`crops` holds (object, reference then candidate); `filled` says which objects exist.

        A photographed object is in many samples, and has the same `identities` in each. Others: 0.
        """
        pairs = decode_pairs(sample)
        views = pairs.views
        if training and rng.random() < 0.6:
            views = recoloured(views, rng)
        dark = rng.random() < DARK_TABLE_CHANCE
        photos = [photographed(view.image, view.instances, rng, dark) for view in views]
        weights = np.stack([reference_weights(view.instances) for view in views]) ** 2
        seen = np.stack([areas_px(view.instances) for view in views]) >= _MIN_CANDIDATE_PX
        usable = np.flatnonzero(weights.any(axis=0) & (seen.sum(axis=0) > 1))
        chosen = rng.permutation(usable)[: self.objects]
        crops = np.zeros((self.objects, 2, CROP_PX, CROP_PX, 4), np.uint8)
        identities = np.zeros(self.objects, np.int64)
        for slot, number in enumerate(chosen):
            if pairs.are_photos:
                identities[slot] = 1 + zlib.crc32(pairs.object_names[number - 1].encode())
            first = rng.choice(len(views), p=weights[:, number] / weights[:, number].sum())
            others = [index for index in np.flatnonzero(seen[:, number]) if index != first]
            turned = [
                index for index in others if _lies_otherwise(views[first], views[index], number)
            ]
            second = rng.choice(turned or others)  # the hard case, where there is one
            for role, index in enumerate((first, second)):
                mask = roughened(views[index].instances == number, rng)
                crops[slot, role] = matcher_crop(photos[index], mask, np.pi * rng.integers(2))
        filled = np.arange(self.objects) < len(chosen)
        objects = np.pad(chosen, (0, self.objects - len(chosen)))
        return [{"crops": crops, "filled": filled, "identities": identities, "objects": objects}]
