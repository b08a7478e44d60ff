"""generate, evaluate and train with launcher=slurm, on a real Slurm."""

import csv
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from showonce import evaluate, train
from showonce.commands import generate

SMALL = ["renderer=mujoco", "count=5", "width_px=48", "height_px=32", "live_views=1"]
STEPS = 100
# Until it has been requeued, the run is too slow to end, however long the test takes to act.
SLOW_AT_FIRST = """

class Module(Module):
    def on_train_batch_start(self, *_):
        import os, time

        if "SLURM_RESTART_COUNT" not in os.environ:
            time.sleep(1)
        elif not hasattr(self, "told"):
            self.told = print(f"{os.environ['SLURMD_NODENAME']} goes on from {self.global_step}")
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    generate.main([*SMALL, f"out={(out := tmp_path_factory.mktemp('data'))}"])
    return out


def test_slurm_continues_a_data_set_with_the_same_bytes(slurm, data, tmp_path):
    out = shutil.copytree(data, tmp_path / "data")
    (out / "train-000000.tar").unlink()
    generate.main([*SMALL, f"out={out}", "launcher=slurm", "slurm.partition=urgent"])
    assert list(out.glob("slurm/*_log.out"))
    for path in data.iterdir():
        assert (out / path.name).read_bytes() == path.read_bytes()


def test_slurm_continues_an_evaluation_with_the_same_results(slurm, tmp_path):
    settings = ["trials=2", "timeout_s=0.3", "video=false", "resume=true", f"out={tmp_path}"]
    settings += ["sim.wrist_width_px=320", "distractors=false"]
    evaluate.main([*settings, "workers=1"])
    log = tmp_path / "trials.jsonl"
    first, second = log.read_text().splitlines(keepends=True)
    log.write_text(second)
    evaluate.main([*settings, "launcher=slurm"])
    assert list(tmp_path.glob("slurm/*_log.out"))
    assert log.read_text() == first + second


def test_training_on_two_nodes_goes_on_after_a_requeue(slurm, data, tmp_path):
    example = Path(train.__file__).with_name("examples") / "object_masks.py"
    (model := tmp_path / "slow.py").write_text(example.read_text() + SLOW_AT_FIRST)
    out = tmp_path / "run"
    settings = [f"model={model}", f"data={data}", f"out={out}", "preset=smoke", "launcher=slurm"]
    settings += [f"module.network.{key}=2" for key in ("width", "width_px", "height_px")]
    settings += ["trainer.num_nodes=2", f"trainer.max_steps={STEPS}", "loader.batch_size=2"]
    settings += ["trainer.log_every_n_steps=1", "trainer.val_check_interval=1000", "slurm.cpus=1"]

    def steps():
        rows = (out / "metrics.csv").read_text() if (out / "metrics.csv").exists() else ""
        return [row["step"] for row in csv.DictReader(rows.splitlines()) if row["train/loss"]]

    with ThreadPoolExecutor(1) as pool:
        try:
            ended = pool.submit(train.main, settings)
            slurm.until(lambda: ended.done() or steps())
            slurm.ask("scontrol", "requeue", *slurm.jobs())
            slurm.until(ended.done)
        finally:
            slurm.clear()
    ended.result()
    logs = "".join(path.read_text() for path in out.glob("slurm/*_log.out"))
    nodes = dict(re.findall(r"([\d.]+) goes on from (\d+)", logs))
    assert len(nodes) == 2
    (saved_step,) = set(nodes.values())
    assert 0 < int(saved_step) < STEPS  # nothing but SIGTERM had it save by then
    assert steps() == [str(step) for step in range(1, STEPS + 1)]
    assert (out / "slow.safetensors").is_file()
