"""Features without appearance: how hands and objects move, alone and together."""

import numpy as np

from ...core.arrays import Array
from ...core.boxes import gaps
from .tracks import Carry, Hands, Motion, Rest, Tracks
from .windows import side_of

_CARRY_FEATURES = 11
_MARGIN_FRAMES = 12  # a carry is described from this long before it to this long after it


def _log_speed(speeds_px: Array) -> Array:
    return np.asarray(np.log1p(np.nan_to_num(speeds_px) / 0.2) / 4)


def _motion_features(motion: Motion) -> Array:
    return np.hstack([np.log1p(motion.counts / 5) / 6, _log_speed(motion.speeds_px)])


def _hand_features(hands: Hands) -> Array:
    fastest = -np.sort(-_log_speed(hands.speeds_px), axis=1)[:, :2]
    sides_px = np.sqrt((hands.boxes[..., 2:] - hands.boxes[..., :2]).prod(-1))
    in_sizes = _log_speed(40 * hands.speeds_px / sides_px).max(1)
    return np.column_stack([fastest, in_sizes, np.isfinite(sides_px).sum(1).clip(0, 2) / 2])


def _away(boxes: Array, rest: Rest | None) -> Array:
    """How far the object is from a rest, from 0 to 1."""
    if rest is None:
        return np.ones(len(boxes))
    offsets_px = (boxes - rest.box).reshape(-1, 2, 2).mean(1)
    return np.asarray(np.nan_to_num(np.tanh(np.hypot(*offsets_px.T) / side_of(rest.box)), nan=1))


def _carry_features(carry: Carry, hands: Hands) -> Array:
    frames, during = np.arange(len(hands.boxes)), slice(carry.start, carry.end)
    boxes, speeds_px = np.full((len(frames), 4), np.nan), np.zeros(len(frames))
    presences = np.zeros((2, len(frames)))
    ends = ((carry.origin, slice(carry.start)), (carry.goal, slice(carry.end, None)))
    for presence, (rest, resting) in zip(presences, ends, strict=True):
        if rest:
            boxes[resting], presence[:] = rest.box, rest.presence
    boxes[during], speeds_px[during] = carry.boxes, carry.speeds_px
    gaps_px = np.nan_to_num(gaps(hands.boxes, boxes[:, None]), nan=np.inf)
    nearness = np.exp(-gaps_px.min(1) / 15)
    hand = _log_speed(hands.speeds_px[frames, gaps_px.argmin(1)]) * (nearness > 0.1)
    own = _log_speed(speeds_px)
    between = (frames >= carry.start) & (frames < carry.end)
    whole = carry.origin is not None and carry.goal is not None
    return np.column_stack(
        [
            between * whole,
            between * (not whole),
            *presences,
            _away(boxes, carry.origin),
            _away(boxes, carry.goal),
            np.isfinite(boxes[:, 0]),
            nearness,
            own,
            hand,
            np.minimum(own, hand),  # their joint motion
        ]
    )


def features_of(tracks: Tracks) -> Array:
    """(T, 21). Each frame describes the carry that is nearest in time."""
    frames = np.arange(len(tracks.hands.boxes))
    carried = np.zeros((len(frames), _CARRY_FEATURES))
    nearest = np.full(len(frames), _MARGIN_FRAMES + 1.0)
    for carry in tracks.carries:
        apart = np.maximum(carry.start - frames, frames - carry.end + 1).clip(0)
        apart = apart + _MARGIN_FRAMES / 2 * (carry.origin is None or carry.goal is None)
        nearer = apart < nearest
        carried[nearer], nearest[nearer] = (
            _carry_features(carry, tracks.hands)[nearer],
            apart[nearer],
        )
    parts = [_motion_features(tracks.motion), _hand_features(tracks.hands), carried]
    return np.hstack(parts).astype(np.float32)
