"""Judges whether a paper's finding reappears in our numbers."""

from collections.abc import Sequence

from .comparing import Difference

REAPPEARS, DOES_NOT, UNDECIDED = "reappears", "does not reappear", "undecided"


def verdict(relation: str, within: float, differences: Sequence[Difference | None]) -> str:
    """All must hold for it to reappear, and one that is refuted is enough to say it does not."""
    each = {_verdict(relation, within, difference) for difference in differences}
    return next(found for found in (DOES_NOT, UNDECIDED, REAPPEARS) if found in each)


def _verdict(relation: str, within: float, difference: Difference | None) -> str:
    if difference is None or difference.interval is None:
        return UNDECIDED
    sign = -1 if relation in ("below", "at_most") else 1
    low, high = sorted(sign * end for end in difference.interval)
    if relation == "about":
        holds, fails = -within <= low and high <= within, high < -within or within < low
    elif relation in ("at_least", "at_most"):
        holds, fails = low >= 0, high < 0
    else:
        is_exact_tie = low == high == 0 and difference.p_value is None
        holds = difference.is_significant and sign * difference.value > 0
        fails = is_exact_tie or (difference.is_significant and sign * difference.value < 0)
    return REAPPEARS if holds else DOES_NOT if fails else UNDECIDED
