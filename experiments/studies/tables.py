"""A report's tables: as text to read, and as numbers with a line for each cell."""

from dataclasses import dataclass
from typing import Any

from .estimates import EXACT
from .layout import Place
from .report import Report

FORMAT_VERSION = 1
_LEGEND = (
    "Brackets hold 95% intervals, ± is the standard deviation over seeds, and k/n is the count. "
    "Tests are two-sided, and not corrected for their number."
)


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    rows: list[list[list[str]]]  # the header first; each cell has one line of text, or several


def text_tables(report: Report) -> list[Table]:
    study, tables = report.study, []
    if study.cells:
        header = [[""], *([_heading(report, column)] for column in study.columns)]
        rows = [
            [[row], *(_lines(report, (row, column)) for column in study.columns)]
            for row in study.rows
        ]
        tables.append(Table("table", study.title, [header, *rows]))
    if report.tests:
        rows = [
            [[row], *(_test(report, (row, column)) for column in study.columns)]
            for row in study.rows
            if row != study.reference
        ]
        tables.append(Table("tests", f"Differences from {study.reference}", [header, *rows]))
    if report.findings:
        rows = [[[each.claim], [each.verdict], [each.evidence]] for each in report.findings]
        tables.append(
            Table("findings", "Findings", [[["Claim"], ["Verdict"], ["Evidence"]], *rows])
        )
    return tables


def legend(report: Report) -> str:
    estimates = (each.estimate for each in report.cells.values())
    bases = dict.fromkeys(each.basis for each in estimates if each and each.kind != EXACT)
    return f"{_LEGEND} Intervals: {'; '.join(bases)}." if bases else ""


def _common_unit(report: Report, column: str) -> str | None:
    places = [(row, column) for row in report.study.rows]
    units = {report.unit(place) for place in places if report.cells[place].estimate}
    return units.pop() if len(units) == 1 else None


def _heading(report: Report, column: str) -> str:
    unit = _common_unit(report, column)
    return f"{column} ({unit})" if unit else column


def _lines(report: Report, place: Place) -> list[str]:
    measured, lines = report.cells[place], []
    if estimate := measured.estimate:
        words = [report.number(place, estimate.value)]
        if estimate.over_seeds and estimate.spread is not None:
            words.append(f"± {report.number(place, estimate.spread)}")
        if _common_unit(report, place[1]) is None:
            words.append(report.unit(place))
        if estimate.count:
            words.append("({}/{})".format(*estimate.count))
        lines.append(" ".join(filter(None, words)))
        if estimate.interval and estimate.kind != EXACT:
            lines.append(report.span(place, estimate.interval))
    if measured.gap:
        lines.append(measured.gap)
    if place in report.study.paper:
        lines.append(f"paper: {report.study.paper[place]}")
    return lines or ["-"]


def _test(report: Report, place: Place) -> list[str]:
    return report.difference_lines(place, report.tests[place]) if place in report.tests else ["-"]


def number_rows(report: Report) -> list[dict[str, Any]]:
    study, rows = report.study, []
    for place, measured in report.cells.items():
        found, test = measured.estimate, report.tests.get(place)
        low, high = (found and found.interval) or (None, None)
        hits, total = (found and found.count) or (None, None)
        lowest, highest = (test and test.interval) or (None, None)
        row: dict[str, Any] = {"row": place[0], "column": place[1], "value": found and found.value}
        row |= {"unit": report.unit(place), "low": low, "high": high, "hits": hits, "out_of": total}
        row |= {"sd": found and found.spread, "n": found and len(found.units)}
        row |= {"interval": found and found.basis, "missing": measured.gap or None}
        row |= {"paper": study.paper.get(place), "reference": test and study.reference}
        row |= {"difference": test and test.value}
        row |= {"difference_low": lowest, "difference_high": highest}
        row |= {"test": test and test.test, "p_value": test and test.p_value}
        rows.append(row | {"scale": study.scale, "format_version": FORMAT_VERSION})
    return rows
