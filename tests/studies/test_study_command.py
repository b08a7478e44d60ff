"""`showonce study` with real processes, on a model whose scores are known beforehand."""

import csv
import json
import shutil
import signal
from functools import partial
from pathlib import Path

import pytest
from PIL import Image
from scipy import stats

from showonce.commands.main import dispatch
from showonce.core.errors import ShowonceError
from showonce.experiments.sweeps import processes
from showonce.experiments.termination import Terminated
from showonce.experiments.tracking import end_service

FILES = Path(__file__).parent / "files"
STUDY, REPORT = FILES / "guesses.yaml", Path("results/guesses-reduced")
INPUTS = [f"model={FILES / 'guesser.py'}", "data=data"]
SHARES = {"skill 2": [20, 30], "skill 6": [60, 90]}  # by seed: skill * (seed + 2) of 20


def study(*argv, name=STUDY):
    dispatch(["study", str(name), "out=my study", *argv])


def spare_plots_and_wandb(monkeypatch):
    monkeypatch.setattr("showonce.experiments.studies.running.log_report", lambda *_: None)
    monkeypatch.setattr("showonce.experiments.studies.publishing.draw_plot", lambda _: {})


def cells(folder):
    with (folder / "table.csv").open(newline="", encoding="utf-8-sig") as file:
        return {(row["row"], row["column"]): row for row in csv.DictReader(file)}


def records():
    paths = Path("my study/results/records").glob("*/record.json")
    return {path.parent.name: json.loads(path.read_text()) for path in paths}


def check_whole_report(folder):
    table = cells(folder)
    for row, shares in SHARES.items():
        mean, first = table[row, "Share"], table[row, "First seed"]
        expected = [sum(shares) / 2, *stats.ttest_1samp(shares, 0).confidence_interval()]
        assert [float(mean[key]) for key in ("value", "low", "high")] == pytest.approx(expected)
        assert (first["hits"], first["out_of"]) == (str(shares[0] // 5), "20")
    lead = table["skill 6", "Share"]
    assert (lead["paper"], lead["test"]) == ("71.5", "paired t")
    assert float(lead["p_value"]) == pytest.approx(stats.ttest_rel(*SHARES.values()).pvalue)

    page, latex = ((folder / name).read_text() for name in ("report.md", "table.tex"))
    assert "| skill 6 | 75.0 ± 21.2<br>[-115.6, 265.6]<br>paper: 71.5 | 60.0 (12/20)<br>" in page
    assert "6 of 6 finished" in page
    assert r"75.0 $\pm$ 21.2 \\ {[}-115.6, 265.6{]} \\ paper: 71.5" in latex
    p_value = float(lead["p_value"])  # on a line of its own, or a wide table shrinks past reading
    assert rf"\\ p = {p_value:.2g} (paired t)" in (folder / "tests.tex").read_text()
    findings = json.loads((folder / "report.json").read_text())["findings"]
    assert [each["verdict"] for each in findings] == ["reappears", "does not reappear", "undecided"]
    assert (folder / "plot.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(folder / "plot.png").width == 1400


@pytest.mark.usefixtures("own_fork_server")
def test_a_study_outlasts_a_kill_a_stop_and_a_failure_and_shares_its_runs(
    numbered_data, logged, capsys, monkeypatch
):
    numbered_data([8], [20])
    argv, out = [*INPUTS, "workers=1"], Path("my study")

    Path("fate-of-training-1").write_text("SIGKILL")
    work = partial(dispatch, ["study", str(STUDY), f"out={out}", *argv])
    (process := processes.start(work, Path("killed.log"), {})).join()  # with torch imported
    assert process.exitcode == -signal.SIGKILL, Path("killed.log").read_text()
    [(first_name, first)] = records().items()

    Path("fate-of-scoring-1-2").write_text("SIGTERM")
    with pytest.raises(Terminated):
        study(*argv)
    printed = capsys.readouterr().err
    assert "5 of 6 runs are to do" in printed and "Repeat the command to continue" in printed

    Path("fate-of-scoring-1-2").write_text("raise")
    with pytest.raises(ShowonceError, match=r"(?s)1 of 3 runs failed.*batch is too large Log: my"):
        study(*argv)
    table = cells(out / REPORT)
    assert [table[row, "Share"]["missing"] for row in SHARES] == ["1 of 2 seeds", ""]
    assert "MemoryError: the batch is too large" in (out / REPORT / "report.md").read_text()

    shutil.rmtree(out / "runs/guesses-reduced")  # the W&B run of that report
    study(*argv)
    assert "1 of 6 runs are to do" in capsys.readouterr().err
    check_whole_report(out / REPORT)
    assert records()[first_name] == first
    starts = [len(logged(out / "runs" / name).runs) for name in records()]
    assert sorted(starts) == [1, 1, 1, 1, 1, 2]  # a scoring starts afresh, and a training resumes
    assert sorted(len(each["attempts"]) for each in records().values()) == [1, 1, 1, 1, 1, 3]

    end_service()  # which writes the last of its log, as at the end of a process
    run = logged(out / "runs/guesses-reduced")
    assert run.exit_codes == [0] and run.runs[0].run_group == "guesses-reduced"
    assert run.summary["skill 6/Share"] == 75 and run.summary["skill 2/First seed"] == 20
    assert {"table", "tests", "findings", "cells", "plot"} <= {k.split(".")[0] for k in run.summary}
    [report] = [each for each in run.made.values() if each.type == "report"]
    assert {"table.tex", "plot.pdf"} <= {entry.path for entry in report.manifest.contents}

    # Another study spells out a default, on data that has moved, with the runs' folders gone.
    text = STUDY.read_text().replace("max_steps: 3", "max_steps: 3, seed: 0")
    Path("other.yaml").write_text(text)
    Path("data").rename("moved")
    shutil.rmtree(out / "runs")
    spare_plots_and_wandb(monkeypatch)
    study(*argv, "data=moved", name="other.yaml")
    assert "0 of 6 runs are to do" in capsys.readouterr().err
    assert cells(out / "results/other-reduced") == cells(out / REPORT)

    study(*argv, "data=moved", "skills=2,6,7", "dry_run=true")  # which needs the weights again
    assert "8 runs in all, and 4 still to run: 2 train, 2 evaluate." in capsys.readouterr().out


@pytest.mark.usefixtures("own_fork_server")
def test_what_needs_a_failed_run_is_marked_and_not_started(numbered_data):
    numbered_data([8], [20])
    Path("fate-of-training-0").write_text("raise")
    with pytest.raises(ShowonceError, match=r"(?s)3 of 3 runs failed.*needs train-guesser-"):
        study(*INPUTS, "scale=smoke", "workers=2")
    folder = Path("my study/results/guesses-smoke")
    assert {cell["missing"] for cell in cells(folder).values()} == {"failed"}
    assert not list(Path("my study/runs").glob("score-*")) and not list(folder.glob("plot.*"))


def test_stored_results_of_format_1_are_reported_with_no_runs_and_no_inputs(capsys):
    out = shutil.copytree(FILES / "format-1", Path("my study"))
    study("report=true")
    check_whole_report(out / REPORT)
    assert "60.0 (12/20)" in capsys.readouterr().out
    assert "2 cores of AMD EPYC" in (out / REPORT / "report.md").read_text()


@pytest.mark.parametrize("file", ["guesses-reduced/study.json", "records/score-*/record.json"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "version 2. Upgrade showonce"),
        ('"format_version": 1', '"format_version": 1, "extra": 1', "is damaged"),
        ("}", "", "is damaged"),
    ],
)
def test_results_that_are_too_new_or_damaged_are_refused(file, old, new, message):
    out = shutil.copytree(FILES / "format-1", Path("my study"))
    path = next((out / "results").glob(file))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ShowonceError, match=f"{path.name} .*{message}"):
        study("report=true")


def test_a_report_keeps_the_overrides_and_names_the_command_that_gave_them(
    numbered_data, monkeypatch, capsys
):
    spare_plots_and_wandb(monkeypatch)
    numbered_data([8], [20])
    out = shutil.copytree(FILES / "format-1", Path("my study"))
    study(*INPUTS, "dry_run=true")
    lines = capsys.readouterr().out.splitlines()[:6]
    stored = json.loads((out / REPORT / "study.json").read_text())["runs"].values()
    for old, line in zip(stored, lines, strict=True):  # a new default would give other names
        name = line.rpartition("/")[2].rstrip("'")
        (out / "results/records" / old).rename(out / "results/records" / name)

    study(*INPUTS, "seeds=1")
    assert "0 of 3 runs are to do" in capsys.readouterr().err
    study("report=true")
    assert float(cells(out / REPORT)["skill 6", "Share"]["value"]) == pytest.approx(60)
    assert "data=data seeds=1" in (out / REPORT / "report.md").read_text()
