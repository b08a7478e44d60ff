"""The difference between two estimates, with its 95% interval and a two-sided test."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ...core.arrays import Array
from ...trials.results import mcnemar_p_value
from .estimates import ALPHA, EXACT, MEAN, MEDIAN, Estimate, t_margin


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float] | None
    test: str = ""
    p_value: float | None = None

    @property
    def is_significant(self) -> bool:
        """By the test, or by the interval where no test applies."""
        if self.p_value is not None:
            return self.p_value < ALPHA
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def exactly(value: float) -> Estimate:
    return Estimate(value, (value, value), EXACT, "exact")


def compare(one: Estimate, other: Estimate) -> Difference:
    """`one` less `other`. They are paired if they have the very same units."""
    value, is_paired = one.value - other.value, one.units.keys() == other.units.keys()
    if one.interval is None or other.interval is None:
        return Difference(value, None)
    a = np.array(list(one.units.values()))
    b = np.array([other.units[key] for key in (one if is_paired else other).units])
    is_alike = (one.kind, one.over_seeds) == (other.kind, other.over_seeds)
    interval = _combined(one, other, 0.0)
    if is_alike and one.kind == MEAN:
        return _paired_t(a - b) if is_paired else _welch(a, b)
    if is_alike and one.kind == MEDIAN:
        if not is_paired:
            return Difference(value, interval, "Mann-Whitney", float(stats.mannwhitneyu(a, b)[1]))
        p_value = float(stats.wilcoxon(a, b)[1]) if np.any(a != b) else 1.0
        return Difference(value, interval, "Wilcoxon", p_value)
    if one.is_binary and other.is_binary and is_paired:
        correlation = float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0
        # Newcombe's correction, without which identical outcomes would leave no doubt at all.
        if correlation > 0:
            correlation = max(0.0, correlation - 100**2 / (2 * len(a) * a.std() * b.std()))
        p_value = mcnemar_p_value(int((a > b).sum()), int((a < b).sum()))
        return Difference(value, _combined(one, other, correlation), "McNemar", p_value)
    if one.is_binary and other.is_binary:
        table = [[np.count_nonzero(each), np.count_nonzero(each == 0)] for each in (a, b)]
        return Difference(value, interval, "Fisher", float(stats.fisher_exact(table)[1]))
    return Difference(value, interval, "" if EXACT in (one.kind, other.kind) else "intervals")


def _combined(one: Estimate, other: Estimate, correlation: float) -> tuple[float, float]:
    """The difference's interval from the two own ones (MOVER; for rates, Newcombe's method)."""
    assert one.interval and other.interval

    def margin(first: float, second: float) -> float:
        return math.sqrt(max(0, first**2 + second**2 - 2 * correlation * first * second))

    value = one.value - other.value
    down = margin(one.value - one.interval[0], other.interval[1] - other.value)
    up = margin(one.interval[1] - one.value, other.value - other.interval[0])
    return value - down, value + up


def _t_test(name: str, value: float, variance: float, degrees: float) -> Difference:
    error = math.sqrt(variance)
    margin, p_value = t_margin(error, degrees), 2 * float(stats.t.sf(abs(value) / error, degrees))
    return Difference(value, (value - margin, value + margin), name, p_value)


def _paired_t(leads: Array) -> Difference:
    value, n = float(leads.mean()), len(leads)
    if np.allclose(leads, value, 1e-9, 0):  # t is undefined, but their signs still count
        return Difference(value, (value, value), "sign", 2.0 ** (1 - n) if value else 1.0)
    return _t_test("paired t", value, float(leads.var(ddof=1)) / n, n - 1)


def _welch(a: Array, b: Array) -> Difference:
    value = float(a.mean() - b.mean())
    if not (np.ptp(a) or np.ptp(b)):  # t is undefined, but their order still counts
        p_value = 2 / math.comb(len(a) + len(b), len(a)) if a[0] != b[0] else 1.0
        return Difference(value, (value, value), "permutation", p_value)
    first, second = (float(each.var(ddof=1)) / len(each) for each in (a, b))
    degrees = (first + second) ** 2 / (first**2 / (len(a) - 1) + second**2 / (len(b) - 1))
    return _t_test("Welch's t", value, first + second, degrees)
