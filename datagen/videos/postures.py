"""States of a hand: at rest, and holding an object."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from ...core.arrays import Array, Pose
from ...core.geometry import transform_points, wrap_angle
from .body import Person
from .hand import FINGERTIP_RADIUS_M, GRIP_T_HAND, MAX_GAP_M, grip_for, turns
from .strokes import (
    ANGLES,
    BASE_T_PERSON,
    CLOSURE,
    FLATNESS,
    MIRRORS,
    OFFSET,
    POINT,
    SIDES,
    STATE_SIZE,
)
from .tables import Prop

_GRIP_FROM_HEADING_RAD = np.radians(-25)  # the thumb-to-fingers line of a relaxed wrist
_MAX_WRIST_TURN_RAD = np.radians(55)
_RIM_M = 0.015


def _state(
    point_m: Array, angles_rad: Array, offset_m: Array, closure: float, flat: float
) -> Array:
    state = np.zeros(STATE_SIZE)
    state[POINT], state[ANGLES], state[OFFSET] = point_m, angles_rad, offset_m
    state[CLOSURE], state[FLATNESS] = closure, flat
    return state


def _in_own_axes(hand_id: int) -> Pose:
    """Turns base axes to the person's, mirrored for the left hand, so both are right hands."""
    return np.asarray(MIRRORS[hand_id] @ BASE_T_PERSON.T)


def heading_rad(person: Person, hand_id: int, point_m: Array) -> float:
    """The yaw of a forearm that reaches this point, from an elbow outside the shoulder."""
    x, y, _ = transform_points(_in_own_axes(hand_id), point_m - person.shoulder_at_rest_m(hand_id))
    return float(np.arctan2(y + 0.08, x))


def resting(rng: Generator, person: Person, hand_id: int, edge_y_m: float, place: str) -> Array:
    """A hand that lies on the `table`, hangs at the person's `side`, or waits in the `air`."""
    outward = -SIDES[hand_id]
    x_m = person.shoulder_at_rest_m(hand_id)[0] + outward * rng.uniform(0, 0.1)
    if place == "table":
        wrist_m = np.array([x_m, edge_y_m + rng.uniform(0.06, 0.09), 0.026])
        angles_deg, flat = rng.uniform([0, -4, 0], [45, 0, 6]), rng.uniform(0.85, 1)
    elif place == "side":
        wrist_m = person.hips_m + np.array([outward * (person.shoulder_m + 0.06), -0.03, 0])
        angles_deg, flat = rng.uniform([0, 65, 30], [20, 80, 70]), rng.uniform(0.2, 0.6)
    else:
        height_m = max(person.hips_m[2], 0) + rng.uniform(0.14, 0.24)
        wrist_m = np.array([x_m, edge_y_m + rng.uniform(-0.06, 0.03), height_m])
        angles_deg, flat = rng.uniform([-10, -45, -10], [35, 20, 40]), rng.uniform(0.3, 1)
    return _state(wrist_m, np.radians(angles_deg), np.zeros(3), rng.uniform(0.3, 0.7), flat)


def _grip_yaw_rad(rng: Generator, flat_m: Array, easiest_rad: float) -> float:
    """Across a long object as far as the wrist allows, and any easy way for a compact one."""
    variances, axes = np.linalg.eigh(np.cov(flat_m.T))
    if variances[1] < 1.4 * variances[0]:
        return easiest_rad + float(rng.normal(0, 0.2))
    across_rad = wrap_angle(2 * (np.arctan2(axes[1, 0], axes[0, 0]) - easiest_rad)) / 2
    return easiest_rad + float(np.clip(across_rad, -_MAX_WRIST_TURN_RAD, _MAX_WRIST_TURN_RAD))


def holding(rng: Generator, person: Person, hand_id: int, prop: Prop, base_T_model: Pose) -> Array:
    """A grasp from above, from the side if the object is tall, or of the rim if it is wide."""
    own_T_base = _in_own_axes(hand_id)
    points_m = transform_points(own_T_base @ base_T_model, prop.surface_m)
    easiest_rad = heading_rad(person, hand_id, base_T_model[:3, 3]) + _GRIP_FROM_HEADING_RAD
    own_T_grip = turns(2, _grip_yaw_rad(rng, points_m[:, :2], easiest_rad))
    points_m = transform_points(own_T_grip.T, points_m)
    middle_m = float(np.median(points_m[:, 1]))
    between_m = points_m[np.abs(points_m[:, 1] - middle_m).argsort()[: len(points_m) // 3]]
    (near_m, _, bottom_m), (far_m, _, top_m) = between_m.min(axis=0), between_m.max(axis=0)
    height_m, tilt_rad = top_m - bottom_m, rng.uniform(-0.1, 0.45)
    depth_m = min(rng.uniform(0.015, 0.05), 0.6 * height_m)
    if far_m - near_m > MAX_GAP_M:
        far_m, depth_m = near_m + _RIM_M, min(depth_m, 0.02)
    elif height_m > 0.075 and rng.random() < 0.5:
        tilt_rad, depth_m = rng.uniform(0.9, 1.4), rng.uniform(0.25, 0.4) * height_m
    closure, offset_m, tips_m = grip_for(far_m - near_m)
    own_T_hand = own_T_grip @ turns(0, tilt_rad) @ GRIP_T_HAND
    overhang_m = FINGERTIP_RADIUS_M - transform_points(own_T_hand, tips_m - offset_m)[:, 2].min()
    held_m = ((near_m + far_m) / 2, middle_m, max(top_m - depth_m, bottom_m + overhang_m))
    angles_rad = Rotation.from_matrix(own_T_hand[:3, :3]).as_euler("ZYX")
    point_m = transform_points(own_T_base.T @ own_T_grip, held_m)
    return _state(point_m, angles_rad, offset_m, closure, 0)
