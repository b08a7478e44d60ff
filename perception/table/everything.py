"""Outlines every object in a picture.

The segmenter's U-Net tells objects from the table, but runs neighbours together. SAM draws good
lines, but around parts, wholes and groups alike. So SAM is prompted all over the U-Net's
foreground, and its readings are chosen to cover that foreground once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import LinearConstraint, milp

from ...configs.models.segmenter import SegmenterSettings
from ...core.arrays import Array, Image, Mask
from ...core.boxes import areas, box_around
from ...networks.loading import load_network
from ...networks.outliner import Outliner, Reading
from ...networks.segmenter import CONTACT, OBJECT, SegmenterNetwork
from ..detector import Detector
from ..instances import distinct, objects
from ..object_maps import ObjectMaps, resize_mask
from .outlines import SQUARE_PX, outline_boxes, picture_mask, square_logits

_ZOOMS = (1.25, 2.0)
_MAX_PIECE_SHARE = 0.12  # of the picture
_MAX_DETECTIONS, _MIN_SCORE = 18, 0.06
_MARGIN_PX = 16
_MAX_POINTS = 40
_SPACING_PX = 14  # between prompts, in the square
_MIN_STABILITY = 0.6
_MIN_INSIDE = 0.55  # the share of a reading that is foreground


class Proposals(NamedTuple):
    """Outlines that overlap. Those that don't, with the most merit in all, are the objects."""

    masks: list[Mask]
    merits_px: Array
    zoom: float  # at which SAM saw the picture


def _pieces(picture: Image) -> list[Mask]:
    """The objects that the U-Net sees, at each of its zooms."""
    network, _ = load_network(SegmenterNetwork, SegmenterSettings, "segmenter", None)
    maps = ObjectMaps(network, picture, np.zeros(picture.shape[:2], bool))
    found = [maps.logits(picture, zoom) for zoom in _ZOOMS]
    return [resize_mask(m, picture.shape) for z in found for m in objects(z[OBJECT], z[CONTACT])]


def _detected(picture: Image) -> list[Mask]:
    most_px = _MAX_PIECE_SHARE * picture.shape[0] * picture.shape[1]
    found = [
        each for each in Detector()(picture) if each.is_object and areas(each.box_px) < most_px
    ]
    boxes_px = [each.box_px for each in found[:_MAX_DETECTIONS] if each.score > _MIN_SCORE]
    return [mask for mask in outline_boxes([(picture, box) for box in boxes_px]) if mask.any()]


def _spread_points_px(foreground: Mask) -> Array:
    """The innermost points first, each as far from the others as it is from the edge."""
    depth_px = cv2.distanceTransform(foreground.astype(np.uint8), cv2.DIST_L2, 3)
    points_px: list[tuple[int, int]] = []
    while len(points_px) < _MAX_POINTS and depth_px.max() > 3:
        y, x = divmod(int(depth_px.argmax()), depth_px.shape[1])
        points_px.append((x, y))
        cv2.circle(depth_px, (x, y), int(max(1.3 * depth_px[y, x], _SPACING_PX)), 0, -1)
    return np.array(points_px, float)


def _merit_px(mask: Mask, stability: float, foreground: Mask) -> float:
    """The foreground that it explains, less the signs of a group, a part or a guess."""
    hull = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), 1)
    gaps, area_px = (hull > 0) & ~mask, np.count_nonzero(mask)
    covered_px, hidden_px = (np.count_nonzero(each & foreground) for each in (mask, gaps))
    gap_px = np.count_nonzero(gaps) - hidden_px / 2  # a neighbour in the gap may be in front
    return float(covered_px - gap_px / 2 - (1 - stability) * area_px - 4 * np.sqrt(area_px))


def propose(picture: Image, thorough: bool) -> Proposals:
    """`thorough` also asks the detector, as does a table that the U-Net takes for an object."""
    pieces = _pieces(picture)
    small = [piece for piece in pieces if piece.mean() < _MAX_PIECE_SHARE]
    if thorough or len(small) < len(pieces):
        pieces = small + _detected(picture)
    foreground = np.any([np.zeros(picture.shape[:2], bool), *pieces], axis=0)
    if not pieces:
        return Proposals([], np.zeros(0), 1.0)
    readings, warp = _readings(picture, pieces, foreground)
    rated = [
        (picture_mask(square_logits(each), warp, picture.shape), each.stability)
        for each in sorted(readings, key=lambda each: -each.stability)
        if each.stability > _MIN_STABILITY
    ]
    rated += [(piece, _MIN_STABILITY) for piece in pieces]  # in case SAM sees nothing there
    rated = [each for each in rated if each[0].any() and foreground[each[0]].mean() > _MIN_INSIDE]
    rated = [rated[index] for index in distinct([mask[::2, ::2] for mask, _ in rated], 0.9)]
    merits_px = np.array([_merit_px(mask, stability, foreground) for mask, stability in rated])
    return Proposals([mask for mask, _ in rated], merits_px, float(warp.diagonal().min()))


def _readings(picture: Image, pieces: list[Mask], foreground: Mask) -> tuple[list[Reading], Array]:
    """SAM's readings of the foreground's surroundings, and the warp to SAM's square."""
    low_px, high_px = np.reshape(box_around(foreground), (2, 2))
    low_px, high_px = low_px - _MARGIN_PX, high_px + _MARGIN_PX
    scale = SQUARE_PX / np.maximum(high_px - low_px, SQUARE_PX / 2)
    warp = np.column_stack([np.diag(scale), (0.5 - low_px) * scale - 0.5])
    size_px = (SQUARE_PX, SQUARE_PX)
    outliner = Outliner(cv2.warpAffine(picture, warp, size_px, borderMode=cv2.BORDER_REPLICATE))
    boxes_px = np.array([box_around(pieces[index]) for index in distinct(pieces, 0.8)])
    readings = outliner.read(boxes_px=(boxes_px - np.tile(low_px, 2)) * np.tile(scale, 2))
    points_px = _spread_points_px(cv2.warpAffine(foreground.astype(np.uint8), warp, size_px) > 0)
    return readings + (outliner.read(points_px) if len(points_px) else []), warp


def shares_covered(masks: Sequence[Mask]) -> Array:
    """(N, N): how much of the row's mask lies in the column's."""
    flat = np.array([mask[::2, ::2].ravel() for mask in masks], np.float32)
    shared = flat @ flat.T
    return np.asarray(shared / np.maximum(shared.diagonal()[:, None], 1))


def best_choice(gains: Array, clashes: Array) -> Array:
    """The indices with the greatest sum of gains, of which no two clash."""
    worthy = np.flatnonzero(gains > 0)
    pairs = np.argwhere(np.triu((clashes | clashes.T)[np.ix_(worthy, worthy)], 1))
    if not len(pairs):
        return worthy
    apart = LinearConstraint(np.eye(len(worthy))[pairs].sum(1), ub=1)
    chosen = milp(-gains[worthy], integrality=1, bounds=(0, 1), constraints=apart).x
    return np.asarray(worthy[chosen > 0.5])
