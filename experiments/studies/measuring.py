"""Reads a cell's number from the records of its runs."""

import difflib
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from .cells import METRICS, Cell
from .estimates import Estimate, as_exact, mean_of, median_of, rate_of
from .records import Results
from .variables import Request

EMPTY, NOT_RUN, FAILED, NO_VALUE = "", "not run", "failed", "no value"
_ABSENT = object()


@dataclass(frozen=True)
class Measured:
    estimate: Estimate | None
    gap: str = EMPTY  # why it has no estimate, or which part of it is missing
    problem: str | None = None  # what may be a mistake in the study's file


@dataclass(frozen=True)
class _Observation:
    unit: Hashable
    value: float  # or k
    total: int | None  # n, if it is a count


class _NoValueError(Exception):
    pass


def measure(cell: Cell, results: Results, runs: Mapping[str, str]) -> Measured:
    """From the seeds whose runs have all ended. `runs` has their names, by the request's key."""
    by_seed, gap, problem = dict[Hashable, list[_Observation]](), EMPTY, None
    for seed, pooled in enumerate(cell.requests):
        records = [results.record(runs.get(request.key)) for request in pooled]
        if any(record is None or record.error for record in records):
            gap = FAILED if any(record and record.error for record in records) else gap or NOT_RUN
            continue
        names = list(dict.fromkeys(runs[request.key] for request in pooled))
        try:
            seen = [each for name in names for each in _observations(cell, seed, name, results)]
        except _NoValueError as error:
            seen, problem = [], str(error)
        if seen:
            by_seed[_seed_key(seed, pooled, runs)] = seen
        else:
            gap = gap or NO_VALUE
    if not by_seed:
        return Measured(None, gap, problem)
    estimate, part = _estimate(cell, by_seed), f"{len(by_seed)} of {len(cell.requests)} seeds"
    return Measured(as_exact(estimate) if cell.exact else estimate, gap and part, problem)


def _seed_key(seed: int, pooled: Sequence[Request], runs: Mapping[str, str]) -> Hashable:
    """A test pairs seeds that have the same trained weights, not just the same number."""
    trainings = (each for last in pooled for each in last.lineage() if each.command == "train")
    return seed, frozenset(runs[each.key] for each in trainings)


def _field(row: Any, name: str) -> Any:
    """`a.b` is a field inside another, and `a.0` an item of a list."""
    if isinstance(row, dict) and name in row:
        return row[name]
    first, dot, rest = name.partition(".")
    if isinstance(row, list):
        return _field({str(index): item for index, item in enumerate(row)}, name)
    return _field(row[first], rest) if dot and isinstance(row, dict) and first in row else _ABSENT


def _rows(cell: Cell, run: str, results: Results) -> list[dict[str, Any]]:
    record = results.record(run)
    rows = [record.metrics] if record and cell.source == METRICS else results.rows(run, cell.source)
    if rows is None:
        raise _NoValueError(f"{run} has no {cell.source}.")
    total = [cell.out_of] if isinstance(cell.out_of, str) else []
    for name in (cell.value, *total, *cell.where, *cell.by):
        if rows and all(_field(row, name) is _ABSENT for row in rows):
            nearest = "".join(difflib.get_close_matches(name, rows[0], 1, 0)) or "nothing"
            raise _NoValueError(f"{cell.source} has no {name}. The nearest is {nearest}.")
    return rows


def _observations(cell: Cell, seed: int, run: str, results: Results) -> Iterator[_Observation]:
    for index, row in enumerate(_rows(cell, run, results)):
        if all(_field(row, name) in values for name, values in cell.where.items()):
            fields = repr([(name, _field(row, name)) for name in cell.by])
            unit = (seed, fields) if cell.by else (run, index)
            if (found := _number(cell, row)) is not None:
                yield _Observation(unit, *found)


def _number(cell: Cell, row: Mapping[str, Any]) -> tuple[float, int | None] | None:
    """A record's value, or its k and n."""
    items = _numbers(_field(row, cell.value), cell.value)
    if not items:
        return None
    if cell.out_of is None:
        is_count = all(isinstance(item, bool) for item in items)
        return (sum(items), len(items)) if is_count else (fmean(items) * cell.times, None)
    out_of = _field(row, cell.out_of) if isinstance(cell.out_of, str) else cell.out_of
    if not (total := round(sum(_numbers(out_of, str(cell.out_of))))):
        return None
    hits = round(sum(items) if cell.is_count else fmean(items) * total)
    if not 0 <= hits <= total:
        kind = "a count" if cell.is_count else "a share from 0 to 1"
        raise _NoValueError(f"{cell.value}={items[0]} is not {kind} of {total}.")
    return hits, total


def _numbers(value: Any, name: str) -> list[float]:
    if isinstance(value, list):
        return [number for item in value for number in _numbers(item, name)]
    if value is None or value is _ABSENT:
        return []
    if not isinstance(value, int | float):
        raise _NoValueError(f"{name} is not a number.")
    return [value] if math.isfinite(value) else []


def _estimate(cell: Cell, by_seed: Mapping[Hashable, Sequence[_Observation]]) -> Estimate:
    is_metric = cell.source == METRICS
    counted = [each for seen in by_seed.values() for each in seen if each.total is not None]
    if (cell.pool and (counted or not is_metric)) or (len(by_seed) == 1 and not is_metric):
        return _over_units(cell, [each for seen in by_seed.values() for each in seen])
    each_seed = {key: _over_units(cell, seen) for key, seen in by_seed.items()}
    if len(each_seed) == 1 and counted:
        return next(iter(each_seed.values()))
    estimate = mean_of({key: each.value for key, each in each_seed.items()}, "seeds")
    count = round(sum(each.value for each in counted)), sum(each.total or 0 for each in counted)
    return replace(estimate, count=count if counted else None, over_seeds=True)


def _over_units(cell: Cell, seen: Sequence[_Observation]) -> Estimate:
    groups = defaultdict(list)
    for each in seen:
        groups[each.unit].append(each)
    noun = f"values of {' and '.join(cell.by)}" if cell.by else "records"
    if all(each.total is not None for each in seen):
        counts = {
            unit: (round(sum(each.value for each in own)), sum(each.total or 0 for each in own))
            for unit, own in groups.items()
        }
        return rate_of(counts, None if cell.source == METRICS else noun)
    if cell.statistic == "sum":  # n times their mean, with that mean's interval
        sums = {unit: len(groups) * sum(each.value for each in own) for unit, own in groups.items()}
        return replace(mean_of(sums, noun), spread=None)
    means = {unit: fmean(each.value for each in own) for unit, own in groups.items()}
    return (median_of if cell.statistic == "median" else mean_of)(means, noun)
