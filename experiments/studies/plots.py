"""A report's figure, as wide as a paper's column or page, with a panel for each plotted column."""

import io
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .layout import Place
from .panels import COLUMNS, Panel, side_with_x
from .report import Report

# Labels are never formulas, and publishers want TrueType fonts.
_STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 8, "axes.titlesize": 8}
_STYLE |= {"axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.6}
_STYLE |= {"xtick.labelsize": 7, "ytick.labelsize": 7, "legend.fontsize": 7, "savefig.dpi": 200}
_COLUMN_IN, _PAGE_IN = 3.5, 7.0
_CURVES_IN, _ROW_IN, _LABELS_IN, _LINE_IN = 2.1, 0.17, 0.6, 0.15
_LETTERS_PER_IN = 14


def draw_plot(report: Report) -> dict[str, bytes]:
    """The file's content by its suffix. There is none if no plotted cell has a number."""
    with matplotlib.rc_context(_STYLE):
        if (figure := make_figure(report)) is None:
            return {}
        width_in, height_in = figure.get_size_inches()
        pdf = _saved(figure, "pdf", {"Title": report.study.title, "CreationDate": None})
        title = fill(report.study.title, int(_LETTERS_PER_IN * width_in))
        figure.suptitle(title, fontsize=9)  # a paper has its caption instead
        figure.set_size_inches(width_in, height_in + _LINE_IN * (title.count("\n") + 1.5))
        return {"pdf": pdf, "png": _saved(figure, "png", None)}


def _saved(figure: Figure, suffix: str, metadata: dict[str, Any] | None) -> bytes:
    figure.savefig(content := io.BytesIO(), format=suffix, metadata=metadata)
    return content.getvalue()


def make_figure(report: Report) -> Figure | None:
    if not (panels := _panels(report)):
        return None
    has_curves = side_with_x(report) is not None
    across = 2 if len(panels) == 4 else min(3, len(panels))
    down = math.ceil(len(panels) / across)
    panel_in = _CURVES_IN if has_curves else _LABELS_IN + _ROW_IN * len(report.study.rows)
    width_in = _PAGE_IN if across > 1 else _COLUMN_IN
    figure = Figure((width_in, down * panel_in + 2 * _LINE_IN), layout="constrained")
    all_axes = [figure.add_subplot(down, across, index + 1) for index in range(len(panels))]
    handles: dict[str, Any] = {}
    for index, (axes, panel) in enumerate(zip(all_axes, panels, strict=True)):
        handles |= panel.draw(axes)
        if not has_curves and index % across:
            axes.tick_params(labelleft=False)
    _align(dict(zip(all_axes, panels, strict=True)))
    _add_legend(figure, handles, report)
    return figure


def _panels(report: Report) -> list[Panel]:
    """Columns that are the points of a curve share a panel, if they have the same unit."""
    groups: dict[tuple[str, str], list[Place]] = defaultdict(list)
    is_by_unit = side_with_x(report) == COLUMNS
    for column in report.study.plotted:
        for place in ((row, column) for row in report.study.rows):
            if report.cells[place].estimate:
                groups["" if is_by_unit else column, report.unit(place)].append(place)
    return [Panel(report, title, unit, places) for (title, unit), places in groups.items()]


def _align(panels: Mapping[Axes, Panel]) -> None:
    """Panels of one kind of quantity get the same range, so that they compare by eye."""
    alike: dict[tuple[str, int], list[Axes]] = defaultdict(list)
    for axes, panel in panels.items():
        alike[panel.quantity].append(axes)
    for (unit, _), group in alike.items():
        scales = [panels[axes].value_axis(axes) for axes in group]
        ends = [end for scale in scales for end in scale.get_view_interval()]
        low, high = min(ends), max(ends)
        values = [value for axes in group for value in panels[axes].values()]
        if unit == "%" and _are_shares(values):  # a t interval can reach far beyond them
            low, high = max(low, -4), min(high, 104)
        for axes in group:
            panels[axes].set_range(axes, low, high)


def _are_shares(values: Sequence[float]) -> bool:
    return all(0 <= value <= 100 for value in values)


def _add_legend(figure: Figure, handles: Mapping[str, Any], report: Report) -> None:
    """Its title keeps the scale with the figure, wherever that is copied to."""
    is_simulated = "Robot" in report.provenance()
    note = f"{report.study.scale.capitalize()} scale{', simulated' * is_simulated}, 95% intervals"
    legend = figure.legend(
        list(handles.values()),
        ["x"] * len(handles),  # it would drop a label that begins with _
        title=note,
        title_fontsize=7,
        loc="outside lower center",
        ncols=max(1, int(figure.get_figwidth() * 18 / (8 + max(map(len, handles), default=0)))),
        frameon=False,
    )
    for text, label in zip(legend.get_texts(), handles, strict=True):
        text.set_text(label)
