"""What is known of an object from a clip: its look and its shape."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ...configs.models.matcher import MatcherSettings
from ...core.arrays import Array, Image, Mask
from ...networks.loading import load_network
from ...networks.matcher import MatcherNetwork, matcher_crop
from .fitting import Fits
from .measuring import Relation
from .silhouette import Silhouette

_MAX_LOOKS = 3


@dataclass(frozen=True, eq=False)
class KnownObject:
    silhouettes: tuple[Silhouette, ...]
    fits: Fits  # of all the silhouettes together
    bears: Relation | None = None  # if something was put on or in it


def _looks(known: KnownObject) -> list[Array]:
    """The cut-outs that are least hidden, each both ways up."""
    best = sorted(known.silhouettes, key=lambda each: each.hidden.mean() - each.solidity)
    return [
        matcher_crop(each.picture, each.mask, turn_rad)
        for each in best[:_MAX_LOOKS]
        for turn_rad in (0, np.pi)
    ]


@torch.inference_mode()
def likeness(known: Sequence[KnownObject], picture: Image, masks: Sequence[Mask]) -> Array:
    """(objects, masks): the matcher's log-odds that a mask shows an object."""
    network, _ = load_network(MatcherNetwork, MatcherSettings, "matcher", None)
    groups = [[matcher_crop(picture, mask) for mask in masks], *map(_looks, known)]
    seen, *looks = (network.describe(network.cues(torch.tensor(np.stack(g)))) for g in groups)
    return np.array([network(each, seen).mean(0).numpy() for each in looks])
