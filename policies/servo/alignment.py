"""Fits the reference's edge points to a live picture, by robust Gauss-Newton."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ...core.arrays import Array, Mask
from .edges import Profiles, compare_colours, dot, probe, smooth
from .level import Picture, Warp
from .template import MIN_STRENGTH, Layer, clarity

_SUPPORT_PX, _SUPPORT_SHARE = 0.9, 0.008  # how far off an edge may be: pixels, or of the radius
_ITERATIONS = 7
_TURNING_LEVER = 0.25  # of the radius: an edge with less says little about the turn
_MIN_TURNING_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Fit:
    """A warp, and for each edge point how well the live picture bears it out, from 0 to 1."""

    warp: Warp
    layer: Layer
    support: Array
    in_view: Array
    fixes_turn: bool  # False for a round object, whose turn is left as it was
    coarser: Fit | None = None  # of the same picture at the tracking resolution

    @property
    def score(self) -> float:
        """The supported share of the edges. The outline and the inside count about equally."""
        layer = self.layer
        weight = layer.weight * np.where(self.in_view, 1, 0.3)
        outline, inner = weight[layer.is_outline].sum(), weight[~layer.is_outline].sum()
        weight[~layer.is_outline] *= min(1, 1.5 * max(outline, 10) / max(inner, 1))
        return float(np.average(self.support, weights=weight))

    @property
    def coverage(self) -> float:
        """The supported share of the evidence, for the motion that has least of it.

        A mug whose handle is elsewhere scores well, but nothing that fixes its turn is supported.
        """
        layer, jacobian = self.layer, self.layer.jacobian
        is_firm = layer.is_outline | layer.is_paint
        # Faint inner edges count only when too many of them match for that to be a shadow.
        faint = self.support[~is_firm]
        is_grain = faint.sum() > max(layer.is_outline.sum(), 0.7 * len(faint))
        weight = layer.weight * (is_firm | is_grain)
        slack = (0.01 * weight.sum() + 1e-6) * np.eye(4)
        supported, whole = (
            jacobian.T @ (jacobian * share[:, None]) + slack
            for share in (weight * self.support, weight)
        )
        return float(eigh(supported, whole, eigvals_only=True)[0])

    @property
    def quality(self) -> float:
        """Ranks fits that are close to each other, between which a few edges decide."""
        return self.score + 0.3 * self.coverage

    @property
    def has_other_print(self) -> bool:
        """Whether print or grain of the reference is missing, which light does not explain."""
        layer = self.layer
        faint = self.support[~layer.is_outline & ~layer.is_paint]
        if len(faint) > 1.2 * layer.is_outline.sum() > 0 and faint.mean() < 0.55:
            return True
        points_px, support = layer.points_px[layer.is_paint], self.support[layer.is_paint]
        nearby = np.abs(points_px[::3, None] - points_px) < 0.2 * layer.radius_px
        counts = nearby.sum(axis=1)
        return bool(((counts >= 15) & (nearby @ support < 0.35 * counts)).any())


def loosest_motion(layer: Layer) -> tuple[complex, complex]:
    """The growth-and-turn and the shift that the edges resist least, for one pixel's motion."""
    jacobian = layer.jacobian
    motion = np.linalg.eigh(jacobian.T * layer.weight @ jacobian)[1][:, 0]
    return _in_level_units(layer, motion)


def _in_level_units(layer: Layer, motion: Array) -> tuple[complex, complex]:
    return complex(*motion[:2]) / layer.radius_px, complex(*motion[2:]) / layer.canvas.px_per_unit


def align(layer: Layer, picture: Picture, warp: Warp, reach_px: int) -> Fit:
    """Improves a warp that is right to within about `reach_px` of the layer's pixels."""
    found = probe(smooth(picture.cut(layer.canvas, warp)), layer.points_px, layer.normals, reach_px)
    in_view = picture.shows(layer.canvas, warp, layer.points_px)
    likeness = _likeness(layer, found) * in_view[:, None]
    offsets_px = found.offset_px - layer.offset_px[:, None]
    jacobian, rows = layer.jacobian, np.arange(len(offsets_px))

    # Each point takes its likeliest edge under a tolerance that shrinks as the fit settles.
    motion, fixes_turn = np.zeros(4), True
    for tolerance_px in np.geomspace(0.6 * reach_px, min(0.5, 0.15 * reach_px), _ITERATIONS):
        misses_px = offsets_px - (jacobian @ motion)[:, None]
        belief = likeness / (1 + (misses_px / tolerance_px) ** 2 / 2) ** 2
        best = (rows, belief.argmax(axis=1))
        weight = belief[best] * layer.weight * clarity(found.strength[best])
        fixes_turn = _fixes_turn(jacobian, weight, layer.is_outline | layer.is_paint)
        damping = np.diag([1, 1 if fixes_turn else 1e9, 1, 1]) * (1e-3 * weight.sum() + 1e-6)
        weighted = jacobian.T * weight
        motion += np.linalg.solve(weighted @ jacobian + damping, weighted @ misses_px[best])

    misses_px = offsets_px - (jacobian @ motion)[:, None]
    slack_px = max(_SUPPORT_PX, _SUPPORT_SHARE * layer.radius_px)
    support = (likeness / (1 + (misses_px / slack_px) ** 4)).max(axis=1)
    growth, shift = _in_level_units(layer, motion)
    return Fit(warp.after(np.exp(growth), shift), layer, support, in_view, fixes_turn)


def _likeness(layer: Layer, found: Profiles) -> Array:
    """(N, T): how much each live edge resembles the reference's, whatever the light."""
    # The table and the shadows behind an outline change, so only its inner hue is compared.
    hue_change, ratio = compare_colours(found.inner, layer.inner[:, None])
    same_hue = 0.15 + 0.85 / (1 + (hue_change / 0.22) ** 4 + (ratio / 4) ** 8)
    sizes = dot(found.gradient, found.gradient) * dot(layer.gradient, layer.gradient)[:, None]
    cosine = dot(found.gradient, layer.gradient[:, None]) / np.sqrt(sizes + 1e-9)
    same_step = ((cosine - 0.4) / 0.4).clip(0, 1)
    expected = layer.strength * np.where(layer.is_outline, 0.25, 0.4)
    strong = (found.strength / np.maximum(expected, MIN_STRENGTH)[:, None]).clip(0, 1) ** 2
    alike = np.where(layer.is_paint[:, None], same_step, same_hue)
    return np.asarray(found.is_edge * strong * alike)


def _fixes_turn(jacobian: Array, weight: Array, is_firm: Mask) -> bool:
    """Whether enough matched edges would move under a turn about the best centre."""
    others = jacobian[:, [0, 2, 3]]
    weighted = others.T * weight
    centre = np.linalg.solve(weighted @ others + 1e-6 * np.eye(3), weighted @ jacobian[:, 1])
    levers = np.abs(jacobian[:, 1] - others @ centre)
    turning = weight * (levers > _TURNING_LEVER)
    return bool(turning.sum() > _MIN_TURNING_SHARE * weight.sum() or turning[is_firm].sum() > 4)
