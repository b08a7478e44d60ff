"""A cell's number with its 95% interval, from the units over which it varies."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

ALPHA = 0.05
MEAN, MEDIAN, RATE, EXACT = "mean", "median", "rate", "exact"


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None  # None if there are too few units for one
    kind: str
    basis: str  # how the interval was found, and over what
    units: dict[Hashable, float] = field(default_factory=dict)  # equal keys are paired in tests
    spread: float | None = None  # their standard deviation
    count: tuple[int, int] | None = None  # k of n
    over_seeds: bool = False

    @property
    def is_binary(self) -> bool:
        """Whether each unit is one success or failure."""
        return self.kind == RATE and self.count is not None and self.count[1] == len(self.units)


def as_exact(estimate: Estimate) -> Estimate:
    value = estimate.value
    return replace(estimate, interval=(value, value), kind=EXACT, basis="exact", spread=None)


def _spread(units: Mapping[Hashable, float]) -> float | None:
    return float(np.std(list(units.values()), ddof=1)) if len(units) > 1 else None


def t_margin(standard_error: float, degrees: float) -> float:
    return float(stats.t.isf(ALPHA / 2, degrees)) * standard_error


def mean_of(units: dict[Hashable, float], noun: str) -> Estimate:
    mean, spread, n = float(np.mean(list(units.values()))), _spread(units), len(units)
    if spread is None:
        return Estimate(mean, None, MEAN, "one value, so no interval", units)
    margin = t_margin(spread / math.sqrt(n), n - 1)
    return Estimate(mean, (mean - margin, mean + margin), MEAN, f"t over {n} {noun}", units, spread)


def median_of(units: dict[Hashable, float], noun: str) -> Estimate:
    """Its interval is two order statistics, whatever the distribution. That takes six units."""
    values, n = sorted(units.values()), len(units)
    rank = int(stats.binom.ppf(ALPHA / 2, n, 0.5))
    interval = (values[rank - 1], values[n - rank]) if rank else None
    basis = f"order statistics of {n} {noun}" if rank else f"{n} {noun}, too few for an interval"
    return Estimate(float(np.median(values)), interval, MEDIAN, basis, units, _spread(units))


def rate_of(counts: dict[Hashable, tuple[int, int]], noun: str | None) -> Estimate:
    """In percent, from each unit's k of n. With no `noun`, all that is counted is independent.

    Otherwise what one unit counts may go together, as the frames of a clip do, and Wilson's
    interval is given Kish's effective sample size.
    """
    hits, totals = np.array(list(counts.values())).T
    k, n, units = int(hits.sum()), int(totals.sum()), len(counts)
    effective, basis = n, f"Wilson over {n} {noun or 'cases'}"
    if noun and n > units:
        effective = _effective_size(hits - totals * k / n, k, n)
        basis = f"Wilson over {n} cases in {units} {noun}, as {effective} independent ones"
    rates = {key: 100 * own / total for key, (own, total) in counts.items()}
    return Estimate(100 * k / n, _wilson(k / n, effective), RATE, basis, rates, count=(k, n))


def _wilson(share: float, n: int) -> tuple[float, float]:
    """In percent. It takes a share, since that of an effective size is no whole count."""
    weight = float(stats.norm.isf(ALPHA / 2)) ** 2 / n
    centre = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return 100 * (centre - margin) if share else 0.0, 100 * (
        centre + margin
    ) if share < 1 else 100.0


def _effective_size(residuals: np.ndarray, k: int, n: int) -> int:
    units = len(residuals)
    if units == 1 or k in (0, n):  # nothing shows how closely a unit's cases go together
        return units
    variance = units / (units - 1) * float(residuals @ residuals) / n**2
    size = k * (n - k) / n**2 / variance if variance else n
    return round(min(n, max(units, size)))
