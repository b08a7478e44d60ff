"""A report's plot: curves if its rows or columns have an x, and else a dot for each cell."""

import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from textwrap import fill
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .layout import Line, Place
from .report import Report

# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS, _DASHES = "os^vP", ("-", "--", ":", "-.")
_PAPER: dict[str, Any] = {"marker": "D", "markerfacecolor": "none", "linestyle": "none", "ms": 8}
# Labels are never formulas, and publishers want TrueType fonts.
_STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9}
_PANEL_IN, _DOT_IN = 4.0, 0.14


def draw_plot(report: Report) -> dict[str, bytes]:
    """The file's content by its suffix. There is none if no plotted cell has a number."""
    study, panels = report.study, defaultdict(list)
    for place, measured in report.cells.items():
        if measured.estimate and place[1] in study.plotted:
            panels[report.unit(place)].append(place)
    if not panels:
        return {}
    along = next((side for side in (0, 1) if _has_x(report, side)), None)
    dots = max(len({column for _, column in places}) for places in panels.values())
    height_in = 3.6 if along is not None else 1.6 + len(study.rows) * (dots + 1) * _DOT_IN
    width_in = 2 + _PANEL_IN * len(panels)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((width_in, height_in), layout="constrained")
        all_axes = figure.subplots(1, len(panels), sharey=along is None, squeeze=False)[0]
        for axes, (unit, places) in zip(all_axes, panels.items(), strict=True):
            _panel(axes, report, places, unit, along)
        is_simulated = "Robot" in report.provenance()
        title = f"{study.title}\n{study.scale} scale{', simulated' * is_simulated}, 95% intervals"
        figure.suptitle("\n".join(fill(line, int(11 * width_in)) for line in title.splitlines()))
        return {suffix: _saved(figure, suffix) for suffix in ("png", "pdf")}


def _saved(figure: Figure, suffix: str) -> bytes:
    figure.savefig(content := io.BytesIO(), format=suffix, dpi=150)
    return content.getvalue()


def _line(report: Report, place: Place, side: int) -> Line:
    return (report.study.rows, report.study.columns)[side][place[side]]


def _has_x(report: Report, side: int) -> bool:
    return any(_line(report, place, side).x is not None for place in report.cells)


def _panel(axes: Axes, report: Report, places: list[Place], unit: str, along: int | None) -> None:
    columns = list(dict.fromkeys(column for _, column in places))
    name = columns[0] if len(columns) == 1 else ""
    label = f"{name} ({unit})" if name and unit else name or unit
    is_log = report.study.file.plot.get("log_y", False)
    if along is None:
        _dots(axes, report, places, columns)
        axes.set(xlabel=label, xscale="log" if is_log else "linear")
    else:
        _curves(axes, report, places, along)
        axes.set(ylabel=label, yscale="log" if is_log else "linear")
    if is_log:  # its usual labels are formulas
        values = axes.xaxis if along is None else axes.yaxis
        values.set_major_formatter("{x:g}")
        low, high = sorted(values.get_view_interval())
        values.set_minor_formatter("{x:g}" if high < 10 * low else "")
    axes.grid(axis="x" if along is None else "y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    handles = axes.get_legend_handles_labels()[0]
    handles = handles if len(handles) > 1 else []
    if any(_paper(report, place) is not None for place in places):
        handles.append(Line2D([], [], color="grey", label="The paper", **_PAPER))
    if handles:
        where: Any = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
        axes.legend(handles=handles, ncols=2, frameon=False, fontsize=8, **where)


def _paper(report: Report, place: Place) -> float | None:
    figure = report.study.paper.get(place)
    return figure if isinstance(figure, int | float) else None


def _values(report: Report, places: Sequence[Place]) -> tuple[list[float], list[list[float]]]:
    """Each cell's value, and how far its interval reaches down and up."""
    found = [estimate for place in places if (estimate := report.cells[place].estimate)]
    ends = [(each.value, *(each.interval or (each.value, each.value))) for each in found]
    reaches = [[max(0, v - low) for v, low, _ in ends], [max(0, high - v) for v, _, high in ends]]
    return [each.value for each in found], reaches


def _dots(axes: Axes, report: Report, places: Sequence[Place], columns: Sequence[str]) -> None:
    rows = list(report.study.rows)
    for index, (column, colour, marker) in enumerate(
        zip(columns, cycle(_COLOURS), cycle(_MARKERS))
    ):
        own = [place for place in places if place[1] == column]
        offset = (index + 1) / (len(columns) + 1) - 0.5
        heights = [rows.index(row) + offset for row, _ in own]
        values, reaches = _values(report, own)
        axes.errorbar(values, heights, xerr=reaches, fmt=marker, ms=4, color=colour, label=column)
        for place, height in zip(own, heights, strict=True):
            if (figure := _paper(report, place)) is not None:
                axes.plot(figure, height, color=colour, **_PAPER)
    for index in range(1, len(rows), 2):
        axes.axhspan(index - 0.5, index + 0.5, color="0.95", zorder=0)
    axes.set_yticks(range(len(rows)), [fill(row, 32) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)


def _curves(axes: Axes, report: Report, places: Sequence[Place], along: int) -> None:
    """A row or a column that has no x is a level across the panel."""
    curves: dict[tuple[str, str], dict[Place, float | None]] = defaultdict(dict)
    for place in places:
        line = _line(report, place, along)
        series = line.label if line.x is None else line.series
        curves[series, place[1 - along]][place] = line.x
    names, others = (list(dict.fromkeys(each)) for each in zip(*curves, strict=True))
    for (series, other), points in curves.items():
        index = names.index(series) if names[1:] else others.index(other)
        colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
        dashes = _DASHES[others.index(other) % len(_DASHES) if names[1:] else 0]
        label = ", ".join(filter(None, [series, other if others[1:] or not series else ""]))
        style: dict[str, Any] = {"color": colour, "linestyle": dashes, "label": label}
        own = sorted(points, key=lambda place: points[place] or 0)
        (values, reaches), xs = _values(report, own), [points[place] or 0 for place in own]
        if None in points.values():
            axes.axhline(values[0], **style)
            axes.axhspan(values[0] - reaches[0][0], values[0] + reaches[1][0], fc=colour, alpha=0.1)
            continue
        axes.errorbar(xs, values, reaches, marker=marker, ms=4, elinewidth=0.8, capsize=3, **style)
        for place, x in zip(own, xs, strict=True):
            if (figure := _paper(report, place)) is not None:
                axes.plot(x, figure, color=colour, **_PAPER)
    plot = report.study.file.plot
    axes.set(xlabel=plot.get("x_label", ""), xscale="log" if plot.get("log_x") else "linear")
    ticks = sorted({x for points in curves.values() for x in points.values() if x is not None})
    axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
    axes.set_xticks([], minor=True)
