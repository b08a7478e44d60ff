"""Turns wanted moves into a performance: where the person and every object are in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...core.actions import ACTION_RATE_HZ
from ...core.arrays import Array, Pose
from ...core.errors import ShowonceError
from ...core.geometry import invert, rotation_vector, transform_points
from .body import Person, Skeleton, pose_skeleton, random_person
from .hand import turns
from .postures import heading_rad, holding, resting
from .strokes import CLOSURE, FLATNESS, HEIGHT, POINT, SIDES, TURN, YAW, Motion
from .tables import Table, WantedMove

_CARRY_S = (0.6, 4.0)
_SHORTEST_CARRY_M = 0.01
_ON_OBJECT_CHANCE = 0.15  # that a clip starts, and that it ends, with the hand on the object
_NEAR_MISS_CHANCE = 0.25  # before each move, and after the last
_MID_CARRY_PAUSE_CHANCE = 0.2
_OTHER_HAND_CHANCE = 0.4  # that it takes a move on its own side of the table
_RETREAT_CHANCE = 0.55  # between two moves of one hand
_OVER_EDGE_M = 0.2  # the height of a wrist whose hanging fingers clear the table
_HAND_ROOM_M = 0.05  # that an empty hand keeps from what it passes


@dataclass(frozen=True, eq=False)
class Carry:
    move: WantedMove
    hand_id: int
    start_s: float  # on the script's clock, like Performance.times_s
    end_s: float
    base_T_before: Pose


@dataclass(frozen=True, eq=False)
class Performance:
    table: Table
    person: Person
    times_s: Array  # (T,): each frame's time on the script's clock, which starts at 0
    shown: slice  # the frames that are in the clip: all, unless it is cut
    skeleton: Skeleton
    base_T_objects: Array  # (T, N, 4, 4)
    carries: tuple[Carry, ...]


class _Director:
    """Writes the two hands' motions, one move after another."""

    def __init__(self, rng: Generator, table: Table, retreat_chance: float) -> None:
        self.rng, self.table, self.retreat_chance = rng, table, retreat_chance
        self.person = random_person(rng, table.edge_y_m)
        self.poses = [prop.base_T_model for prop in table.props]
        self.carries: list[Carry] = []
        self.slowness = float(np.exp(rng.uniform(np.log(0.65), np.log(1.5))))
        self.hand_id = int(rng.random() < 0.2)  # the hand that is at work
        places = ("side", "side", "table", "air") if self.person.standing else ("table",) * 4
        self.places = [str(rng.choice([*places, "air"])) for _ in SIDES]
        self.motions = [Motion(self._rest(hand_id)) for hand_id in (0, 1)]

    @property
    def motion(self) -> Motion:
        return self.motions[self.hand_id]

    def seconds(self, low_s: float, high_s: float) -> float:
        return self.slowness * float(self.rng.uniform(low_s, high_s))

    def start_on(self, object_id: int) -> None:
        self.motions[self.hand_id] = Motion(self._hold(object_id))

    def dwell(self) -> None:
        """Mostly a moment, and sometimes a real pause."""
        long = self.rng.random() < 0.2
        self.motion.wait(self.rng.uniform(0.5, 1.5) if long else self.rng.uniform(0, 0.2))

    def choose_hand(self, move: WantedMove) -> None:
        """Leaves the move to the other hand now and then, and rests between some moves."""
        x_m = (self.poses[move.object_id][0, 3] + move.base_T_model[0, 3]) / 2
        is_far = (x_m - self.person.hips_m[0]) * SIDES[self.hand_id] > 0.03
        changes = is_far and self.rng.random() < _OTHER_HAND_CHANCE
        if self.carries and (changes or self.rng.random() < self.retreat_chance):
            self.retreat()
            self.dwell()
        if changes:
            now_s, self.hand_id = self.motion.time_s, 1 - self.hand_id
            self.motion.wait(max(now_s - self.rng.uniform(0, 0.4) - self.motion.time_s, 0))

    def grasp(self, object_id: int) -> None:
        hold = self._hold(object_id)
        self._reach(_opened(hold))
        self.motion.wait(-0.1)  # the fingers start to close as the hand arrives
        self.motion.shift(hold, self.seconds(0.2, 0.4))

    def release(self) -> None:
        self.motion.shift(_opened(self.motion.state), self.seconds(0.2, 0.4))
        self.motion.wait(-0.1)

    def near_miss(self) -> None:
        """Hovers over an object, or takes hold of it and lets go without moving it."""
        object_id = int(self.rng.integers(len(self.poses)))
        if self.rng.random() < 0.5:
            self.grasp(object_id)
            self.motion.wait(self.rng.uniform(0.1, 1.2))
            self.release()
            return
        above = _opened(self._hold(object_id))
        above[HEIGHT] += self.rng.uniform(0.05, 0.12)
        above[FLATNESS] = self.rng.uniform(0, 0.8)
        self._reach(above)
        self._hover(self.rng.uniform(0.1, 1.2))

    def carry(self, move: WantedMove) -> None:
        motion, before, start_s = self.motion, self.poses[move.object_id], self.motion.time_s
        if np.linalg.norm((move.base_T_model - before)[:3, 3]) < _SHORTEST_CARRY_M:
            raise ShowonceError(f"A move must take its object at least {_SHORTEST_CARRY_M} m away.")
        start, goal = motion.state, self._after(move)
        over_m = self._highest_m(start, goal, move.object_id)
        grip_m, floor_m = start[HEIGHT] - before[2, 3], max(before[2, 3], move.base_T_model[2, 3])
        cruise_m = grip_m + max(over_m, floor_m) + 0.01 + 0.14 * self.rng.random() ** 1.5
        lead = 0.2 if over_m > floor_m + 0.02 else self.rng.uniform(0.02, 0.15)
        duration_s = float(np.clip(self.slowness * self.rng.lognormal(0.45, 0.35), *_CARRY_S))
        if self.rng.random() < _MID_CARRY_PAUSE_CHANCE:
            halfway = start + self.rng.uniform(0.2, 0.9) * (goal - start)
            halfway[HEIGHT] = cruise_m
            duration_s *= 0.65
            motion.travel(halfway, duration_s, cruise_m, lead)
            self._hover(self.rng.uniform(0.3, 1.5))
        motion.travel(goal, duration_s, cruise_m, lead, self.rng.normal(0, 0.012))
        self.carries.append(Carry(move, self.hand_id, start_s, motion.time_s, before))
        self.poses[move.object_id] = move.base_T_model

    def retreat(self) -> None:
        self._reach(self._rest(self.hand_id))

    def fidget(self, hand_id: int, until_s: float) -> None:
        """A hand that has no more work shifts about, or gestures, by its own place."""
        motion = self.motions[hand_id]
        while (start_s := motion.time_s + 0.5 + self.rng.exponential(4)) < until_s - 1:
            place = self.places[hand_id] if self.rng.random() < 0.7 else "air"
            goal = resting(self.rng, self.person, hand_id, self.table.edge_y_m, place)
            motion.wait(start_s - motion.time_s)
            motion.travel(goal, self.seconds(0.6, 1.2), motion.state[HEIGHT] + 0.03)

    def _rest(self, hand_id: int) -> Array:
        return resting(self.rng, self.person, hand_id, self.table.edge_y_m, self.places[hand_id])

    def _hold(self, object_id: int) -> Array:
        prop, pose = self.table.props[object_id], self.poses[object_id]
        return holding(self.rng, self.person, self.hand_id, prop, pose)

    def _reach(self, goal: Array) -> None:
        start, rng = self.motion.state, self.rng
        cruise_m = self._highest_m(start, goal) + rng.uniform(0.02, 0.09)
        cruise_m = max(cruise_m, start[HEIGHT] + 0.02)
        if self.places[self.hand_id] == "side" and max(start[1], goal[1]) > self.table.edge_y_m:
            cruise_m = max(cruise_m, _OVER_EDGE_M)
        distance_m = float(np.linalg.norm((goal - start)[POINT]))
        duration_s = self.seconds(0.55, 0.9) * (1 + 1.5 * distance_m)
        self.motion.travel(goal, duration_s, cruise_m, rng.uniform(0.03, 0.14), rng.normal(0, 0.02))

    def _hover(self, duration_s: float) -> None:
        """No hand keeps quite still in the air."""
        goal = self.motion.state.copy()
        goal[POINT] += self.rng.normal(0, 0.004 * duration_s, 3)
        self.motion.shift(goal, duration_s)

    def _after(self, move: WantedMove) -> Array:
        """The hand's state once the object that it holds is in its new place."""
        start, goal = self.motion.state, self.motion.state.copy()
        after_T_before = move.base_T_model @ invert(self.poses[move.object_id])
        goal[POINT] = transform_points(after_T_before, start[POINT])
        turn_rad = rotation_vector(after_T_before)[2]
        headings = [heading_rad(self.person, self.hand_id, s[POINT]) for s in (start, goal)]
        wrist_rad = SIDES[self.hand_id] * np.clip(turn_rad, -0.6, 0.6)
        goal[YAW] += (wrist_rad + headings[1] - headings[0]) / 2  # the fingers make up the rest
        goal[TURN] += turn_rad
        return goal

    def _highest_m(self, start: Array, goal: Array, carried_id: int | None = None) -> float:
        """The top of the highest object that is in the way."""
        props, way_m = self.table.props, np.linspace(start[:2], goal[:2], 12)
        room_m = _HAND_ROOM_M if carried_id is None else props[carried_id].model.radius_m
        tops_m = [0.0]
        for object_id, (prop, pose) in enumerate(zip(props, self.poses, strict=True)):
            points_m = transform_points(pose, prop.surface_m[:60])
            gap_m = np.linalg.norm(points_m[:, None, :2] - way_m, axis=2).min()
            if object_id != carried_id and gap_m < room_m + 0.01:
                tops_m.append(transform_points(pose, prop.hull_m)[:, 2].max())
        return float(max(tops_m))


def _opened(hold: Array) -> Array:
    state = hold.copy()
    state[CLOSURE] = max(hold[CLOSURE] - 0.35, -0.15)
    return state


def _direct(director: _Director, moves: Sequence[WantedMove], margin_s: float) -> float:
    """Scripts the clip, with at least `margin_s` of rest at each end, and returns its length."""
    rng = director.rng
    starts_on, ends_on = (bool(moves) and rng.random() < _ON_OBJECT_CHANCE for _ in range(2))
    if starts_on:
        director.start_on(moves[0].object_id)
    director.motion.wait(rng.uniform(margin_s, 1.6))
    for number, move in enumerate(moves):
        if number or not starts_on:
            director.choose_hand(move)
            if rng.random() < _NEAR_MISS_CHANCE:
                director.near_miss()
            director.grasp(move.object_id)
            director.dwell()
        director.carry(move)
        director.dwell()
        if number < len(moves) - 1 or not ends_on:
            director.release()
    if not ends_on:
        misses = int(rng.random() < _NEAR_MISS_CHANCE / 2) if moves else int(rng.integers(4))
        for _ in range(misses):
            director.near_miss()
        director.retreat()
    end_s = max(director.motion.time_s + rng.uniform(margin_s, 1.4), 3)
    if rng.random() < 0.5:
        director.fidget(1 - director.hand_id, end_s)
    return end_s


def _object_poses(director: _Director, times_s: Array, states: Array) -> Array:
    poses = np.tile([prop.base_T_model for prop in director.table.props], (len(times_s), 1, 1, 1))
    for carry in director.carries:
        during = (times_s > carry.start_s) & (times_s < carry.end_s)
        (first,) = director.motions[carry.hand_id].sample(np.array([carry.start_s]))
        held = states[during, carry.hand_id]
        shifts = turns(2, held[:, TURN] - first[TURN])
        shifts[:, :3, 3] = held[:, POINT] - shifts[:, :3, :3] @ first[POINT]
        poses[during, carry.move.object_id] = shifts @ carry.base_T_before
        poses[times_s >= carry.end_s, carry.move.object_id] = carry.move.base_T_model
    return poses


def _cut(rng: Generator, carries: Sequence[Carry], rate_hz: float) -> slice:
    """Frames that start in the middle of the first carry, or end in the middle of the last."""
    at_start = rng.random() < 0.3
    carry = carries[0 if at_start else -1]
    frame = round(
        rate_hz * np.interp(rng.uniform(0.35, 0.65), [0, 1], [carry.start_s, carry.end_s])
    )
    return slice(frame, None) if at_start else slice(0, frame + 1)


def perform(
    rng: Generator,
    table: Table,
    moves: Sequence[WantedMove],
    cut: bool = False,
    min_duration_s: float = 0.0,
    always_retreats: bool = False,
) -> Performance:
    """A random person makes the moves in order. With `cut`, the clip misses half of a carry.

    A script that is shorter than `min_duration_s` is played more slowly.
    """
    director = _Director(rng, table, 1.0 if always_retreats else _RETREAT_CHANCE)
    length_s = _direct(director, moves, 1.0 if cut else 0.2)  # what a cut leaves is still a clip
    rate_hz = ACTION_RATE_HZ * max(1.0, min_duration_s / length_s)  # per second of the script
    times_s = np.arange(round(length_s * rate_hz)) / rate_hz
    states = np.stack([motion.sample(times_s) for motion in director.motions], axis=1)
    return Performance(
        table,
        director.person,
        times_s,
        _cut(rng, director.carries, rate_hz) if cut and moves else slice(0, None),
        pose_skeleton(director.person, states),
        _object_poses(director, times_s, states),
        tuple(director.carries),
    )
