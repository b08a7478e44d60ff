"""report.html: the table, the demonstrations, and each trial's video, error curves and verdict."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..core.files import write_atomically
from .results import TrialResult, comparison_cells, cost_cells, count_cells, table_cells

_PLOT_PX = (280, 100)
_DECADES = (-2, 3)  # the curves' axis, from 0.01 to 1000


def _curve_points(curve: Sequence[tuple[float, float, float]], column: int) -> str:
    """SVG points of one error against time, on a logarithmic axis."""
    values = np.array(curve)
    x = values[:, 0] / max(values[-1, 0], 1e-9) * _PLOT_PX[0]
    y = np.interp(np.log10(np.maximum(values[:, column], 1e-9)), _DECADES, (_PLOT_PX[1], 0))
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))


def write_report(
    out: Path,
    results: Sequence[TrialResult],
    warnings: Mapping[str, Sequence[str]],
    provenance: Mapping[str, Any],
) -> None:
    """`warnings` has an entry for each demonstration's folder, relative to `out`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    masks = {
        folder: [path.relative_to(out) for path in sorted((out / folder).glob("*/mask.png"))]
        for folder in warnings
    }
    page = environment.get_template("report.html.jinja").render(
        table=table_cells(results),
        comparisons=comparison_cells(results),
        costs=cost_cells(results),
        counts=count_cells(results),
        results=results,
        warnings=warnings,
        masks=masks,
        provenance=json.dumps(provenance, indent=2),
        curve_points=_curve_points,
    )
    write_atomically(out / "report.html", page.encode(errors="replace"))
