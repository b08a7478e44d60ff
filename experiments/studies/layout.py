"""A study at one scale: its rows, columns and cells, and the commands that each cell needs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from ...core.errors import ShowonceError
from ..sweeps.parameters import require_known
from .cells import METRICS, Cell, merged, read_cell
from .lines import labels_at_any_scale, read_lines
from .overrides import overridden
from .study_file import RELATIONS, StudyFile, check_keys
from .values import as_number, as_pattern
from .variables import Request, Scope, as_list, escaped

type Place = tuple[str, str]  # the labels of a row and a column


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
            self.rows = read_lines(file.rows, self._scope)
            self.columns = read_lines(file.columns, self._scope)
            self._known = {
                "row": [*self.rows, *labels_at_any_scale(written, written.rows)],
                "column": [*self.columns, *labels_at_any_scale(written, written.columns)],
            }
            self.cells = {place: self._cell(*place) for place in product(self.rows, self.columns)}
            self.pictures = [self._picture(*each) for each in file.pictures.items()]
            if not (self.cells or self.pictures):
                raise ShowonceError(
                    f"It has no {'columns' if self.rows else 'rows'} at {scale=!s}."
                )
            self.reference = None if file.reference is None else self._label("row", file.reference)
            self.paper = {
                (self._label("row", row), self._label("column", column)): figure
                for row, figures in file.paper.items()
                for column, figure in figures.items()
            }
            self.findings = list(map(self._finding, file.findings))
            labels = file.plot.keys() & {"x_label", "y_label"}
            self.plot = file.plot | {key: self._scope.label(file.plot[key]) for key in labels}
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

    def heeds(self, key: str) -> bool:
        """False for a variable or a step's setting that no cell needs, or that each sets itself."""
        return key in self._scope.used or key in self.file.inputs

    def _label(self, kind: str, text: Any, scope: Scope | None = None) -> str:
        """It may be of a row or a column that only another scale has."""
        label = (scope or self._scope).label(text)
        require_known(f"The list of {kind}s", [label], self._known[kind] or [""])
        return label

    def _scope_of(self, keys: Mapping[str, Any]) -> Scope:
        return replace(self._scope, values={"seed": 0} | keys["with"], settings=keys["settings"])

    def _cell(self, row: str, column: str) -> Cell:
        with _naming(f"row {row}, column {column}"):
            parts = [self.file.cell, self.rows[row].keys, self.columns[column].keys]
            scope = self._scope_of(merged(parts))
            for label, keys in self.rows[row].cells.items():
                if self._label("column", label, scope) == column:
                    parts.append(keys)
            keys = merged(parts)
            return read_cell(keys, self._scope_of(keys))

    def _picture(self, label: Any, keys: dict[str, Any]) -> Picture:
        with _naming(f"picture {label}"):
            scope = self._scope_of(merged([keys]))
            request = scope.request(scope.label(keys["step"]))
            return Picture(scope.label(label), request, as_pattern(scope.label(keys["files"])))

    def _finding(self, keys: dict[str, Any]) -> Finding:
        with _naming(f"finding “{keys['claim']}”"):
            if "column" not in keys and len(self.columns) != 1:
                raise ShowonceError("Say in which column.")
            own = {"column": escaped(next(iter(self.columns), ""))} | keys

            def place(named: Mapping[str, Any]) -> Place:
                return self._label("row", named["row"]), self._label("column", named["column"])

            def other(value: Any) -> Place | float:
                if isinstance(value, int | float):
                    return value
                named = value if isinstance(value, dict) else {"row": value}
                check_keys("The other cell", named, {"row": object, "column": object})
                return place(own | named)

            [relation] = keys.keys() & RELATIONS
            others = [other(each) for each in as_list(self._scope.fill_once(keys[relation]))]
            if not others:
                raise ShowonceError(f"{relation} names nothing.")
            within = as_number("within", self._scope.fill(keys.get("within", 0)))
            if within < 0:
                raise ShowonceError(f"within={within} must not be negative.")
            return Finding(self._scope.label(keys["claim"]), place(own), relation, others, within)


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except ShowonceError as error:
        raise ShowonceError(f"{where}: {error}") from error
