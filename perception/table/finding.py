"""Finds known objects in a new picture of the table, by look and size, and measures the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from ...core.arrays import Array, Image, Mask
from ...core.boxes import box_around
from ...core.images import check_image
from ...robot.rig import FixedCamera, Rig
from .everything import Proposals, best_choice, propose, shares_covered
from .fitting import Fits, fit_one, fit_together
from .known import KnownObject, likeness
from .measuring import as_support, is_bent, solids
from .outlines import snapped
from .pictures import Pinhole
from .silhouette import Silhouette
from .solid import MAX_SIZE_M, Solid

type Problem = Literal["not_found", "ambiguous"]

_CLASH_SHARE = 0.2  # of an outline that lies in another, for both to claim one object
_MAX_SECOND_GUESSES = 12
_SHORT_LIST = 4  # first guesses, and as many second ones, whose shapes are compared with an object
_SHAPE_WEIGHT = 0.25  # the fits take their tangents for independent, and so are too sure
_SHAPE_RANGE = (-8.0, 2.5)  # log-odds
_SECOND_GUESS_COST = 1.5
_FOUND_LOG_ODDS = -1.0
_CLEAR_LEAD = 2.0  # log-odds of the best assignment over the next


@dataclass(frozen=True)
class Survey:
    """Each known object is in `found` or in `problems`."""

    found: dict[int, Solid]
    problems: dict[int, Problem]
    obstacles: tuple[Solid, ...]  # everything on the table but `found`


def find_objects(known: Mapping[int, KnownObject], image: Image, rig: Rig) -> Survey:
    """`image` is from the rig's fixed camera. All that it shows is taken to stand on the table."""
    image = check_image(image, "image")
    pinhole = Pinhole(rig.fixed_camera, image.shape[1], image.shape[0], "The picture of the table")
    picture = pinhole.picture(image)
    for thorough in (False, True):
        proposals = propose(picture, thorough)
        survey = _survey(known, _Scene(picture, proposals, pinhole.camera, rig.table_height_m))
        if "not_found" not in survey.problems.values():
            break
    return survey


def _survey(known: Mapping[int, KnownObject], scene: _Scene) -> Survey:
    objects, candidates = list(known.values()), scene.candidates()
    found: dict[int, Solid] = {}
    problems: dict[int, Problem] = dict.fromkeys(known, "not_found")
    taken = []
    if objects and candidates:
        clashes = scene.clashes[np.ix_(candidates, candidates)]
        for row, column in assign(scene.log_odds(objects, candidates), clashes).items():
            object_id = list(known)[row]
            if column is None:
                problems[object_id] = "ambiguous"
            else:
                del problems[object_id]
                taken.append(candidates[column])
                found[object_id] = scene.solid(taken[-1], objects[row])
    return Survey(found, problems, tuple(map(scene.solid, scene.others(taken))))


def assign(log_odds: Array, clashes: Array) -> dict[int, int | None]:
    """The column of each row that has one, all chosen together; None where another is as good."""
    rows, columns = np.indices(log_odds.shape).reshape(2, -1)
    exclusive = (rows[:, None] == rows) | clashes[np.ix_(columns, columns)]
    gains = log_odds.ravel() - _FOUND_LOG_ODDS
    best = best_choice(gains, exclusive)
    assigned: dict[int, int | None] = {}
    for pair in best:
        row, column = int(rows[pair]), int(columns[pair])
        rival = best_choice(np.where((rows == row) & clashes[column, columns], 0, gains), exclusive)
        is_tied = row in rows[rival] and gains[best].sum() - gains[rival].sum() < _CLEAR_LEAD
        assigned[row] = None if is_tied else column
    return assigned


def short_list(looks: Array, is_first: Mask) -> list[int]:
    """The best of each kind, so that the parts of a look-alike cannot crowd out a whole object."""
    order = np.argsort(-looks)
    kinds = order[is_first[order]], order[~is_first[order]]
    return [int(index) for kind in kinds for index in kind[:_SHORT_LIST]]


def merits_left_px(merits_px: Array, areas_px: Array, taken_shares: Array) -> Array:
    """What a found object covers counts against an outline, or a group would beat the neighbour."""
    return np.where(taken_shares < _CLASH_SHARE, merits_px - 2 * taken_shares * areas_px, 0)


class _Scene:
    """The outlines that a picture may hold, by index. Each is refined when it is first needed."""

    def __init__(
        self, picture: Image, proposals: Proposals, camera: FixedCamera, table_m: float
    ) -> None:
        self._picture, self._camera, self._table_m = picture, camera, table_m
        masks, merits_px, self._zoom = proposals
        on_table = [
            Silhouette(picture, mask, camera, table_m).size_m < MAX_SIZE_M for mask in masks
        ]
        self._masks: list[Mask] = [mask for mask, on in zip(masks, on_table, strict=True) if on]
        self._merits_px = merits_px[on_table]
        self._areas_px = np.array([np.count_nonzero(mask) for mask in self._masks])
        self._covered = shares_covered(self._masks) if self._masks else np.zeros((0, 0))
        self.clashes = np.maximum(self._covered, self._covered.T) > _CLASH_SHARE
        self._first_guesses = best_choice(self._merits_px, self.clashes).tolist()
        self._silhouette, self._together = cache(self._refine), cache(self._fit_together)

    def candidates(self) -> list[int]:
        """The likeliest objects, then the best of the outlines that lost to them."""
        density = self._merits_px / self._areas_px
        losers = [i for i in np.argsort(-density).tolist() if i not in self._first_guesses]
        return [*self._first_guesses, *losers[:_MAX_SECOND_GUESSES]]

    def others(self, taken: Sequence[int]) -> list[int]:
        gains_px = merits_left_px(self._merits_px, self._areas_px, self._covered[:, taken].sum(1))
        return list(best_choice(gains_px, self.clashes).tolist())

    def log_odds(self, objects: Sequence[KnownObject], candidates: list[int]) -> Array:
        """(objects, candidates)."""
        looks = likeness(objects, self._picture, [self._silhouette(i).mask for i in candidates])
        is_first = np.isin(candidates, self._first_guesses)
        looks -= _SECOND_GUESS_COST * ~is_first
        shapes = np.full_like(looks, _SHAPE_RANGE[0])
        for row, known in enumerate(objects):
            for column in short_list(looks[row], is_first):
                if looks[row, column] + _SHAPE_RANGE[1] > _FOUND_LOG_ODDS:
                    shapes[row, column] = _SHAPE_WEIGHT * self._evidence(candidates[column], known)
        return np.asarray(looks + shapes.clip(*_SHAPE_RANGE))

    def solid(self, index: int, known: KnownObject | None = None) -> Solid:
        silhouette = self._silhouette(index)
        if known is None:
            return solids([silhouette], fit_one(silhouette))[0]
        return solids([*known.silhouettes, silhouette], self._together(index, known))[-1]

    def _evidence(self, index: int, known: KnownObject) -> float:
        """The log of the Bayes factor for one shape over two."""
        if is_bent([*known.silhouettes, self._silhouette(index)]):
            return 0.0
        apart = known.fits.cost[0] + fit_one(self._silhouette(index)).cost[0]
        return float(apart - self._together(index, known).cost[0])

    def _refine(self, index: int) -> Silhouette:
        mask, cover = self._masks[index], np.zeros_like(self._masks[index])
        for other in self._first_guesses:
            is_nearer = box_around(self._masks[other])[3] > box_around(mask)[3]
            if is_nearer and not self.clashes[index, other]:
                cover |= self._masks[other]
        sharp = snapped(self._picture, mask, self._zoom)
        mask = sharp if sharp.any() else mask
        return Silhouette(self._picture, mask, self._camera, self._table_m, cover)

    def _fit_together(self, index: int, known: KnownObject) -> Fits:
        silhouettes = [*known.silhouettes, self._silhouette(index)]
        fits = fit_together(silhouettes, [known.fits, fit_one(silhouettes[-1])])
        return as_support(fits, known.bears)
