"""A cell of a study's table: the commands that it needs, and where its number is in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...configs.loader import flatten
from ...core.errors import ShowonceError
from .study_file import ADDED_UP, check_keys
from .values import as_number, as_pattern, as_whole
from .variables import Request, Scope, as_list, combinations

METRICS = "metrics"
_MAX_SEEDS = 1000


@dataclass(frozen=True)
class Cell:
    requests: list[list[Request]]  # for each seed, those that are pooled; none in an empty cell
    source: str
    value: str
    is_count: bool  # whether `value` was given as `hits`
    out_of: str | float | None
    where: dict[str, list[Any]]
    by: list[str]
    statistic: str
    pool: bool
    exact: bool
    times: float
    unit: str
    digits: int


def merged(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    keys: dict[str, Any] = {key: {} for key in ADDED_UP}
    for part in parts:
        if part.keys() & {"value", "hits"}:  # either replaces the other
            keys = {key: value for key, value in keys.items() if key not in ("value", "hits")}
        settings = {
            step: keys["settings"].get(step, {}) | dict(flatten(each))
            for step, each in part.get("settings", {}).items()
        }
        for key, value in {**part, "settings": settings}.items():
            keys[key] = keys[key] | value if key in ADDED_UP else value
    return keys


def _requests(step: str, over: Mapping[str, Any], scope: Scope) -> list[list[Request]]:
    """Seeds that no step uses would give the same commands, so they count once."""
    has_seeds = "seeds" in scope.study.variables or "seeds" in scope.values
    seeds = as_whole("seeds", scope.fill("$seeds"), 1, _MAX_SEEDS) if has_seeds else 1
    by_keys = {}
    for seed in range(seeds):
        scopes = (scope.with_values({"seed": seed} | each) for each in combinations(over, scope))
        pooled = {request.key: request for request in (each.request(step) for each in scopes)}
        by_keys[tuple(pooled)] = list(pooled.values())
    return [pooled for pooled in by_keys.values() if pooled]


def read_cell(written: Mapping[str, Any], scope: Scope) -> Cell:
    check_keys("The cell", written, required=["step"])
    is_empty = scope.fill(written["step"]) is None
    lazy = ("with", "settings", "over")
    keys = {} if is_empty else scope.fill({k: v for k, v in written.items() if k not in lazy})
    source, is_count, out_of = keys.get("from", METRICS), "hits" in keys, keys.get("out_of")
    if not is_empty and is_count == ("value" in keys):
        raise ShowonceError("Give `value`, or else `hits` with `out_of`.")
    if is_count and out_of is None:
        raise ShowonceError("`hits` needs `out_of`.")
    if not (out_of is None or isinstance(out_of, str)):
        as_whole("out_of", out_of, 1, 10**12)
    if source == METRICS and (keys.get("where") or keys.get("by")):
        raise ShowonceError("`where` and `by` are for records. Say `from` which file.")
    return Cell(
        requests=[] if is_empty else _requests(str(keys["step"]), written["over"], scope),
        source=as_pattern(str(source)),
        value=str(keys.get("hits", keys.get("value"))),
        is_count=is_count,
        out_of=out_of,
        where={key: as_list(value) for key, value in flatten(keys.get("where", {}))},
        by=[str(name) for name in as_list(keys.get("by") or [])],
        statistic=keys.get("statistic", "mean"),
        pool=keys.get("pool", False),
        exact=keys.get("exact", False),
        times=as_number("times", keys.get("times", 1)),
        unit=str(keys.get("unit", "")),
        digits=as_whole("digits", keys.get("digits", 1), 0, 12),
    )
