"""One panel of a figure: curves if the rows or columns have an x, and else a dot for each row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from .layout import Place
from .lines import Line
from .report import Report

ROWS, COLUMNS = 0, 1  # as they stand in a Place
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^vP"
_OURS: dict[str, Any] = {"ms": 3.5, "linewidth": 1.1, "elinewidth": 0.8, "capsize": 1.5}
_PAPER: dict[str, Any] = {"marker": "D", "mfc": "none", "mew": 0.8, "linestyle": "none", "ms": 5.5}
_DODGE = 0.018  # of the x axis between curves, so that their intervals do not hide each other


def _line(report: Report, place: Place, side: int) -> Line:
    return (report.study.rows, report.study.columns)[side][place[side]]


def side_with_x(report: Report) -> int | None:
    """ROWS or COLUMNS, whichever are the points of curves."""
    for side, lines in enumerate((report.study.rows, report.study.columns)):
        if any(line.x is not None for line in lines.values()):
            return side
    return None


@dataclass(frozen=True)
class Panel:
    report: Report
    title: str
    unit: str
    places: list[Place]  # each has an estimate

    @property
    def quantity(self) -> tuple[str, int]:
        """With no unit, the decimal places tell a score from a count."""
        return self.unit, 0 if self.unit else self.report.study.cells[self.places[0]].digits

    def values(self) -> list[float]:
        """Ours, and the paper's."""
        theirs = (self._paper(place) for place in self.places)
        return self._points(self.places)[0] + [each for each in theirs if each is not None]

    def value_axis(self, axes: Axes) -> Axis:
        return axes.xaxis if side_with_x(self.report) is None else axes.yaxis

    def draw(self, axes: Axes) -> dict[str, Any]:
        """Returns the legend's entries."""
        side, axis, plot = side_with_x(self.report), self.value_axis(axes), self.report.study.plot
        is_log = plot.get("log_y") and min(self.values()) > 0
        axes.set(**{"xscale" if side is None else "yscale": "log" if is_log else "linear"})
        handles = self._dots(axes) if side is None else self._curves(axes, side)
        axes.autoscale_view()
        name = plot.get("y_label") or self.title
        label = f"{name} ({self.unit})" if name and self.unit else name or self.unit
        axis.set_label_text(fill(label, 34))
        if name != self.title:
            axes.set_title(fill(self.title, 34))
        axis.grid(color="0.88", linewidth=0.5)
        axes.set_axisbelow(True)
        if any(self._paper(place) is not None for place in self.places):
            handles = handles or {"Ours": Line2D([], [], linestyle="none", ms=3.5, **_style(0))}
            handles["The paper"] = Line2D([], [], color="0.2", **_PAPER)
        return handles

    def set_range(self, axes: Axes, low: float, high: float) -> None:
        axis = self.value_axis(axes)
        if axis.get_scale() == "log":
            low = low if low > 0 else min(axis.get_view_interval())
            if high < 30 * low:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 4 * low else "all"))
            axis.set_major_formatter("{x:g}")  # its usual labels are formulas
            axis.set_minor_formatter("")
        else:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        (axes.set_xlim if axis is axes.xaxis else axes.set_ylim)(low, high)

    def _paper(self, place: Place) -> float | None:
        figure = self.report.study.paper.get(place)
        return figure if isinstance(figure, int | float) else None

    def _points(self, places: Sequence[Place]) -> tuple[list[float], list[list[float]]]:
        """Each cell's value, and how far its interval reaches down and up."""
        found = [estimate for place in places if (estimate := self.report.cells[place].estimate)]
        ends = [(each.value, *(each.interval or (each.value, each.value))) for each in found]
        down, up = [max(0, v - low) for v, low, _ in ends], [max(0, h - v) for v, _, h in ends]
        return [each.value for each in found], [down, up]

    def _dots(self, axes: Axes) -> dict[str, Any]:
        rows = list(self.report.study.rows)
        heights = [rows.index(row) for row, _ in self.places]
        values, reaches = self._points(self.places)
        axes.errorbar(values, heights, xerr=reaches, fmt="o", color=_COLOURS[0], **_OURS)
        for place, height in zip(self.places, heights, strict=True):
            if (figure := self._paper(place)) is not None:
                axes.plot(figure, height, color="0.2", **_PAPER)
        for index in range(1, len(rows), 2):
            axes.axhspan(index - 0.5, index + 0.5, color="0.96", linewidth=0, zorder=0)
        axes.set_yticks(range(len(rows)), [fill(row, 32) for row in rows])
        axes.tick_params(axis="y", length=0)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        return {}

    def _curve_name(self, place: Place, side: int) -> str:
        line = _line(self.report, place, side)
        series = line.label if line.x is None else line.series
        return ", ".join(filter(None, [place[ROWS] if side == COLUMNS else "", series]))

    def _curves(self, axes: Axes, side: int) -> dict[str, Any]:
        """A row or a column that has no x is a level across the panel."""
        report, handles = self.report, dict[str, Any]()
        # From every cell, so that a curve has one colour in all panels.
        names = list(dict.fromkeys(self._curve_name(place, side) for place in report.cells))
        curves: dict[str, dict[Place, float]] = defaultdict(dict)
        for place in self.places:
            name, x = self._curve_name(place, side), _line(report, place, side).x
            if x is None:
                handles[name] = self._level(axes, place, _style(names.index(name))["color"])
            else:
                curves[name][place] = x
        ticks = sorted({x for points in curves.values() for x in points.values()})
        is_log = bool(report.study.plot.get("log_x") and ticks and ticks[0] > 0)
        axes.set(xlabel=report.study.plot.get("x_label", ""), xscale="log" if is_log else "linear")
        for index, (name, points) in enumerate(curves.items()):
            own, style = sorted(points, key=points.__getitem__), _style(names.index(name))
            shift, first, last = _DODGE * (index - (len(curves) - 1) / 2), ticks[0], ticks[-1]
            xs = [points[place] for place in own]
            xs = [x * (last / first) ** shift if is_log else x + (last - first) * shift for x in xs]
            values, errors = self._points(own)
            handles[name] = axes.errorbar(xs, values, errors, **style, **_OURS)[0]
            for place, x in zip(own, xs, strict=True):
                if (figure := self._paper(place)) is not None:
                    axes.plot(x, figure, color=style["color"], **_PAPER)
        axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
        axes.set_xticks([], minor=True)
        return {name: handle for name, handle in handles.items() if name}

    def _level(self, axes: Axes, place: Place, colour: str) -> Line2D:
        [value], [[down], [up]] = self._points([place])
        axes.axhspan(value - down, value + up, facecolor=colour, alpha=0.12)
        if (figure := self._paper(place)) is not None:
            axes.plot(0.97, figure, color=colour, transform=axes.get_yaxis_transform(), **_PAPER)
            axes.update_datalim([(1, figure)], updatex=False)
        return axes.axhline(value, color=colour, linestyle="--", linewidth=1)


def _style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}
