"""Rates that are kept as counts, so that they add up over trials."""

from collections.abc import Iterable, Mapping, Sequence

type Counts = dict[str, list[int]]  # by name: how many hit, and of how many

PLAN_COUNTS = (
    *("frame_accuracy", "position_accuracy", "positions_found"),
    *("right_plans", "wrong_without_doubts"),
)
DETECTION_COUNTS = ("detected", "classified")
IMITATION_COUNTS = (
    *PLAN_COUNTS,
    *("grasps", "first_move_grasps", "later_move_grasps", "successes_with_right_plan"),
)


def count(verdicts: Iterable[object]) -> list[int]:
    each = list(map(bool, verdicts))
    return [sum(each), len(each)]


def summed(parts: Iterable[Mapping[str, Sequence[int]]]) -> Counts:
    totals: Counts = {}
    for part in parts:
        for name, (hits, total) in part.items():
            earlier_hits, earlier_total = totals.get(name, (0, 0))
            totals[name] = [earlier_hits + hits, earlier_total + total]
    return totals


def shares(counts: Mapping[str, Sequence[int]]) -> dict[str, float | None]:
    return {name: hits / total if total else None for name, (hits, total) in counts.items()}


def count_metrics(counts: Mapping[str, Sequence[int]], prefix: str = "") -> dict[str, float]:
    """NAME is the share, unless it is of nothing, and NAME_total says of how many."""
    metrics = {prefix + name: share for name, share in shares(counts).items() if share is not None}
    return metrics | {f"{prefix}{name}_total": total for name, (_, total) in counts.items()}


def count_rows(counts: Mapping[str, Sequence[int]]) -> list[list[str]]:
    """Name, count and share. They get no interval: the frames of one clip are not independent."""
    return [
        [name.replace("_", " "), f"{hits}/{total}", f"{hits / total:.1%}" if total else "-"]
        for name, (hits, total) in counts.items()
    ]
