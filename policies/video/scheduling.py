"""Turns the moves that were shown into transfers on the table as it is now. Nothing moves here."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from ...core.arrays import Array
from ...core.geometry import invert, transform_points, wrap_angle
from ...perception.table.solid import Solid
from ...robot.gripper_shape import GripperShape
from ...robot.safety import Limits
from ..policy import GiveUp, Outcome
from .grasping import is_round, object_room_m, outline
from .transfers import Transfer, TransferChooser, neighbours_of

_MIDDLE_M, _ROUND_MIDDLE_M = 0.025, 0.04  # a place this near a support's middle was meant as that
_NUDGE_M = 0.008  # by which a goal may be missed on purpose, to keep off a neighbour
_GOAL_ROOM_M = 0.003
_SUNK_M = 0.005  # an object that was shown further below its support's top was inside it
_TURNS_RAD = np.radians([0, 180, *range(30, 180, 30), *range(210, 360, 30)])
_TURN_COST_M = 0.004  # of setting an object down at a yaw other than the one shown
_PARKING_STEP_M, _PARKING_GAP_M, _MARGIN_M = 0.03, 0.035, 0.02
_PARKINGS, _RANK_COST_M = 12, 0.0005


@dataclass(frozen=True, eq=False)
class Wish:
    """One move that was shown. `after` and `support` are as they stood in the video."""

    name: str
    object_id: int
    after: Solid
    support_id: int | None = None
    support: Solid | None = None
    shares_support: bool = False  # with another object at some time; the scheduler works it out

    @property
    def is_on_top(self) -> bool:
        return self.support is not None and self.after.position_m[2] > self.support.top_m - _SUNK_M


def _with_sharing(wishes: Sequence[Wish]) -> list[Wish]:
    latest: dict[int, Wish] = {}
    sharing: set[Wish] = set()
    for wish in wishes:
        latest[wish.object_id] = wish
        loads = [other for other in latest.values() if other.support_id == wish.support_id]
        if wish.support_id is not None and len(loads) > 1:
            sharing.update(loads)
    return [replace(wish, shares_support=wish in sharing) for wish in wishes]


def _support_of(wish: Wish, table: Mapping[int, Solid]) -> Solid | None:
    return None if wish.support_id is None else table[wish.support_id]


class Scheduler:
    def __init__(self, gripper: GripperShape, limits: Limits, table_height_m: float) -> None:
        self.gripper, self.table_height_m = gripper, table_height_m
        self._chooser = TransferChooser(gripper, limits, table_height_m)

    def schedule(
        self, wishes: Sequence[Wish], solids: Mapping[int, Solid], done: int = 0
    ) -> list[Transfer]:
        """All that is left after the first `done` wishes. Gives up if any of it cannot be done."""
        wishes, table, transfers = _with_sharing(wishes), dict(solids), []
        for index, wish in enumerate(wishes[done:], done):
            to_move = {later.object_id for later in wishes[index:]}
            settled = {w.object_id: w.name for w in wishes[:index] if w.object_id not in to_move}
            for blocker in self._blockers(wish, table, settled):
                if blocker in settled:
                    reason = f"the {settled[blocker]}, at its goal, leaves no room for the "
                    raise GiveUp(Outcome.BLOCKED, reason + wish.name)
                transfers.append(self._clearing(blocker, wishes[index:], table))
                table[blocker] = transfers[-1].end
            transfers.append(self._shown(wish, table))
            table[wish.object_id] = transfers[-1].end
        return transfers

    def _goal(self, wish: Wish, table: Mapping[int, Solid]) -> Solid:
        solid, shown = table[wish.object_id], wish.after
        # A needless turn would add to the error of the grasp, which otherwise cancels out.
        yaw_rad = solid.yaw_rad if is_round(solid) else shown.yaw_rad
        if wish.support_id is None or wish.support is None:
            return solid.moved_to((*shown.position_m[:2], self.table_height_m), yaw_rad)
        support = table[wish.support_id]
        # A half turn of a support cannot be seen, nor any turn of a round one: take the least.
        turn_rad = wrap_angle(2 * (support.yaw_rad - wish.support.yaw_rad)) / 2
        turn_rad = 0.0 if is_round(support) else turn_rad
        offset_m = transform_points(invert(wish.support.base_T_solid), shown.position_m)
        off_middle_m = np.inf if wish.shares_support else np.linalg.norm(offset_m[:2])
        if is_round(support) and off_middle_m < _ROUND_MIDDLE_M:
            # Its height, and so its place, is hard to see. The error that this puts into the
            # offset cancels the same error now, while a true offset may have turned: go halfway.
            offset_m /= 2
        elif off_middle_m < _MIDDLE_M:
            offset_m = np.zeros(3)
        turned = support.moved_to(support.position_m, wish.support.yaw_rad + turn_rad)
        x_m, y_m, _ = transform_points(turned.base_T_solid, offset_m)
        any_yaw = is_round(solid) or (is_round(support) and not wish.shares_support)
        yaw_rad = solid.yaw_rad if any_yaw else yaw_rad + turn_rad
        return solid.moved_to((x_m, y_m, support.top_m), yaw_rad)

    def _ends(self, wish: Wish, table: Mapping[int, Solid]) -> Iterator[tuple[Solid, float]]:
        """Poses that count as the goal, each with its cost."""
        goal, support_id = self._goal(wish, table), wish.support_id
        any_yaw = support_id is None or is_round(goal) or is_round(table[support_id])
        angles_rad = np.linspace(0, 2 * np.pi, 6 if support_id is None else 0, endpoint=False)
        nudges_m = [
            (0, 0, 0),
            *(_NUDGE_M * np.array([np.cos(a), np.sin(a), 0]) for a in angles_rad),
        ]
        shown = outline(wish.after.moved_to(goal.position_m, goal.yaw_rad)).centroid
        for nudge_m, turn_rad in product(nudges_m, _TURNS_RAD if any_yaw else _TURNS_RAD[:2]):
            end = goal.moved_to(goal.position_m + nudge_m, goal.yaw_rad + turn_rad)
            # By centroids, so that a mug or a banana is not left the other way round.
            miss_m = outline(end).centroid.distance(shown)
            yield end, miss_m + _TURN_COST_M * abs(float(np.sin(turn_rad)))

    def _blockers(
        self, wish: Wish, table: Mapping[int, Solid], settled: Collection[int]
    ) -> list[int]:
        """What stands on the goal, however the object is turned and nudged."""
        others = neighbours_of(wish.object_id, table, _support_of(wish, table))
        blocking = (
            [key for key, other in others.items() if object_room_m(end, [other]) < _GOAL_ROOM_M]
            for end, _ in self._ends(wish, table)
        )
        return min(blocking, key=lambda keys: (any(key in settled for key in keys), len(keys)))

    def _shown(self, wish: Wish, table: Mapping[int, Solid]) -> Transfer:
        support, ends = _support_of(wish, table), list(self._ends(wish, table))
        transfer = self._chooser.choose(wish.name, wish.object_id, table, ends, support)
        is_solid = support is not None and support.kind != "bowl" and wish.is_on_top
        return replace(transfer, on_solid=is_solid)

    def _clearing(self, key: int, wishes: Sequence[Wish], table: Mapping[int, Solid]) -> Transfer:
        """To the nearest place that is clear of everything, and of the goals to come."""
        solid, name = table[key], f"object on the goal of the {wishes[0].name}"
        avoided = [other for other in table.values() if other is not solid]
        avoided += [self._goal(wish, table) for wish in wishes]
        shapes = [outline(other) for other in avoided]
        places = (solid.moved_to(at_m, solid.yaw_rad) for at_m in self._places_m(solid, avoided))
        free = (end for end in places if min(map(outline(end).distance, shapes)) > _PARKING_GAP_M)
        ends = [(end, rank * _RANK_COST_M) for rank, end in enumerate(islice(free, _PARKINGS))]
        if not ends:
            raise GiveUp(Outcome.BLOCKED, f"there is no free place for the {name}")
        return replace(self._chooser.choose(name, key, table, ends), clears_goal=True)

    def _places_m(self, solid: Solid, others: Sequence[Solid]) -> Array:
        """A grid, nearest first. Only among the objects is there known to be a table."""
        known_m = np.concatenate([each.footprint_m for each in (solid, *others)])
        low_m, high_m = known_m.min(axis=0) - _MARGIN_M, known_m.max(axis=0) + _MARGIN_M
        axes_m = map(np.arange, low_m, high_m, [_PARKING_STEP_M] * 2, strict=True)
        places_m = np.array([*product(*axes_m, [self.table_height_m])])
        return np.asarray(places_m[np.linalg.norm(places_m - solid.position_m, axis=1).argsort()])
