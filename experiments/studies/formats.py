"""A report as Markdown, LaTeX, CSV, JSON and plain text. Labels stay text in each."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import zip_longest
from os.path import relpath
from typing import Any
from urllib.parse import quote

from ...core.columns import aligned
from ...core.spreadsheets import as_text
from .report import Report
from .tables import FORMAT_VERSION, Table, legend, number_rows, text_tables

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"}
_LATEX |= {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a line's end, they would be its options
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {"±": r"$\pm$", "°": r"$^\circ$", "≤": r"$\leq$", "≥": r"$\geq$", "≈": r"$\approx$"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_LATEX |= {  # which pdfLaTeX does not read as text
    unicodedata.lookup(f"greek small letter {name.replace('lambda', 'lamda')}"): f"$\\{name}$"
    for name in f"{_GREEK} upsilon phi chi psi omega".split()
}
_PROSE_COLUMNS = r"p{0.3\linewidth}lp{0.45\linewidth}"


def as_plain_text(report: Report) -> str:
    parts = []
    for table in text_tables(report):
        if table.name != "tests":
            lines = [line for row in table.rows for line in zip_longest(*row, fillvalue="")]
            rows = [aligned(lines)]
            parts.append("\n".join([*([table.caption] if table.name == "table" else []), *rows]))
    return "\n\n".join(parts) or report.study.title


def _markdown(text: str) -> str:
    """A _ within a word means nothing, and neither do brackets that no address follows."""
    special = r"[\\`*|<>&$~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(:\[])|(?<!\S)#"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def _markdown_paragraph(text: str) -> str:
    """At the start of a line, these would begin a list or a rule."""
    return re.sub(r"^(?=[-+])|^\d+(?=[.)](?: |$))", r"\g<0>\\", _markdown(text))


def _markdown_table(table: Table) -> str:
    rows = [["<br>".join(map(_markdown, cell)) for cell in row] for row in table.rows]
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_markdown(report: Report, has_plot: bool) -> str:
    parts = [f"# {_markdown(report.study.title)}", _markdown_paragraph(report.study.about)]
    for table in text_tables(report):
        if table.name == "table":
            parts += [_markdown_table(table), _markdown(legend(report))]
            parts += ["![Plot](plot.png)"] if has_plot else []
        else:
            parts += [f"## {_markdown(table.caption)}", _markdown_table(table)]
    for label, files in report.pictures.items():
        links = [f"![]({quote(relpath(file, report.folder))})" for file in files]
        parts += [f"## {_markdown(label)}", *(links or ["None was recorded."])]
    lines = [f"- {name}: {_markdown(text)}" for name, text in report.provenance().items()]
    failed = {name: each.error for name, each in report.records.items() if each and each.error}
    lines += [f"- Failed: {_markdown(f'{name}: {error}')}" for name, error in failed.items()]
    lines += [f"- Warning: {_markdown(problem)}" for problem in report.problems]
    return "\n\n".join(filter(None, [*parts, "## How it was run", "\n".join(lines)])) + "\n"


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
    return re.sub(r"-(?=-)", "-{}", escaped)  # two would become a dash


def _latex_cell(lines: Sequence[str]) -> str:
    joined = r" \\ ".join(map(_latex, lines))
    return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{joined}\end{{tabular}}" if lines[1:] else joined


def as_latex(report: Report, table: Table) -> str:
    header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in table.rows)
    columns = _PROSE_COLUMNS if table.name == "findings" else "l" + "c" * (len(table.rows[0]) - 1)
    caption = [table.caption + "." * (not table.caption.endswith((".", "?", "!")))]
    if table.name == "table":
        caption += [report.study.about, legend(report)]
    lines = [
        "% Needs the packages booktabs and adjustbox.",
        *(f"% {name}: {' '.join(text.split())}" for name, text in report.provenance().items()),
        *(r"\begin{table}", r"\centering"),
        rf"\caption{{{_latex(' '.join(caption))} Scale: {report.study.scale}.}}",
        *(r"\begin{adjustbox}{max width=\linewidth}", rf"\begin{{tabular}}{{{columns}}}"),
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def as_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(as_text, row.values()) for row in rows)])
    return "\ufeff" + text.getvalue()  # with the mark, spreadsheets read ° as it is


def as_json(report: Report) -> str:
    study = report.study
    content = {"format_version": FORMAT_VERSION, "study": study.name, "title": study.title}
    content |= {name.lower(): text for name, text in report.provenance().items()}
    content |= {"cells": number_rows(report), "findings": list(map(asdict, report.findings))}
    return json.dumps(content, indent=1)
