"""From a clip to tracks, and from tracks to what the planner is told."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.actions import ACTION_RATE_HZ
from ...core.arrays import Array
from ...core.boxes import gaps, shares_inside
from ..detector import Detector
from .carries import find_carries
from .clip import SteadyClip
from .event import CLEAR
from .events import find_events
from .features import features_of
from .looking import Looks
from .motion import measure_motion
from .setting import Setting, study_setting
from .tones import change
from .tracks import Carry, Hands, Rest, Tracks
from .transfers import Bystander, Stay, Transfer
from .watched import Watched
from .windows import side_of, window

_ROCKING_FRAMES = 9
_ROCKING_SPEED = 0.08  # sizes of the object per frame
_MAX_LOST_SHARE = 0.15  # of the frames; a person may pass in front of the camera
_MAX_CALIBRATED_DRIFT_PX = 2.0


def watch(path: Path, detector: Detector) -> tuple[Watched, Array]:
    """The slow part of planning: what moved, and the `tracks` features."""
    with SteadyClip(path) as clip:
        setting, tracks = track(clip, detector)
        transfers = tuple(transfer_of(setting, carry) for carry in tracks.carries)
        drift_px = _drift_px(clip, tracks)
    lost = sum(clip.lost) > _MAX_LOST_SHARE * len(clip.lost) or drift_px == math.inf
    watched = Watched(transfers, clip.source_size_px, lost, drift_px > _MAX_CALIBRATED_DRIFT_PX)
    return watched, features_of(tracks)


def _drift_px(clip: SteadyClip, tracks: Tracks) -> float:
    """The most by which the picture is off at a rest, or at the clip's end."""
    rests = [rest for carry in tracks.carries for rest in (carry.origin, carry.goal) if rest]
    before_a_fade = max(frame for frame, lost in enumerate(clip.lost) if not (lost and frame))
    return max(map(clip.drift_px, (before_a_fade, *(rest.best_frame for rest in rests))))


def track(clip: SteadyClip, detector: Detector) -> tuple[Setting, Tracks]:
    setting = study_setting(clip, Looks(clip, detector))
    carries = find_carries(setting, find_events(setting))
    return setting, Tracks(setting.hands, carries, measure_motion(clip, setting.skin_follower))


def _is_rocking(carry: Carry, rest: Rest, hands: Hands) -> bool:
    """Whether it hardly moves next to its rest, and is untouched or moves without the hand."""
    steps = np.arange(len(carry.speeds_px))[:: -1 if rest is carry.goal else 1][:_ROCKING_FRAMES]
    speeds_px, frames, side = carry.speeds_px[steps], carry.start + steps, side_of(rest.box)
    if not len(steps) or not speeds_px[:2].mean() < _ROCKING_SPEED * side:
        return False
    near = gaps(hands.boxes[frames], rest.box) < side
    hand_px = np.where(near, hands.speeds_px[frames], 0).max(1).sum()
    return not rest.held or bool(near.any(1).all() and speeds_px.sum() > 1.5 * hand_px + 0.2 * side)


def _bystanders(setting: Setting, carry: Carry, goal: Rest) -> Iterator[Bystander]:
    """Detections about the goal, of things that look as they did when the object was put there."""
    clip = setting.clip
    looks = [*setting.looks.by_frame.items(), (goal.best_frame, setting.poll(goal).surroundings)]
    for frame, detections in looks:
        for found in detections:
            if not found.is_object or shares_inside(goal.box, found.box_px) < 0.15:
                continue
            part = window(found.box_px, clip.size_px)
            then = goal.empty_frame if frame < carry.end else goal.best_frame
            if (change(clip[frame][part], clip[then][part]) > 1).mean() < 0.25:
                box_px = clip.to_source(frame, found.box_px)
                yield Bystander(found.name, found.score, frame / ACTION_RATE_HZ, box_px)


def _stay(setting: Setting, carry: Carry, rest: Rest) -> Stay:
    verdict = setting.poll(rest)
    # In a hand, only perfect stillness tells a rest from a slow carry.
    still_frames = int((rest.presence > CLEAR).sum()) if rest.held else rest.last + 1 - rest.first
    return Stay(
        verdict.name,
        rest.best_frame / ACTION_RATE_HZ,
        setting.clip.to_source(rest.best_frame, verdict.box),
        still_frames / ACTION_RATE_HZ,
        rest.held,
        _is_rocking(carry, rest, setting.hands),
        verdict.kind == "object",
    )


def transfer_of(setting: Setting, carry: Carry) -> Transfer:
    origin, goal = carry.origin, carry.goal
    return Transfer(
        carry.object_id,
        carry.start / ACTION_RATE_HZ,
        carry.end / ACTION_RATE_HZ,
        _stay(setting, carry, origin) if origin else None,
        _stay(setting, carry, goal) if goal else None,
        carry.certainty,
        tuple(_bystanders(setting, carry, goal)) if goal else (),
    )
