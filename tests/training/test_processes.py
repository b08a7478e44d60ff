"""Training in two CPU processes, through the real command."""

import json
import os
from pathlib import Path

import pytest
import torch

from showonce.commands.main import dispatch
from showonce.configs.loader import read_yaml
from showonce.core.errors import ShowonceError
from showonce.experiments.termination import Terminated

WITNESS = Path(__file__).with_name("witness.py")
PRECISE = "trainer.precision=32-true"

# The witness leaves a batch's size to Lightning, as a user's model may.
pytestmark = pytest.mark.filterwarnings("ignore:Trying to infer the `batch_size`")


@pytest.fixture
def witness(numbered_data, tmp_path):
    """The arguments for 17 samples in uneven shards: epochs of four steps, in two processes."""
    data = numbered_data([1, 13, 3], val=[7])
    fixed = [f"data={data}", f"module.notes={tmp_path}", "loader.batch_size=2", PRECISE]
    return lambda out: [f"model={WITNESS}", f"out={tmp_path / out}", "trainer.max_steps=8", *fixed]


def last(out):
    return torch.load(out / "checkpoints" / "last.ckpt", weights_only=True)


def assert_same_weights(one, other):
    torch.testing.assert_close(last(one)["state_dict"], last(other)["state_dict"], rtol=0, atol=0)


def assert_validated_as_in_one_process(out, model, data):
    recipe, scores = read_yaml(out / "recipe.yaml"), out.with_name("scores")
    size = f"loader.batch_size={recipe['settings']['loader']['batch_size']}"
    dispatch(
        ["evaluate", f"model={model}", f"weights={out}", f"data={data}", f"out={scores}", size]
    )
    (summary,) = json.loads((scores / "summary.json").read_text())
    assert recipe["hardware"]["processes"] == 2
    assert recipe["metrics"] == pytest.approx(summary["metrics"], rel=1e-5, abs=1e-6)


def test_the_command_starts_its_own_processes_which_share_each_epoch(witness, tmp_path, capfd):
    dispatch(["train", *witness("run"), "trainer.devices=2", "loader.workers=2"])
    steps = [(tmp_path / f"seen{rank}").read_text().splitlines() for rank in (0, 1)]
    assert [len(each) for each in steps] == [8, 8]
    for epoch in (slice(0, 4), slice(4, 8)):
        seen = " ".join(steps[0][epoch] + steps[1][epoch]).split()
        assert sorted(map(int, seen)) == list(range(17))
    first, second = (torch.load(tmp_path / f"state{rank}") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert first["centre"] == 8
    assert_validated_as_in_one_process(tmp_path / "run", WITNESS, tmp_path / "data")
    assert len(list(tmp_path.glob("run/wandb/offline-run-*"))) == 1
    printed = capfd.readouterr()
    assert [printed.out.count(text) for text in ("step 8:", "Weights:")] == [1, 1]
    assert "Warning" not in printed.err


def test_a_process_with_no_validation_batch_on_another_node(pair, witness, tmp_path):
    pair.train(*witness("run"), "trainer.limit_val_batches=1", nodes=2)
    assert read_yaml(tmp_path / "run" / "recipe.yaml")["metrics"]["val/count"] == 2


@pytest.mark.parametrize(
    ("mishap", "saved_step"),
    [
        ("terminate-1-train-6", 6),
        ("terminate-0-val-8", 7),
        ("fail-1-train-6", 4),
        ("fail-0-val-4", 3),
    ],
)
def test_a_mishap_in_one_process_ends_both_and_loses_nothing(
    pair, witness, tmp_path, mishap, saved_step
):
    (tmp_path / mishap).touch()
    terminated = mishap.startswith("terminate")
    with pytest.raises(Terminated if terminated else (ShowonceError, OSError)):
        pair.train(*witness("cut"))
    assert pair.partner_code == (143 if terminated else 2)
    assert last(tmp_path / "cut")["global_step"] == saved_step
    with pytest.raises(ShowonceError, match="to stay 2"):
        dispatch(["train", f"resume={tmp_path / 'cut'}", "trainer.devices=1"])
    pair.train(f"resume={tmp_path / 'cut'}")
    pair.train(*witness("whole"))
    assert_same_weights(tmp_path / "cut", tmp_path / "whole")


def test_bad_input_ends_both_processes(pair, witness, tmp_path):
    (tmp_path / "data" / "train1.tar").write_bytes(b"")
    with pytest.raises(ShowonceError, match=r"train1\.tar"):
        pair.train(*witness("run"))
    assert pair.partner_code == 2
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ("", "needs a process on each machine"),
        ("SLURM_STEP_NUM_TASKS=6 SLURM_STEP_NUM_NODES=2", r"devices=3 trainer\.num_nodes=2"),
        (
            "RANK=0 LOCAL_RANK=0 WORLD_SIZE=4 LOCAL_WORLD_SIZE=4 "
            "MASTER_ADDR=127.0.0.1 MASTER_PORT=0",
            r"devices=4 trainer\.num_nodes=1",
        ),
    ],
)
def test_a_launch_that_differs_from_the_settings_is_refused(
    witness, monkeypatch, variables, message
):
    monkeypatch.setattr(os, "environ", os.environ | dict(v.split("=") for v in variables.split()))
    with pytest.raises(ShowonceError, match=message):
        dispatch(["train", *witness("run"), "trainer.devices=2", "trainer.num_nodes=2"])


@pytest.mark.parametrize("model", ["segmenter", "matcher", "servoer", "actions", "meta"])
def test_each_model_validates_as_one_process_and_resumes_exactly(
    pair, small_data, killed_copies, tmp_path, model
):
    out, data = tmp_path / "run", small_data(model)
    options = ["preset=smoke", "trainer.max_epochs=2", "trainer.limit_val_batches=null", PRECISE]
    options += ["module.examples_per_scene=1"] if model == "segmenter" else []
    with killed_copies(out, lambda path: path.name == "last.ckpt") as copies:
        pair.train(f"model={model}", f"data={data}", f"out={out}", "loader.batch_size=2", *options)
    assert_validated_as_in_one_process(out, model, data)
    cut = copies[2]  # before, after and again before a validation
    assert 2 * last(cut)["global_step"] == last(out)["global_step"]
    pair.train(f"resume={cut}")
    assert_same_weights(cut, out)
