"""What a report's files show, and that a user's text stays text in each."""

import csv
import io
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from showonce.commands.main import dispatch
from showonce.experiments.studies.formats import as_csv, as_latex, as_markdown
from showonce.experiments.studies.plots import make_figure
from showonce.experiments.studies.tables import number_rows, text_tables
from showonce.experiments.tracking import end_service

ODD = [
    "=1+1",
    "@SUM(A1)",
    "- a | b",
    "1. <b>&amp;</b>",
    "__init__ *x* `y` ~~z~~ #",
    "![a](b.png) [c]",
    r"$\frac{$ 5% \input{x} ^_ --",
]


def values(policy, seed):
    return {"v": 10 * len(policy) + int(seed), "w": 0.5}


def labelled(recorded, text):
    text = text.replace("$", "$$")
    rows, columns = {text: {"x": 1, "series": text}, "b": {"x": 2}}, {text: {"unit": text}}
    return recorded(
        values,
        title=text,
        about=text,
        rows=rows,
        columns=columns,
        reference=text,
        paper={"b": {text: text.replace("$$", "$")}},
        findings=[{"claim": text, "row": "b", "above": text}],
        plot={"x_label": text, "y_label": text},
    )


@pytest.mark.parametrize("text", ODD)
def test_text_stays_text_in_markdown_and_csv(recorded, text):
    report = labelled(recorded, text)
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    blocks = [t.children for t in parser.parse(as_markdown(report, False)) if t.type == "inline"]
    shown = [[(part.type, part.content) for part in parts] for parts in blocks]
    assert shown[:2] == [[("text", text)]] * 2  # the title and the caption
    assert shown.count([("text", text)]) == 4  # and the row and the claim

    [row, _] = csv.DictReader(io.StringIO(as_csv(number_rows(report)).lstrip("\ufeff")))
    assert row["row"] == row["column"] == row["unit"] == "'" * (text[0] in "=@-") + text


def test_text_stays_text_in_latex(recorded):
    report = labelled(recorded, "[a] 5% & $x_1^2$ \\input{x} #~ <|> -- λ ≤ 2°")
    escaped = (
        r"{[}a{]} 5\% \& \$x\_1\textasciicircum{}2\$ \textbackslash{}input\{x\} "
        r"\#\textasciitilde{} \textless{}\textbar{}\textgreater{} -{}- $\lambda$ $\leq$ 2$^\circ$"
    )
    for table in text_tables(report):
        latex = as_latex(report, table)
        assert escaped in latex and r"\input" not in latex and latex.isascii()
        lines = [line for line in latex.splitlines() if line.endswith(r"\\")]
        assert {len(re.findall(r"(?<!\\)&", line)) for line in lines} == {len(table.rows[0]) - 1}


def test_odd_text_and_pictures_reach_the_plot_the_page_and_wandb(recorded, logged):
    text = "_" + ODD[-1]
    report = labelled(recorded, text)
    assert text in [each.get_text() for each in make_figure(report).legends[0].get_texts()]
    with Path("s.yaml").open("a") as file:
        file.write("pictures: {Maps: {step: run, files: '*.png'}}")
    [run] = Path("runs/studies/results/records").iterdir()
    Image.new("RGB", (4, 4)).save(run / "a b.png")

    dispatch(["study", "s.yaml", "report=true"])  # as a formula, the text could not be drawn
    assert f"![](../records/{run.name}/a%20b.png)" in (report.folder / "report.md").read_text()
    end_service()  # which writes the last of its log
    summary = logged("runs/studies/runs/s-reduced").summary
    assert summary[f"b/{text}"] == 10 and summary["pictures.captions"] == ["Maps"]


def test_dots_stand_at_their_values_with_their_intervals_and_the_papers(recorded):
    rows = {"$policy": {"each": {"policy": ["a", "bbb"]}}}
    columns = {"One": {"unit": "%"}, "Two": {"unit": "%", "times": 2}, "Three": {"value": "w"}}
    report = recorded(
        values, variables={"seeds": 3}, rows=rows, columns=columns, paper={"bbb": {"One": 90}}
    )
    one, two, three = make_figure(report).axes
    assert [label.get_text() for label in one.get_yticklabels()] == ["a", "bbb"]
    assert (one.get_xlabel(), three.get_xlabel()) == ("One (%)", "Three")
    points, _, [bars] = one.containers[0]
    assert points.get_xydata().tolist() == [[11, 0], [31, 1]]
    assert bars.get_segments()[1][:, 0] == pytest.approx([31 - 2.484, 31 + 2.484], abs=1e-3)
    assert one.lines[-1].get_xydata().tolist() == [[90, 1]]
    assert one.get_xlim() == two.get_xlim() and one.get_xlim()[1] > 90 > three.get_xlim()[1]


@pytest.mark.parametrize("side", ["rows", "columns"])
def test_a_curve_follows_x_and_a_line_with_no_x_is_a_level(recorded, side):
    lines = {name: {"with": {"policy": name}, "x": x} for name, x in [("ccc", 100), ("a", 1)]}
    table = {"rows": {"All": {}}, side: lines | {"bb": {"with": {"policy": "bb"}}}}
    plot = {"log_x": True, "log_y": True, "x_label": "Steps"}
    [axes] = make_figure(recorded(values, **table, plot=plot)).axes
    assert axes.containers[0][0].get_xydata().tolist() == [[1, 10], [100, 30]]
    assert list(axes.lines[0].get_ydata()) == [20, 20]
    assert (axes.get_xscale(), axes.get_yscale(), axes.get_xlabel()) == ("log", "log", "Steps")


def test_a_zero_is_not_lost_on_a_log_axis(recorded):
    report = recorded(lambda policy, seed: {"v": 50 * (policy == "a")}, plot={"log_y": True})
    low, high = make_figure(report).axes[0].get_xlim()
    assert low < 0 and high > 50
