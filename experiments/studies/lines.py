"""A study's rows or columns at one scale, with each `each` spelled out."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...core.errors import ShowonceError
from ..sweeps.parameters import require_known
from .settings import SCALES
from .study_file import LINE_KEYS, StudyFile
from .values import as_number
from .variables import Scope, combinations


@dataclass(frozen=True)
class Line:
    """A row or a column."""

    label: str
    keys: dict[str, Any]  # for its cells
    cells: dict[Any, dict[str, Any]]
    x: float | None
    series: str


def read_lines(written: Mapping[Any, dict[str, Any]], outer: Scope) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for text, keys in written.items():
        require_known(f"{text}: the list of scales", keys.get("scales", []), SCALES)
        if outer.scale not in keys.get("scales", SCALES):
            continue
        for values in combinations(keys.get("each", {}), outer):
            own = {key: value for key, value in keys.items() if key not in LINE_KEYS}
            own["with"] = keys.get("with", {}) | values
            scope = outer.with_values(own["with"])
            if (label := scope.label(text)) in lines:
                raise ShowonceError(f"Two are labelled {label}. Name each variable in the label.")
            x = as_number(f"{label}: x", scope.fill(keys["x"])) if "x" in keys else None
            series = scope.label(keys.get("series", ""))
            lines[label] = Line(label, own, keys.get("cells", {}), x, series)
    return lines


def labels_at_any_scale(study: StudyFile, written: Mapping[Any, dict[str, Any]]) -> list[str]:
    labels: list[str] = []
    for scale in SCALES:
        with suppress(ShowonceError):  # a study need not have every scale
            labels += read_lines(written, Scope(study, scale))
    return labels
