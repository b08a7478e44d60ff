"""A study at one scale: its rows, columns and cells, and the commands that each cell needs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import PurePath
from typing import Any

from ...configs.loader import flatten
from ...core.errors import ShowonceError
from ..sweeps.parameters import require_known
from .overrides import overridden
from .settings import SCALES
from .study_file import ADDED_UP, LINE_KEYS, RELATIONS, StudyFile, check_keys
from .variables import Request, Scope, as_list

METRICS = "metrics"
type Place = tuple[str, str]  # the labels of a row and a column
_MAX_SEEDS = 1000


@dataclass(frozen=True)
class Line:
    """A row or a column."""

    label: str
    keys: dict[str, Any]  # for its cells
    cells: dict[Any, dict[str, Any]]
    x: float | None
    series: str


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


@dataclass(frozen=True)
class Picture:
    label: str
    request: Request
    files: str


@dataclass(frozen=True)
class Finding:
    claim: str
    place: Place
    relation: str
    others: list[Place | float]
    within: float


class Study:
    """Making one checks all that can be checked without the commands' own settings."""

    def __init__(self, written: StudyFile, scale: str, given: Mapping[str, str]) -> None:
        self.file = file = overridden(written, given)
        self.name, self.scale, self._scope = file.name, scale, Scope(file, scale)
        with _naming(f"Study {file.name}"):
            self.title, self.about = self._scope.label(file.title), self._scope.label(file.about)
            self.rows = _lines(file.rows, self._scope)
            self.columns = _lines(file.columns, self._scope)
            self._known = {
                "row": [*self.rows, *_labels_at_any_scale(written, written.rows)],
                "column": [*self.columns, *_labels_at_any_scale(written, written.columns)],
            }
            self.cells = {place: self._cell(*place) for place in product(self.rows, self.columns)}
            self.pictures = [self._picture(*each) for each in file.pictures.items()]
            self.reference = None if file.reference is None else self._label("row", file.reference)
            self.paper = {
                (self._label("row", row), self._label("column", column)): figure
                for row, figures in file.paper.items()
                for column, figure in figures.items()
            }
            self.findings = list(map(self._finding, file.findings))
            plotted = [self._label("column", each) for each in file.plot.get("columns", [])]
            self.plotted = [c for c in plotted if c in self.columns] or list(self.columns)

    def wanted(self) -> Iterator[tuple[Request, str | None]]:
        """Each command whose results it shows, with a pattern of the files that they are in."""
        for cell in self.cells.values():
            files = None if cell.source == METRICS else cell.source
            yield from ((request, files) for pooled in cell.requests for request in pooled)
        yield from ((picture.request, picture.files) for picture in self.pictures)

    def requests(self) -> list[Request]:
        """All of its commands, each after those that it needs."""
        return list({r.key: r for last, _ in self.wanted() for r in last.lineage()}.values())

    def _label(self, kind: str, text: Any, scope: Scope | None = None) -> str:
        """It may be of a row or a column that only another scale has."""
        label = (scope or self._scope).label(text)
        require_known(f"The list of {kind}s", [label], self._known[kind] or [""])
        return label

    def _scope_of(self, keys: Mapping[str, Any]) -> Scope:
        return Scope(self.file, self.scale, {"seed": 0} | keys["with"], keys["settings"])

    def _cell(self, row: str, column: str) -> Cell:
        with _naming(f"row {row}, column {column}"):
            parts = [self.file.cell, self.rows[row].keys, self.columns[column].keys]
            scope = self._scope_of(_merged(parts))
            for label, keys in self.rows[row].cells.items():
                if self._label("column", label, scope) == column:
                    parts.append(keys)
            keys = _merged(parts)
            return _cell(keys, self._scope_of(keys))

    def _picture(self, label: Any, keys: dict[str, Any]) -> Picture:
        with _naming(f"picture {label}"):
            scope = self._scope_of(_merged([keys]))
            request = scope.request(scope.label(keys["step"]))
            return Picture(scope.label(label), request, _inside(scope.label(keys["files"])))

    def _finding(self, keys: dict[str, Any]) -> Finding:
        with _naming(f"finding “{keys['claim']}”"):
            if "column" not in keys and len(self.columns) != 1:
                raise ShowonceError("Say in which column.")
            own = {"column": next(iter(self.columns), "")} | keys

            def place(named: Mapping[str, Any]) -> Place:
                return self._label("row", named["row"]), self._label("column", named["column"])

            def other(value: Any) -> Place | float:
                if isinstance(value, int | float):
                    return value
                named = value if isinstance(value, dict) else {"row": value}
                check_keys("The other cell", named, {"row": object, "column": object})
                return place(own | named)

            [relation] = keys.keys() & RELATIONS
            others = [other(each) for each in as_list(self._scope.fill(keys[relation]))]
            if not others:
                raise ShowonceError(f"{relation} names nothing.")
            within = _number("within", self._scope.fill(keys.get("within", 0)))
            return Finding(self._scope.label(keys["claim"]), place(own), relation, others, within)


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except ShowonceError as error:
        raise ShowonceError(f"{where}: {error}") from error


def _number(key: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ShowonceError(f"{key}={value} must be a number.")
    return value


def _whole(key: str, value: Any, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise ShowonceError(f"{key}={value} must be a whole number from {low} to {high}.")
    return value


def _inside(pattern: str) -> str:
    if not pattern or PurePath(pattern).is_absolute() or ".." in PurePath(pattern).parts:
        raise ShowonceError(f"{pattern!r} must name files inside the run's folder.")
    return pattern


def _combinations(lists: Mapping[str, Any], scope: Scope) -> list[dict[str, Any]]:
    values = [as_list(scope.fill(each)) for each in lists.values()]
    return [dict(zip(lists, chosen, strict=True)) for chosen in product(*values)]


def _lines(written: Mapping[Any, dict[str, Any]], outer: Scope) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for text, keys in written.items():
        require_known(f"{text}: the list of scales", keys.get("scales", []), SCALES)
        if outer.scale not in keys.get("scales", SCALES):
            continue
        for values in _combinations(keys.get("each", {}), outer):
            own = {key: value for key, value in keys.items() if key not in LINE_KEYS}
            own["with"] = keys.get("with", {}) | values
            scope = outer.with_values(own["with"])
            if (label := scope.label(text)) in lines:
                raise ShowonceError(f"Two are labelled {label}. Name each variable in the label.")
            x = _number(f"{label}: x", scope.fill(keys["x"])) if "x" in keys else None
            series = scope.label(keys.get("series", ""))
            lines[label] = Line(label, own, keys.get("cells", {}), x, series)
    return lines


def _labels_at_any_scale(study: StudyFile, written: Mapping[Any, dict[str, Any]]) -> list[str]:
    labels: list[str] = []
    for scale in SCALES:
        with suppress(ShowonceError):  # a study need not have every scale
            labels += _lines(written, Scope(study, scale))
    return labels


def _merged(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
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
    seeds = _whole("seeds", scope.fill("$seeds"), 1, _MAX_SEEDS) if has_seeds else 1
    by_keys = {}
    for seed in range(seeds):
        scopes = (scope.with_values({"seed": seed} | each) for each in _combinations(over, scope))
        pooled = {request.key: request for request in (each.request(step) for each in scopes)}
        by_keys[tuple(pooled)] = list(pooled.values())
    return [pooled for pooled in by_keys.values() if pooled]


def _cell(written: Mapping[str, Any], scope: Scope) -> Cell:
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
        _whole("out_of", out_of, 1, 10**12)
    if source == METRICS and (keys.get("where") or keys.get("by")):
        raise ShowonceError("`where` and `by` are for records. Say `from` which file.")
    return Cell(
        requests=[] if is_empty else _requests(str(keys["step"]), written["over"], scope),
        source=_inside(source),
        value=str(keys.get("hits", keys.get("value"))),
        is_count=is_count,
        out_of=out_of,
        where={key: as_list(value) for key, value in flatten(keys.get("where", {}))},
        by=[str(name) for name in as_list(keys.get("by") or [])],
        statistic=keys.get("statistic", "mean"),
        pool=keys.get("pool", False),
        exact=keys.get("exact", False),
        times=_number("times", keys.get("times", 1)),
        unit=keys.get("unit", ""),
        digits=_whole("digits", keys.get("digits", 1), 0, 12),
    )
