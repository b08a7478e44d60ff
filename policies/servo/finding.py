"""Asks a finder for the regions that may be the object."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import cv2
import numpy as np

from ...core.arrays import Image, Mask
from .table import completed, grown, off_table

MAX_BLOBS = 4
_MIN_BLOB_PX = 20
_SCORED_PER_STEP = 2


class Detection(Protocol):
    @property
    def mask(self) -> Mask: ...
    @property
    def score(self) -> float: ...


class Finder(Protocol):
    """What the servo needs of a Segmenter."""

    @property
    def reference_mask(self) -> Mask: ...
    @property
    def threshold(self) -> float: ...
    def candidates(self, image: Image) -> Sequence[Detection]: ...


@runtime_checkable
class StagedFinder(Protocol):
    """A finder that can also search in two parts, as `scored(image, proposals(image))`."""

    def proposals(self, image: Image) -> list[Mask]: ...
    def scored(self, image: Image, masks: list[Mask]) -> Sequence[Detection]: ...


class Blob(NamedTuple):
    mask: Mask
    confidence: float  # the finder's score from -1 to 1, with 0 at its threshold


def find_blobs(finder: Finder, image: Image) -> Iterator[list[Blob] | None]:
    """Yields None wherever the work can pause for a step, and in the end the blobs, best first."""
    found: list[Detection] = []
    if isinstance(finder, StagedFinder):
        masks = finder.proposals(image)
        for start in range(0, len(masks), _SCORED_PER_STEP):
            yield None
            found += finder.scored(image, masks[start : start + _SCORED_PER_STEP])
    else:
        found += finder.candidates(image)
    # A stray patch would shift a mask's centre and size, so each piece stands alone.
    yield [
        Blob(piece, float(np.interp(candidate.score, [0, finder.threshold, 1], [-1, 0, 1])))
        for candidate in sorted(found, key=lambda candidate: -candidate.score)[:MAX_BLOBS]
        for piece in _pieces(candidate.mask)
    ]


def with_completions(image: Image, blobs: list[Blob]) -> list[Blob]:
    """The blobs, each followed by its two lobes, or by the whole that it seems a part of."""
    if not blobs:
        return blobs
    standing_out = off_table(image, np.any([blob.mask for blob in blobs], axis=0))
    extended: list[Blob] = []
    for blob in blobs[:MAX_BLOBS]:
        extended += [blob, *(Blob(lobe, blob.confidence) for lobe in _lobes(blob.mask))]
        whole = completed(blob.mask, standing_out)
        if all((whole & ~other.mask).sum() > 0.25 * whole.sum() for other in extended):
            extended.append(Blob(whole, blob.confidence))
    return extended


def _lobes(mask: Mask) -> list[Mask]:
    """The two largest parts of a mask with a narrow neck, as where objects touch, or else none."""
    depth_px = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3)
    for share in (0.15, 0.3, 0.45):
        neck_px = share * float(depth_px.max())
        cores = list(_pieces(depth_px > neck_px, least_share=0.005))
        if len(cores) > 1:
            gaps = (cv2.distanceTransform((~c).astype(np.uint8), cv2.DIST_L2, 3) for c in cores[:2])
            return [mask & (gap_px < 1.5 * neck_px) for gap_px in gaps]
    return []


def _pieces(mask: Mask, least_share: float = 0.05) -> Iterator[Mask]:
    """Connected parts, the largest first. Hairline gaps do not divide."""
    _, labels = cv2.connectedComponents(grown(mask, max(mask.shape) // 200).astype(np.uint8))
    areas = np.bincount(labels[mask], minlength=1)
    for label in np.argsort(-areas)[:MAX_BLOBS]:
        if areas[label] >= max(_MIN_BLOB_PX, least_share * areas.max()):
            yield mask & (labels == label)
