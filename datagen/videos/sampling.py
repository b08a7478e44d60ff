"""Random tables and moves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...core.arrays import Array, Pose
from ...core.boxes import nesting
from ...core.geometry import make_pose, transform_points
from ...core.objects.procedural import random_object
from ...core.scene import Model
from ...robot.rig import FixedCamera
from ..assets import Assets, restricted
from ..settings import Randomisation
from .cameras import framed, random_viewpoint
from .hand import turns
from .script import Performance, perform
from .supports import random_support
from .tables import AREA_CENTRE_M, Prop, Table, WantedMove, box_at

_HAND_SIZED_KINDS = (
    "box",
    "box",
    "block",
    "can",
    "can",
    "cup",
    "cup",
    "bottle",
    "ball",
    "bent",
    "toy",
    "bowl",
)
_MOVE_COUNT_SHARES = (0.08, 0.37, 0.3, 0.15, 0.1)
_GAP_M = 0.02  # between objects, for the fingers
_SHORTEST_MOVE_M = 0.08
_MAX_COVERED_SHARE = 0.4  # of an object's box, by another's
_HEADROOM_M = np.array([0, 0, 0.08])
_TRIES = 40
_PROCEDURAL = Assets()


def is_hand_sized(model: Model) -> bool:
    *flat_m, height_m = model.extents_m
    return bool(
        height_m > 0.018 and 0.025 < min(flat_m) < 0.17 and 0.055 < max(model.extents_m) < 0.22
    )


def hand_sized_object(rng: Generator) -> Model:
    while not is_hand_sized(model := random_object(rng, str(rng.choice(_HAND_SIZED_KINDS)))):
        pass
    return model


class Arrangement:
    """What stands where, as objects are added and moved."""

    def __init__(self, rng: Generator, camera: FixedCamera, half_m: Array) -> None:
        self.rng, self.camera, self.half_m = rng, camera, half_m
        self.props: list[Prop] = []
        self.loads: dict[int, int] = {}  # the object on each support that has one
        self._now: dict[int, tuple[Pose, Array, Array]] = {}  # pose, footprint and box

    def add(self, prop: Prop) -> None:
        """Leaves out an object that finds no room."""
        pose = self._free_pose(prop, turns(2, self.rng.uniform(0, 2 * np.pi)), None)
        if pose is not None:
            self.props.append(replace(prop, base_T_model=pose))
            self._put(len(self.props) - 1, pose)

    def move(self, object_id: int) -> WantedMove | None:
        turned = turns(2, self.rng.normal(0, 0.3)) @ self._now[object_id][0]
        turned[:3, 3] = 0
        move = self._onto_support(object_id, turned) if self.rng.random() < 0.6 else None
        if move is None:
            if (pose := self._free_pose(self.props[object_id], turned, object_id)) is None:
                return None
            move = WantedMove(object_id, pose)
        self.loads = {seat: load for seat, load in self.loads.items() if load != object_id}
        if move.support_id is not None:
            self.loads[move.support_id] = object_id
        self._put(object_id, move.base_T_model)
        return move

    def random_edge_y_m(self) -> float:
        return float(AREA_CENTRE_M[1] + self.half_m[1] + self.rng.uniform(0.11, 0.15))

    def _put(self, object_id: int, pose: Pose) -> None:
        prop = self.props[object_id]
        self._now[object_id] = pose, _footprint_m(prop, pose), box_at(self.camera, prop, pose)

    def _onto_support(self, object_id: int, turned: Pose) -> WantedMove | None:
        radius_m = self.props[object_id].model.radius_m
        for support_id in self.rng.permutation(len(self.props)).tolist():
            seat = self.props[support_id].seat
            if seat is not None and support_id not in self.loads and radius_m < seat.radius_m:
                play_m = self.rng.uniform(-0.4, 0.4, 2) * (seat.radius_m - radius_m)
                place_m = self._now[support_id][0][:3, 3] + [*play_m, seat.height_m]
                return WantedMove(object_id, make_pose(place_m) @ turned, support_id, seat.relation)
        return None

    def _free_pose(self, prop: Prop, turned: Pose, object_id: int | None) -> Pose | None:
        """A place in the area, apart from the others both on the table and in the picture."""
        others = [now for number, now in self._now.items() if number != object_id]
        own_m = _footprint_m(prop, turned)
        room_m = np.maximum(self.half_m - np.abs(own_m[:, [0, 4]]).max(axis=0), 0)
        places_m = AREA_CENTRE_M[:2] + self.rng.uniform(-1, 1, (_TRIES, 2)) * room_m
        spans_m = own_m + (places_m @ _DIRECTIONS.T)[:, None]
        free = np.ones(_TRIES, bool)
        if object_id is not None:
            free &= np.hypot(*(places_m - self._now[object_id][0][:2, 3]).T) > _SHORTEST_MOVE_M
        for _, (low_m, high_m), _ in others:
            free &= np.maximum(spans_m[:, 0] - high_m, low_m - spans_m[:, 1]).max(axis=1) > _GAP_M
        boxes = np.reshape([box for _, _, box in others], (-1, 4))
        for place_m in places_m[free]:
            pose = make_pose((*place_m, 0)) @ turned
            box = box_at(self.camera, prop, pose)
            if (nesting(box, boxes) < _MAX_COVERED_SHARE).all():
                return pose
        return None


_DIRECTIONS = turns(2, np.linspace(0, np.pi, 8, endpoint=False))[:, :2, 0]


def _footprint_m(prop: Prop, pose: Pose) -> Array:
    """Its two ends (2, 8) along each direction. Objects are apart if they are along any."""
    along_m = transform_points(pose, prop.hull_m)[:, :2] @ _DIRECTIONS.T
    return np.array([along_m.min(axis=0), along_m.max(axis=0)])


def _objects(rng: Generator, assets: Assets, clutter: bool) -> list[Prop]:
    """In the order in which they get room: one to move, supports, then the rest."""
    count = int(rng.integers(2, 8)) if clutter else 1
    if assets.meshes:
        models = sorted(assets.objects(rng, count + 4), key=lambda m: not is_hand_sized(m))[:count]
        if not is_hand_sized(models[0]):  # there must be something to move
            models = [hand_sized_object(rng), *models[: count - 1]]
    else:
        makers = [hand_sized_object if i < 3 else random_object for i in range(count)]
        models = [make(rng) for make in makers]
    first, *rest = (Prop(model, make_pose()) for model in models)
    return [first, *(random_support(rng) for _ in range(rng.choice([0, 1, 1, 2]))), *rest]


def _moves(arrangement: Arrangement) -> list[WantedMove]:
    rng, props = arrangement.rng, arrangement.props
    movable = [i for i, p in enumerate(props) if p.seat is None and is_hand_sized(p.model)]
    count = rng.choice(len(_MOVE_COUNT_SHARES), p=_MOVE_COUNT_SHARES)
    moves: list[WantedMove] = []
    for _ in range(3 * count if movable else 0):
        again = moves and rng.random() < 0.15
        move = arrangement.move(moves[-1].object_id if again else int(rng.choice(movable)))
        moves += [move] if move else []
        if len(moves) == count:
            break
    return moves


def _must_see_m(props: Sequence[Prop], moves: Sequence[WantedMove]) -> Array:
    """The objects wherever they rest, room for a hand above each move, and the area's middle."""
    points_m = [transform_points(prop.base_T_model, prop.hull_m) for prop in props]
    for move in moves:
        after_m = transform_points(move.base_T_model, props[move.object_id].hull_m)
        points_m += [after_m, after_m + _HEADROOM_M, points_m[move.object_id] + _HEADROOM_M]
    return np.vstack([*points_m, AREA_CENTRE_M + np.outer([-1, 1], [0.15, 0.1, 0])])


def random_arrangement(rng: Generator, width_px: int, height_px: int) -> Arrangement:
    """An empty table, and a viewpoint."""
    half_m = rng.uniform([0.26, 0.16], [0.36, 0.21])
    return Arrangement(rng, random_viewpoint(rng, width_px, height_px), half_m)


def table_of(arrangement: Arrangement, edge_y_m: float, moves: Sequence[WantedMove]) -> Table:
    """With the camera zoomed to the objects and their moves."""
    props = tuple(arrangement.props)
    camera = framed(arrangement.rng, arrangement.camera, _must_see_m(props, moves))
    return Table(props, camera, edge_y_m)


def random_performance(
    rng: Generator,
    assets: Assets = _PROCEDURAL,
    width_px: int = 640,
    height_px: int = 480,
    cut_share: float = 0.05,
    randomise: Randomisation | None = None,
    min_duration_s: float = 0.0,
) -> Performance:
    """A table, a camera and 0 to 4 moves. About `cut_share` of clips are cut in mid-carry."""
    randomise = randomise or Randomisation()
    arrangement = random_arrangement(rng, width_px, height_px)
    for prop in _objects(rng, assets, randomise.distractors):
        arrangement.add(replace(prop, model=restricted(prop.model, randomise)))
    edge_y_m, moves = arrangement.random_edge_y_m(), _moves(arrangement)
    table = table_of(arrangement, edge_y_m, moves)
    return perform(rng, table, moves, rng.random() < cut_share, min_duration_s)
