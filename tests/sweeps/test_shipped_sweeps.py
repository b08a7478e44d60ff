"""The shipped sweeps and workspaces, against what real runs of each model log."""

import csv
import json
from functools import reduce
from pathlib import Path

import pytest
import wandb

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS, read_yaml
from showonce.experiments.models import MODELS
from showonce.experiments.sweeps.metrics import validation_names
from showonce.experiments.sweeps.sweep_file import read_sweep_file

STORED = Path(__file__).parents[1] / "formats" / "files"
BRIEF = ["preset=smoke", "trainer.max_steps=1", "trainer.limit_val_batches=2", "trainer.threads=1"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A working folder with the data sets that the shipped files name."""
    home = tmp_path_factory.mktemp("home")
    (home / "data").mkdir()
    for stored in ("0.1.0/pairs", "0.2.0/videos", "0.3.0/episodes"):
        (home / "data" / Path(stored).name).symlink_to(STORED / stored)
    return home


def shown_keys(view, capsys):
    """By section."""
    capsys.readouterr()
    dispatch(["workspace", f"model={view}", "save=false"])
    lines = (line.strip().split(": ") for line in capsys.readouterr().out.splitlines()[1:])
    return {section: keys.split(", ") for section, keys in lines}


def has(run, key):
    return any(name == key or name.startswith(f"{key}.") for name in run.summary)


@pytest.mark.parametrize("model", MODELS)
def test_an_agents_run_logs_the_metric_and_all_that_the_workspace_shows(
    model, home, logged, monkeypatch, capsys
):
    sweep = read_sweep_file(CONFIGS / "sweeps" / f"{model}.yaml")
    point = {key: parameter.examples()[0] for key, parameter in sweep.parameters.items()}
    monkeypatch.chdir(home)
    with monkeypatch.context() as agent:
        agent.setenv("WANDB_SWEEP_ID", "s1"), agent.setenv("WANDB_RUN_ID", model)
        wandb.teardown()  # so that W&B reads its variables again
        try:
            dispatch(["train", *sweep.argv(point), *BRIEF, "loader.batch_size=3"])
        finally:
            wandb.teardown()
    run = logged(home / "runs" / "sweeps" / "s1" / model)
    assert (run.runs[0].run_id, run.exit_codes) == (model, [0])
    assert any(sweep.metric.name in row for row in run.history)
    validated = {key.removesuffix("_plain") for key in run.summary if key.startswith("val")}
    assert validated == set(validation_names(model))
    for key in sweep.varied:
        assert reduce(dict.get, key.split("."), run.config) == point[key]
    shown = shown_keys(model, capsys)
    assert shown.pop("Closed loop") == shown_keys("trials", capsys)["Trials"]
    for key in (key for keys in shown.values() for key in keys):
        assert has(run, key) or key in sweep.varied, key


@pytest.mark.usefixtures("own_fork_server")
@pytest.mark.parametrize(
    ("name", "argv"),
    [
        ("servoer_trials", ["closed_loop.trials=1", "closed_loop.task=grasp", *BRIEF]),
        ("dome", ["trials=1", "task=grasp"]),
    ],
)
def test_a_sweep_ranks_by_success_in_the_simulator(name, argv, home, logged, monkeypatch, capsys):
    monkeypatch.chdir(home)
    (home / "short.yaml").write_text("{timeout_s: 0.3, video: false, distractors: false}")
    short = "config=short.yaml" if name == "dome" else "closed_loop.config=short.yaml"
    dispatch(["sweep", f"configs/sweeps/{name}.yaml", "run_cap=1", short, *argv])
    folder = home / "runs" / "sweeps" / name / "001"
    with (folder.parent / "results.csv").open(newline="") as file:
        [row] = csv.DictReader(file)
    run = logged(folder)
    assert (len(run.runs), run.exit_codes) == (1, [0])
    for key in ("success_rate", "dome/grasp/median_error_mm"):
        assert run.summary[key] == float(row[key])
    assert all(has(run, key) for key in shown_keys("trials", capsys)["Trials"])
    assert {used.partition("-")[0] for used in run.used} >= {"segmenter", "matcher", "servoer"}
    if name == "servoer_trials":
        [summary] = folder.glob("closed_loop/*/summary.json")
        tried = json.loads(summary.read_text())[0]["weights_sha256"]["servoer"]
        assert tried == read_yaml(folder / "recipe.yaml")["weights_sha256"]
        assert run.summary["val/loss"] == float(row["val/loss"])
