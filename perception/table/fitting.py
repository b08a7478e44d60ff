"""Fits one solid to an object's silhouettes: the same shape in each, at a pose of its own.

One silhouette leaves depth and height partly interchangeable, so the fit is Bayesian. Every family
is tried from several yaws, by Levenberg-Marquardt on all starts at once, and the start with the
most evidence (Laplace's approximation) wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...core.arrays import Array
from .families import DEVIATIONS, NUMBERS, SHARES, TURNS_RAD, Sections, reach, sections
from .silhouette import Silhouette

_NOISE_PX = 1.0  # of a tangent; more than an outline's error, which its neighbours share
_NOISE_SHARE = 0.01  # of the silhouette's size, since no object is quite its solid
# Degrees of freedom of Student's t: an outline often loses a part, but seldom gains one.
_TAIL_BEYOND, _TAIL_SHORT = 2.0, 10.0
_TRUST = 1.2  # in a silhouette that fits well; its tangents are not independent
_DISTRUST = 15.0  # the misfit at which a silhouette counts half, as it may be wrong as a whole
_HIDDEN_WEIGHT = 0.1  # of a solid that goes on where the silhouette may be cut short
_START_STEP_RAD = np.pi / 6
_YAWS_RAD = np.linspace(0, 2 * np.pi, 36, endpoint=False)
_POSE_UNITS = np.array([0.05, 0.05, 1.0])  # x, y and yaw are about as free as a shape's numbers
_SIFTING_ITERATIONS, _ITERATIONS = 4, 8
_SHAPES_TRIED = 5
_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class Fits:
    """Explanations of V silhouettes, the best first."""

    family: Array  # (S,)
    shape: Array  # (S, NUMBERS)
    poses: Array  # (S, V, 3): x and y in metres, and yaw
    cost: Array  # (S,): minus the log of the evidence

    def ranked(self, cost: Array) -> Fits:
        """With this cost in place of their own."""
        return replace(self, cost=cost).subset(np.argsort(cost))

    def subset(self, rows: Array) -> Fits:
        return Fits(self.family[rows], self.shape[rows], self.poses[rows], self.cost[rows])

    def leaders(self, per_family: int) -> Fits:
        earlier = np.tril(self.family[:, None] == self.family, -1).sum(1)
        return self.subset(earlier < per_family)


class _Tangents:
    """The planes of V silhouettes, scaled by their noise."""

    def __init__(self, silhouettes: Sequence[Silhouette]) -> None:
        sizes_px = np.array([np.sqrt(np.count_nonzero(each.mask)) for each in silhouettes])
        noise_px = np.hypot(_NOISE_PX, _NOISE_SHARE * sizes_px)
        self.normals = np.array([each.normals for each in silhouettes]) / noise_px[:, None, None]
        origins_m = [[0, 0, s.floor_m] - s.camera.base_T_camera[:3, 3] for s in silhouettes]
        self._offsets = np.einsum("vdi,vi->vd", self.normals, np.array(origins_m))
        hidden = np.array([each.hidden for each in silhouettes])
        self._beyond_weights = np.where(hidden, _HIDDEN_WEIGHT, 1.0)

    def errors(self, solid: Sections, poses: Array) -> Array:
        """(..., V, D): how far the solid stands out beyond each plane."""
        x_m, y_m, yaw_rad = np.moveaxis(poses, -1, 0)[..., None]
        east, north, up = np.moveaxis(self.normals, -1, 0)
        cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
        errors = reach(solid, cos * east + sin * north, cos * north - sin * east, up)
        errors += x_m * east + y_m * north + self._offsets
        return np.asarray(np.where(errors > 0, errors * self._beyond_weights, errors))


def _tails(errors: Array) -> Array:
    return np.where(errors > 0, _TAIL_BEYOND, _TAIL_SHORT)


def _misfit(errors: Array) -> Array:
    tails = _tails(errors)
    return np.asarray(((tails + 1) / 2 * np.log1p(errors**2 / tails)).sum(-1))


def _surprise(errors: Array) -> Array:
    """Minus the log-likelihood of each silhouette."""
    return np.asarray(_TRUST * _DISTRUST * np.log1p(_misfit(errors) / _DISTRUST))


def _weights(errors: Array) -> Array:
    """Those with which least squares has the gradient of `_surprise`."""
    trust = _TRUST / (1 + _misfit(errors)[..., None] / _DISTRUST)
    return np.asarray(trust * (_tails(errors) + 1) / (_tails(errors) + errors**2))


def _refined(tangents: _Tangents, start: Fits, iterations: int) -> Fits:
    family, count, views = start.family, len(start.family), start.poses.shape[1]
    size = NUMBERS + 3 * views
    # A silhouette depends on its own pose alone, so one nudge serves for all of their poses.
    nudge_of = np.append(np.arange(NUMBERS), NUMBERS + np.tile(np.arange(3), views))
    nudges = _STEP * (np.arange(-1, NUMBERS + 3)[:, None] == nudge_of)
    matters = np.vstack([np.ones((NUMBERS, views)), np.eye(views).repeat(3, 0)])[..., None]

    def errors_of(states: Array) -> Array:  # (S, any, size) to (S, any, V, D)
        solid = sections(family[:, None, None], states[:, :, None, :NUMBERS])
        moved = states[..., NUMBERS:].reshape(*states.shape[:2], views, 3) * _POSE_UNITS
        return tangents.errors(solid, moved)

    def cost_of(state: Array) -> Array:
        prior = (state[:, :NUMBERS] ** 2).sum(1) / 2
        return np.asarray(_surprise(errors_of(state[:, None])).sum((1, 2)) + prior)

    state = np.hstack([start.shape, (start.poses / _POSE_UNITS).reshape(count, -1)])
    cost, damping = cost_of(state), np.ones(count)
    for _ in range(iterations):
        errors, nudged = np.split(errors_of(state[:, None] + nudges), [1], axis=1)
        slopes = ((nudged - errors)[:, nudge_of] * matters / _STEP).reshape(count, size, -1)
        weighted = slopes * _weights(errors).reshape(count, 1, -1)
        curvature = weighted @ slopes.mT + np.eye(size)
        gradient = weighted @ errors.reshape(count, -1, 1)
        gradient[:, :NUMBERS, 0] += state[:, :NUMBERS]
        steps = np.linalg.solve(curvature + damping[:, None, None] * np.eye(size), gradient)
        tried = state - steps[..., 0]
        tried_cost = cost_of(tried)
        better = tried_cost < cost
        state[better], cost[better] = tried[better], tried_cost[better]
        damping *= np.where(better, 0.3, 10)
    # Unweighted, or else a misfit would be rewarded for leaving its numbers loose.
    cost += np.linalg.slogdet(slopes @ slopes.mT + np.eye(size))[1] / 2 - np.log(SHARES[family])
    poses = state[:, NUMBERS:].reshape(count, views, 3) * _POSE_UNITS
    return Fits(family, state[:, :NUMBERS], poses, cost).ranked(cost)


def _fitted(tangents: _Tangents, family: Array, shape: Array, poses: Array) -> Fits:
    start = Fits(family, shape, poses, np.zeros(len(family)))
    sifted = _refined(tangents, start, _SIFTING_ITERATIONS).leaders(2)
    return _refined(tangents, sifted, _ITERATIONS)


def _centred(tangents: _Tangents, solid: Sections, poses: Array) -> Array:
    """The poses (..., V, 3), shifted to where the solid fits best at their yaws."""
    poses, slopes = poses.copy(), tangents.normals[..., :2]
    for step in range(3):
        errors = tangents.errors(solid, poses)
        weighted = slopes.mT * (_weights(errors)[..., None, :] if step else 1)
        poses[..., :2] -= np.linalg.solve(weighted @ slopes, weighted @ errors[..., None])[..., 0]
    return poses


def spills(silhouettes: Sequence[Silhouette], fits: Fits) -> Array:
    """(V,): how much of each silhouette lies outside the best solid, in units of noise."""
    errors = _Tangents(silhouettes).errors(sections(fits.family[0], fits.shape[0]), fits.poses[0])
    return np.asarray(np.sqrt((errors.clip(max=0) ** 2).mean(1)))


@lru_cache(maxsize=32)  # by identity; each later view of an object asks again
def fit_one(silhouette: Silhouette) -> Fits:
    yaws_rad = [np.arange(0, max(turn, 0.01), _START_STEP_RAD) for turn in TURNS_RAD]
    family = np.repeat(np.arange(len(yaws_rad)), [len(each) for each in yaws_rad])
    poses = np.tile(silhouette.middle_m, (len(family), 1, 1))
    poses[:, 0, 2] = np.concatenate(yaws_rad)
    tangents, shape = _Tangents([silhouette]), np.zeros((len(family), NUMBERS))
    # Start at the size at which the family's usual shape is as large as the silhouette.
    usual = sections(family[:, None], shape[:, None])
    point = Sections._make(0 * each for each in usual)
    wanted = -tangents.errors(point, poses).sum((1, 2))
    given = tangents.errors(usual, poses).sum((1, 2)) + wanted
    shape[:, 0] = np.log(np.maximum(wanted, 1) / np.maximum(given, 1)) / DEVIATIONS[family, 0]
    poses = _centred(tangents, sections(family[:, None], shape[:, None]), poses)
    return _fitted(tangents, family, shape, poses)


def fit_together(silhouettes: Sequence[Silhouette], earlier: Sequence[Fits]) -> Fits:
    """One shape for all, starting from the best shapes of each of the `earlier` fits."""
    chosen = [fits.leaders(1) for fits in earlier]
    family = np.concatenate([fits.family[:_SHAPES_TRIED] for fits in chosen])
    shape = np.concatenate([fits.shape[:_SHAPES_TRIED] for fits in chosen])
    tangents = _Tangents(silhouettes)
    solid = sections(family[:, None, None], shape[:, None, None])
    poses = np.tile([each.middle_m for each in silhouettes], (len(family), len(_YAWS_RAD), 1, 1))
    poses[..., 2] = _YAWS_RAD[:, None]
    poses = _centred(tangents, solid, poses)
    best = _surprise(tangents.errors(solid, poses)).argmin(1)
    poses = np.take_along_axis(poses, best[:, None, :, None], 1)[:, 0]
    return _fitted(tangents, family, shape, poses)
