"""`showonce sweep` with real processes, on a model that trains in a moment."""

import csv
import shutil
from pathlib import Path

import pytest
import yaml

from showonce.commands.main import dispatch
from showonce.configs.loader import read_yaml
from showonce.core.errors import ShowonceError
from showonce.experiments.termination import Terminated

pytestmark = pytest.mark.usefixtures("own_fork_server")

LINE = Path(__file__).parent / "files" / "line.py"
RATE = "module.optimiser.learning_rate"
FIXED = [f"model={LINE}", "data=data", "loader.batch_size=4", "trainer.max_steps=6"]


@pytest.fixture
def sweep(numbered_data, tmp_path, monkeypatch):
    """Runs a sweep with these parameters, and returns its table by run."""
    numbered_data([8])
    monkeypatch.chdir(tmp_path)

    def run(parameters, *argv, out="my sweep", **content):
        base = {"program": "train.py", "method": "grid", "metric": {"name": "val/loss"}}
        text = yaml.safe_dump(base | content | {"parameters": parameters}, sort_keys=False)
        Path("s.yaml").write_text(text)
        dispatch(["sweep", "s.yaml", f"out={out}", *FIXED, "trainer.threads=1", *argv])
        with Path(out, "results.csv").open(newline="") as file:
            return {row["run"]: row for row in csv.DictReader(file)}

    return run


def test_runs_are_ranked_grouped_and_logged_and_crashes_are_marked(sweep, logged, capsys):
    Path("raise").touch(), Path("kill").touch()
    parameters = {
        "module": {"parameters": {"fate": {"values": ["raise", "kill", "=1+1"]}}},
        RATE: {"value": 0.1},
    }
    table = sweep(parameters, project="arm")
    assert [(name, row["rank"], row["state"]) for name, row in table.items()] == [
        ("003", "1", "finished"),
        ("001", "", "failed"),
        ("002", "", "failed"),
    ]
    assert table["001"]["error"] == "MemoryError: the batch is too large"
    assert table["002"]["error"].startswith("killed by signal 9")
    assert table["003"]["module.fate"] == "'=1+1"
    printed = capsys.readouterr().out.splitlines()
    assert printed[1].split()[:3] == ["1", "003", "finished"]
    assert "wandb sync 'my sweep'/*/wandb/offline-run-*" in printed[-1]

    runs = [logged(f"my sweep/00{number}") for number in (1, 2, 3)]
    assert [run.exit_codes[-1] for run in runs] == [1, 1, 0]
    starts = [start for run in runs for start in run.runs]
    assert len({start.run_id for start in starts}) == 3
    assert len({start.run_group for start in starts if start.run_group}) == 1
    assert {start.project for start in starts} == {"arm"}
    assert runs[2].summary["val/loss"] == float(table["003"]["val/loss"])

    assert sweep(parameters) == table  # a failure is not tried again unasked
    mended = sweep(parameters, "retry_failed=true")
    assert {(row["rank"], row["val/loss"]) for row in mended.values()} == {
        ("1", table["003"]["val/loss"])
    }


def test_a_cut_sweep_continues_to_the_result_of_a_parallel_one(sweep, logged):
    parameters = {RATE: {"distribution": "log_uniform_values", "min": 0.01, "max": 0.5}}
    argv, random = ["module.fate=preempt"], {"method": "random", "run_cap": 2}
    whole = sweep(parameters, *argv, "parallel=2", out="whole", **random)
    losses = [float(row["val/loss"]) for row in whole.values()]
    assert losses[0] < losses[1]

    sweep(parameters, *argv, "run_cap=1", **random)
    Path("preempt").touch()
    with pytest.raises(Terminated):
        sweep(parameters, *argv, **random)
    assert sweep(parameters, *argv, **random) == whole
    kept, cut = logged("my sweep/001"), logged("my sweep/002")
    assert len(kept.runs) == 1
    assert cut.exit_codes[-1] == 0 and len({start.run_id for start in cut.runs}) == 1
    assert "resume=" in read_yaml(Path("my sweep/002/recipe.yaml"))["commands"][-1]

    with pytest.raises(ShowonceError, match="holds a sweep with another parameter seed"):
        sweep(parameters, *argv, "seed=1", **random)
    shutil.rmtree("my sweep/001")
    assert sweep(parameters, *argv, **random) == whole


def test_bayes_goes_past_its_random_starts_and_a_target_ends_a_sweep(sweep, monkeypatch):
    monkeypatch.setattr("showonce.experiments.sweeps.sweep.RANDOM_STARTS", 1)
    parameters = {RATE: {"min": 0.01, "max": 0.5}}
    table = sweep(parameters, method="bayes", run_cap=2)
    assert len({row[RATE] for row in table.values()}) == 2
    metric = {"name": "val/loss", "target": 100}
    assert sweep(parameters, method="bayes", run_cap=9, metric=metric) == table


def test_a_metric_that_an_own_model_does_not_log_ends_the_sweep_after_one_run(sweep):
    with pytest.raises(ShowonceError, match="log no val/los, only val/loss"):
        sweep({"seed": {"values": [1, 2]}}, metric={"name": "val/los"})
    assert not Path("my sweep/002").exists()
