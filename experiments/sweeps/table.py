"""A sweep's runs, best first, for the terminal and as CSV."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.columns import aligned
from ...core.files import write_atomically
from ...core.spreadsheets import as_text
from .parameters import Point
from .runner import Outcome
from .sweep_file import Metric


@dataclass(frozen=True)
class Row:
    name: str  # of its folder
    point: Point  # the parameters that vary
    outcome: Outcome

    def loss(self, metric: Metric) -> float | None:
        value = self.outcome.metrics.get(metric.name)
        return None if value is None else metric.loss(value)


def _cells(rows: Sequence[Row], metric: Metric, others: Sequence[str]) -> list[list[Any]]:
    """Equal runs share a rank, and those with no result have none."""
    losses = [row.loss(metric) for row in rows]
    order = sorted(range(len(rows)), key=lambda i: (losses[i] is None, losses[i] or 0))
    cells: list[list[Any]] = [["rank", "run", "state", metric.name, *rows[0].point, *others]]
    ranks: dict[float | None, int | str] = {None: ""}
    for place, index in enumerate(order, 1):
        row, outcome = rows[index], rows[index].outcome
        state, rank = (
            "failed" if outcome.error else "finished",
            ranks.setdefault(losses[index], place),
        )
        first, *rest = (outcome.metrics.get(name, "") for name in (metric.name, *others))
        cells.append(
            [rank, row.name, state, first, *row.point.values(), *rest, outcome.error or ""]
        )
    cells[0].append("error")
    return cells


def format_ranking(rows: Sequence[Row], metric: Metric) -> str:
    cells = _cells(rows, metric, ())
    if not any(row.outcome.error for row in rows):
        cells = [line[:-1] for line in cells]
    text = [[f"{c:.4g}" if isinstance(c, float) else str(c) for c in line] for line in cells]
    return aligned(text)


def write_ranking(path: Path, rows: Sequence[Row], metric: Metric) -> None:
    """With every metric of each run."""
    others = sorted({name for row in rows for name in row.outcome.metrics} - {metric.name})
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, line) for line in _cells(rows, metric, others))
    write_atomically(path, text.getvalue().encode())


def _cell(value: Any) -> object:
    return "None" if value is None else as_text(value)
