"""Scores the plan of a simulated video: its actions, its positions, and the plan as a whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.action_metrics import ActionScores, score_actions
from ..core.actions import ACTIONS
from ..core.arrays import Array
from ..core.video_truth import TrueMove, VideoTruth
from ..policies.video.doubts import CARRYING
from ..policies.video.plan import Plan
from .counts import Counts, count
from .plan_judge import plan_mistake

NEAR_M, ON_TIME_S = 0.02, 0.5


@dataclass(frozen=True)
class PlanScore:
    counts: Counts
    errors_m: list[float]  # of each true pick and place, in 3D; infinite where it was missed
    mistake: str | None
    actions: ActionScores


def score_plan(plan: Plan, truth: VideoTruth) -> PlanScore:
    """A carry that the clip cuts has no positions.

    The right answer to such a clip, or to one that shows no move, is a doubt.
    """
    if truth.cut or not truth.moves:
        mistake = None if plan.doubts else "it should have doubts"
    else:
        mistake = plan_mistake(plan, truth) or next(iter(plan.doubts), None)
    last_s = (len(truth.actions) - 1) / truth.rate_hz
    whole = [move for move in truth.moves if move.grasp_s > 0 and move.release_s <= last_s]
    errors_m = _position_errors_m(plan, whole)
    near, on_time = errors_m <= NEAR_M, _moment_errors_s(plan, whole) <= ON_TIME_S
    labels = _labels(plan, truth)
    counts = {
        "frame_accuracy": count(labels == truth.actions),
        # The paper reads positions at the ends of the action model's segments, so both must hold.
        "position_accuracy": count(near & on_time),
        "positions_found": count(near),
        "right_plans": count([mistake is None]),
        "wrong_without_doubts": count([mistake is not None and not plan.doubts]),
    }
    return PlanScore(counts, errors_m.tolist(), mistake, score_actions([truth.actions], [labels]))


def _labels(plan: Plan, truth: VideoTruth) -> Array:
    labels = np.full(len(truth.actions), -1)
    for span in plan.timeline:
        start, end = (round(time_s * truth.rate_hz) for time_s in (span.start_s, span.end_s))
        labels[start:end] = ACTIONS.index(span.action)
    return labels


def _paired(
    moves: Sequence[TrueMove], spans_s: Sequence[tuple[float, float]]
) -> Iterator[tuple[int, int]]:
    """Indices of moves and spans, one to one, for the most overlap in time."""
    true_s = np.reshape([(move.grasp_s, move.release_s) for move in moves], (-1, 1, 2))
    found_s = np.reshape(spans_s, (1, -1, 2))
    shared_s = np.minimum(true_s, found_s)[..., 1] - np.maximum(true_s, found_s)[..., 0]
    rows, columns = linear_sum_assignment(-shared_s.clip(0))
    return (pair for pair in zip(rows, columns, strict=True) if shared_s[pair] > 0)


def _position_errors_m(plan: Plan, moves: Sequence[TrueMove]) -> Array:
    errors_m = np.full((len(moves), 2), np.inf)
    for row, column in _paired(moves, [(move.grasp_s, move.release_s) for move in plan.moves]):
        true, move = moves[row], plan.moves[column]
        before_m, after_m = move.before.position_m, move.after.position_m
        if before_m is not None and after_m is not None:
            offsets_m = np.subtract((before_m, after_m), (true.before_m, true.after_m))
            errors_m[row] = np.linalg.norm(offsets_m, axis=1)
    return errors_m.ravel()


def _moment_errors_s(plan: Plan, moves: Sequence[TrueMove]) -> Array:
    """How far each true grasp and release is from that end of the action model's carry."""
    carries_s = [(span.start_s, span.end_s) for span in plan.timeline if span.action == CARRYING]
    errors_s = np.full((len(moves), 2), np.inf)
    for row, column in _paired(moves, carries_s):
        errors_s[row] = np.subtract(carries_s[column], (moves[row].grasp_s, moves[row].release_s))
    return np.abs(errors_s).ravel()
