"""Turns the boxes of a plan into solids on the table, through the rig's fixed camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from ...core.arrays import Image, Mask
from ...core.boxes import areas, box_around, overlaps
from ...core.video import read_frames_at
from ...perception.table.known import KnownObject
from ...perception.table.measuring import Relation, as_support, fit_all, solids
from ...perception.table.outlines import outline_boxes
from ...perception.table.pictures import MAX_SIDE_PX, Pinhole
from ...perception.table.silhouette import Silhouette, in_picture_px
from ...perception.table.solid import MAX_SIZE_M, Solid
from ...perception.video.tones import change, tones_of
from ...robot.rig import Rig
from .clear_views import clear_times_s
from .plan import Move, Plan, Sighting

_RELATIONS: tuple[Relation, ...] = ("on", "in")
_NAME_LOG_ODDS = 1.0  # the plan has its relation from a detector's name, which is often wrong
_FLOOR_THICKNESS_M = 0.005  # of a bowl, cup or box
_MIN_BOX_OVERLAP = 0.25  # of an outline with the box that it was sought in
_PARTIAL_SHARE = 0.6  # of that box; an outline that spans less may be cut short by a hand
_OVERHANG_M = 0.015  # how far an object's middle may seem to lie beyond its support


@dataclass(frozen=True)
class ShownMove:
    before: Solid
    after: Solid
    support: Solid | None  # as it stood when the object was put down
    relation: Relation | None = None


@dataclass(frozen=True)
class Shown:
    """The plan's moves in metres. Both are empty if there are doubts."""

    moves: tuple[ShownMove, ...]
    objects: dict[int, KnownObject]  # those moved and their supports, by the plan's object_id
    doubts: tuple[str, ...] = ()


class _Seen(NamedTuple):
    object_id: int
    sighting: Sighting


def ground(plan: Plan, clip_path: str | Path, rig: Rig) -> Plan:
    """The plan with table positions, or with doubts where they cannot be measured.

    A support that the object only hides, or is hidden by, is dropped, and on or in is
    decided anew.
    """
    shown = study(plan, clip_path, rig)
    if shown.doubts:
        return replace(plan, doubts=plan.doubts + shown.doubts)
    moves = (_grounded(*pair) for pair in zip(plan.moves, shown.moves, strict=True))
    return replace(plan, moves=tuple(moves))


def _grounded(move: Move, shown: ShownMove) -> Move:
    def at(sighting: Sighting, solid: Solid) -> Sighting:
        return replace(sighting, position_m=tuple(solid.position_m.tolist()))

    support = None
    if move.support and shown.support and shown.relation:
        sighting = at(move.support.sighting, shown.support)
        support = replace(move.support, relation=shown.relation, sighting=sighting)
    before, after = at(move.before, shown.before), at(move.after, shown.after)
    return replace(move, before=before, after=after, support=support)


def study(plan: Plan, clip_path: str | Path, rig: Rig) -> Shown:
    """Measures the plan's objects in the clip, and keeps what it takes to find them again."""
    pinhole = Pinhole(rig.fixed_camera, *plan.size_px, name=str(clip_path))
    if not plan.moves:
        return Shown((), {})
    names = _names(plan.moves)
    times_s = clear_times_s(plan, clip_path)
    frames = read_frames_at(clip_path, [times_s[seen.sighting] for seen in names], MAX_SIDE_PX)
    pictures = list(map(pinhole.picture, frames))
    boxes_px = [pinhole.box(seen.sighting.box_px) for seen in names]
    masks = outline_boxes(list(zip(pictures, boxes_px, strict=True)))
    outlined, doubts = {}, []
    for seen, picture, box_px, mask in zip(names, pictures, boxes_px, masks, strict=True):
        outlined[seen] = Silhouette(picture, mask, pinhole.camera, rig.table_height_m)
        what = f"The {names[seen]} at {seen.sighting.time_s:.1f} s"
        if not mask.any() or overlaps(box_around(mask), box_px) < _MIN_BOX_OVERLAP:
            doubts.append(f"{what} has no clear outline. Show it unhidden, on a plainer surface.")
        elif not outlined[seen].size_m < MAX_SIZE_M:
            doubts.append(
                f"{what} is not on the rig's table, or is over {MAX_SIZE_M} m across. "
                "Check that the clip is from the rig's camera, and that the camera has not moved."
            )
        elif areas(box_around(mask)) < _PARTIAL_SHARE * areas(box_px):
            outlined[seen] = replace(outlined[seen], cover=_passing(picture, mask, pictures))
    if doubts:
        return Shown((), {}, tuple(dict.fromkeys(doubts)))
    return _Table(outlined).shown(plan.moves)


def _passing(picture: Image, mask: Mask, pictures: Sequence[Image]) -> Mask:
    """What this picture alone shows beside the object, such as a hand, but no shade or fringe."""
    tones = tones_of(picture)
    changed = cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0
    for other in pictures:
        if not np.array_equal(other, picture):
            changed &= change(tones, tones_of(other)) > 1
    thick = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    return np.asarray(thick > 0)


def _names(moves: Sequence[Move]) -> dict[_Seen, str]:
    """Every sighting, once."""
    names = {}
    for move in moves:
        names[_Seen(move.object_id, move.before)] = move.name
        names[_Seen(move.object_id, move.after)] = move.name
        if move.support is not None:
            names[_Seen(move.support.object_id, move.support.sighting)] = move.support.name
    return names


class _Table:
    """Follows the moves, to know what each object stands on in each sighting."""

    def __init__(self, outlined: dict[_Seen, Silhouette]) -> None:
        self._outlined = outlined
        self._placed: dict[_Seen, Silhouette] = {}  # those whose floor is known
        self._latest: dict[int, Silhouette] = {}
        self._bears: dict[int, Relation] = {}

    def shown(self, moves: Sequence[Move]) -> Shown:
        supports = [self._follow(move) for move in moves]
        objects = {}
        measured: dict[_Seen, Solid] = {}
        for object_id in self._latest:
            objects[object_id], its_solids = self._measure(object_id)
            measured |= its_solids
        return Shown(
            tuple(
                ShownMove(
                    measured[_Seen(move.object_id, move.before)],
                    measured[_Seen(move.object_id, move.after)],
                    None if support is None else measured[support],
                    None if support is None else self._bears[support.object_id],
                )
                for move, support in zip(moves, supports, strict=True)
            ),
            objects,
        )

    def _follow(self, move: Move) -> _Seen | None:
        """Settles the floors of a move's sightings, and gives the support if it holds."""
        self._stays(_Seen(move.object_id, move.before))
        after = _Seen(move.object_id, move.after)
        if move.support is not None:
            under = _Seen(move.support.object_id, move.support.sighting)
            self._stays(under)
            named, earlier = move.support.relation, dict(self._bears)
            costs = {
                relation: self._rest(after, under, relation) - _NAME_LOG_ODDS * (relation == named)
                for relation in _RELATIONS
            }
            if np.isfinite(min(costs.values())):
                self._rest(after, under, min(costs, key=costs.__getitem__))
                return under
            self._bears = earlier
        self._put(after, self._outlined[after])
        return None

    def _rest(self, load: _Seen, under: _Seen, relation: Relation) -> float:
        """Puts the load on or in the support. Gives minus the log of the evidence for that.

        A tray and a box have much the same outline, but a load looks larger on top of the box.
        """
        self._bears[under.object_id] = relation
        bearer, its_solids = self._measure(under.object_id)
        support = its_solids[under]
        if support.kind == "rod":  # a bent outline: several things in one box, or none that bears
            return math.inf
        inside = relation == "in" or support.kind == "bowl"
        floor_m = support.position_m[2] + _FLOOR_THICKNESS_M if inside else support.top_m
        cover = self._outlined[load].cover
        if relation == "in":
            wall = _front_wall(support, self._placed[under])
            cover = wall if cover is None else wall | cover
        self._put(load, replace(self._outlined[load], floor_m=floor_m, cover=cover))
        carried, its_solids = self._measure(load.object_id)
        middle = shapely.Point(its_solids[load].position_m[:2])
        if shapely.Polygon(support.footprint_m).distance(middle) > _OVERHANG_M:
            return math.inf
        return float(bearer.fits.cost[0] + carried.fits.cost[0])

    def _stays(self, seen: _Seen) -> None:
        """The object stands on what it last stood on; at first, on the table."""
        if seen not in self._placed:
            now = self._outlined[seen]
            last = self._latest.get(seen.object_id, now)
            cover = last.cover if now.cover is None else now.cover
            self._put(seen, replace(now, floor_m=last.floor_m, cover=cover))

    def _put(self, seen: _Seen, silhouette: Silhouette) -> None:
        self._placed[seen] = self._latest[seen.object_id] = silhouette

    def _measure(self, object_id: int) -> tuple[KnownObject, dict[_Seen, Solid]]:
        own = [seen for seen in self._placed if seen.object_id == object_id]
        silhouettes = tuple(self._placed[seen] for seen in own)
        bears = self._bears.get(object_id)
        known = KnownObject(silhouettes, as_support(fit_all(silhouettes), bears), bears)
        return known, dict(zip(own, solids(silhouettes, known.fits), strict=True))


def _front_wall(container: Solid, silhouette: Silhouette) -> Mask:
    """The part of a container's silhouette that hides what lies inside."""
    rim_m = np.pad(container.footprint_m, ((0, 0), (0, 1)), constant_values=container.top_m)
    rim_px = in_picture_px(silhouette.camera, rim_m)
    wall = silhouette.mask.astype(np.uint8)
    cv2.fillPoly(wall, [rim_px.round().astype(np.int32)], 0)
    return np.asarray(wall > 0)
