"""A table as the person finds it, the moves made on it, and the table as the robot finds it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ...core.arrays import Pose
from ...core.errors import ShowonceError
from ...core.geometry import make_pose
from ..settings import Imperfections
from ..setup import Head, Origin
from .head import random_head
from .items import Item
from .moves import Errand, random_errands
from .spacing import FINGER_GAP_M, GAP_M, Crowded, Spot, free_spot
from .stock import Stock

_ITEM_COUNTS = (5, 8)
_MIN_TRAVEL_M = 0.1  # of a move, and from where the robot finds an object to its goals
_OCCUPIED_SHARE = 0.25  # of rearrangements that put something on a goal, where there is room
_DRAWS, _LAYOUT_TRIES, _REARRANGING_TRIES = 50, 15, 5000


@dataclass(frozen=True, eq=False)
class Goal:
    """Where a move ends: in the support's frame, or in the base's if it ends on the table."""

    item: int
    support: int | None
    frame_T_item: Pose


@dataclass(frozen=True, eq=False)
class Scenario:
    items: Sequence[Item]  # those that are moved or carry something come first
    base_T_items: Sequence[Pose]  # when the video starts
    goals: Sequence[Goal]  # one for each move, in order
    head: Head

    @property
    def cast_size(self) -> int:
        return 1 + max(max(goal.item, goal.support or 0) for goal in self.goals)

    def course(self, base_T_items: Sequence[Pose]) -> list[Pose]:
        """Where each move ends in the base frame, when the items start from these poses."""
        poses, ends = list(base_T_items), []
        for goal in self.goals:
            base_T_frame = np.eye(4) if goal.support is None else poses[goal.support]
            poses[goal.item] = base_T_frame @ goal.frame_T_item
            ends.append(poses[goal.item])
        return ends

    def spot(self, item: int, base_T_item: Pose) -> Spot:
        is_moved = any(goal.item == item for goal in self.goals)
        gap_m = FINGER_GAP_M if is_moved else GAP_M
        return Spot(self.items[item], base_T_item, gap_m, self.head.true)


def build_scenario(origin: Origin, imperfections: Imperfections, rng: Generator) -> Scenario:
    head = random_head(rng, imperfections)
    stock = Stock(None if origin.mesh is None else Path(origin.mesh))
    for _ in range(_DRAWS):
        errands = random_errands(stock.leading(origin.seed + origin.variant, rng), stock, rng)
        cast = [item for errand in errands for item in (errand.item, errand.support) if item]
        items = list(dict.fromkeys(cast))
        for _ in range(max(1, int(rng.integers(*_ITEM_COUNTS)) - len(items))):
            items.append(stock.clutter(rng, items))
        for _ in range(_LAYOUT_TRIES):
            with suppress(Crowded):
                return _laid_out(items, errands, head, rng)
    raise ShowonceError(f"The objects of meshes={origin.mesh} are too large to share a table.")


def _laid_out(items: list[Item], errands: list[Errand], head: Head, rng: Generator) -> Scenario:
    moved, spots = [errand.item for errand in errands], dict[Item, Spot]()
    for item in items:
        gap_m = FINGER_GAP_M if item in moved else GAP_M
        spots[item] = free_spot(item, gap_m, head.true, list(spots.values()), rng)
    start, goals = dict(spots), []
    for errand in errands:
        item, before = errand.item, spots.pop(errand.item)
        if errand.support is None or errand.support_T_item is None:
            spots[item] = free_spot(item, FINGER_GAP_M, head.true, list(spots.values()), rng)
            goals.append(Goal(items.index(item), None, spots[item].base_T_item))
        else:
            pose = spots[errand.support].base_T_item @ errand.support_T_item
            spots[item] = replace(before, base_T_item=pose)
            if not spots[item].suits(
                [s for i, s in spots.items() if i not in (item, errand.support)]
            ):
                raise Crowded
            goals.append(
                Goal(items.index(item), items.index(errand.support), errand.support_T_item)
            )
        if min(map(spots[item].distance_m, (before, start[item]))) < _MIN_TRAVEL_M:
            raise Crowded
    return Scenario(items, [start[item].base_T_item for item in items], goals, head)


def rearranged(scenario: Scenario, rng: Generator) -> list[Pose]:
    """New places and turns for everything. Only what the gripper can move may be on a goal."""
    occupy = rng.random() < _OCCUPIED_SHARE
    for attempt in range(_REARRANGING_TRIES):
        with suppress(Crowded):
            return _rearranged(scenario, occupy and attempt < _LAYOUT_TRIES, rng)
    raise ShowonceError("The objects are too large to be rearranged on the table.")


def _rearranged(scenario: Scenario, occupy: bool, rng: Generator) -> list[Pose]:
    on_table = [goal for goal in scenario.goals if goal.support is None]
    kept_free = [scenario.spot(goal.item, goal.frame_T_item) for goal in on_table]
    spots = _squatter(scenario, on_table, rng) if occupy and on_table else {}
    for index, item in enumerate(scenario.items):
        if index not in spots:
            old = scenario.spot(index, scenario.base_T_items[index])
            spots[index] = free_spot(
                item, old.gap_m, old.camera, [*spots.values(), *kept_free], rng
            )
    poses = [spots[index].base_T_item for index in range(len(spots))]
    for goal, end in zip(scenario.goals, scenario.course(poses), strict=True):
        if spots[goal.item].distance_m(scenario.spot(goal.item, end)) < _MIN_TRAVEL_M:
            raise Crowded
    return poses


def _squatter(scenario: Scenario, on_table: Sequence[Goal], rng: Generator) -> dict[int, Spot]:
    """Another object, which stands on one of the goals."""
    goal = on_table[int(rng.integers(len(on_table)))]
    able = [i for i, item in enumerate(scenario.items) if item.is_movable and i != goal.item]
    if not able:
        raise Crowded
    index = int(rng.choice(able))
    shift = make_pose((*rng.uniform(-0.02, 0.02, 2), 0), (0, 0, rng.uniform(-np.pi, np.pi)))
    spot = replace(scenario.spot(index, goal.frame_T_item @ shift), gap_m=FINGER_GAP_M)
    if not spot.suits([]):
        raise Crowded
    return {index: spot}
