"""The training loop, on a network small enough to compare runs bit for bit."""

import csv
import os
import resource
import signal
import sys
from dataclasses import dataclass, field
from subprocess import PIPE, Popen
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml
from lightning import LightningModule

from showonce.configs.loader import load_settings
from showonce.core.errors import ShowonceError
from showonce.core.provenance import code_version, file_sha256
from showonce.experiments.models import Model
from showonce.experiments.train_settings import TrainSettings
from showonce.experiments.training import train
from showonce.networks.weights import load_weights


@dataclass
class NetworkSettings:
    width: int = 3


@dataclass
class Settings:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    rate: float = 0.01


class Network(torch.nn.Linear):
    def learned_state(self):
        return self.state_dict()

    def load_learned_state(self, state):
        self.load_state_dict(state)


class Module(LightningModule):
    monitor, monitor_mode = "val/error", "min"

    def __init__(self, settings, before_step):
        super().__init__()
        self.network = Network(1, settings.network.width)
        self.rate, self.before_step, self.pictures = settings.rate, before_step, []

    def training_step(self, batch):
        self.before_step(self)
        loss = (self.network(batch["x"]) - batch["x"].sin() + torch.rand(())).square().mean()
        self.log("train/loss", loss)
        return loss

    def validation_step(self, batch):
        self.log("val/error", abs(self.global_step - 8.0), batch_size=len(batch["x"]))
        self.pictures.append(np.zeros((8, 8, 3), np.uint8))

    def configure_optimizers(self):
        optimiser = torch.optim.Adam(self.parameters(), self.rate)
        steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]


def make_examples(sample, rng, training):
    return [{"x": np.float32([int(sample["txt"]) + rng.random()])} for _ in range(2)]


@pytest.fixture
def run(numbered_data, tmp_path):
    """Trains for 14 steps, in epochs of 4. Validation is best at step 8."""
    data = numbered_data([5, 3])

    def run(name, *argv, before_step=lambda module: None):
        file = SimpleNamespace(
            KIND="numbers",
            Settings=Settings,
            Module=lambda settings: Module(settings, before_step),
            examples_per_sample=lambda settings: 2,
            make_examples=lambda settings: make_examples,
        )
        model, out = Model("line", file), tmp_path / name
        fixed = ["loader.batch_size=4", "trainer.max_steps=14", "trainer.log_every_n_steps=1"]
        argv = ["model=line", f"data={data}", f"out={out}", *fixed, *argv]
        train(model, load_settings(model.schema(TrainSettings), argv), argv)
        return out

    return run


def checkpoint(out, name="last"):
    return torch.load(out / "checkpoints" / f"{name}.ckpt", weights_only=True)


def curve(out, name):
    rows = csv.DictReader((out / "metrics.csv").read_text().splitlines())
    return [(int(row["step"]), float(row[name])) for row in rows if row[name]]


def at_step(step, action):
    return lambda module: action(module) if module.global_step + 1 == step else None


def crash(module):
    raise MemoryError


def test_a_run_keeps_the_best_and_the_last(run, tmp_path):
    out = run("run", f"--data=['{tmp_path / 'data'}']", "slurm.account=our-grant")
    assert curve(out, "val/error") == [(4, 4), (8, 0), (12, 4), (14, 6)]
    assert [step for step, _ in curve(out, "train/loss")] == list(range(1, 15))
    assert (checkpoint(out, "best")["global_step"], checkpoint(out)["global_step"]) == (8, 14)
    settings, state = load_weights(out, "line")
    assert settings == {"width": 3}
    assert state["weight"].equal(checkpoint(out, "best")["state_dict"]["network.weight"])
    assert (out / "pictures" / "00.png").is_file()
    text = (out / "recipe.yaml").read_text()
    recipe = yaml.safe_load(text)
    assert (recipe["step"], recipe["metrics"]) == (8, {"val/error": 0})
    assert recipe["weights_sha256"] == file_sha256(out / "line.safetensors")
    assert recipe["code_version"] == code_version()
    assert recipe["commands"][0].startswith("showonce train model=line data=data out=run ")
    assert str(tmp_path) not in text and "our-grant" not in text


def wandb_ids(out):
    return {path.stem for path in out.glob("wandb/offline-run-*/*.wandb")}


def assert_same_run(cut, whole):
    for name in ("train/loss", "val/error"):
        assert curve(cut, name) == curve(whole, name)
    assert checkpoint(cut)["state_dict"]["network.weight"].equal(
        checkpoint(whole)["state_dict"]["network.weight"]
    )
    assert checkpoint(cut, "best")["global_step"] == checkpoint(whole, "best")["global_step"]
    recipes = [yaml.safe_load((out / "recipe.yaml").read_text()) for out in (cut, whole)]
    assert recipes[0]["weights_sha256"] == file_sha256(cut / "line.safetensors")
    for key in ("weights_sha256", "step", "metrics"):
        assert recipes[0][key] == recipes[1][key]


def test_a_run_killed_between_any_two_files_resumes_to_the_same_result(
    run, killed_copies, tmp_path
):
    short = ("trainer.max_steps=9", "trainer.val_check_interval=7")  # one best, then a worse one
    with killed_copies(tmp_path / "whole") as copies:
        whole = run("whole", *short)
    assert len(copies) > 12
    for cut in copies:
        had_begun, resumable = (cut / "run.json").exists(), (cut / "settings.yaml").exists()
        if (cut / "metrics.csv").exists():
            with (cut / "metrics.csv").open("a") as file:
                file.write("1")  # the start of a row
        run(cut.name, *short, *([f"resume={cut}"] if resumable else []))
        assert_same_run(cut, whole)
        assert (wandb_ids(cut) == wandb_ids(whole)) == had_begun


@pytest.mark.parametrize(("step", "interval_s", "resumed_from"), [(7, 0, 6), (11, 99, 8)])
def test_a_crashed_run_resumes_from_its_last_checkpoint(run, step, interval_s, resumed_from):
    whole, seen = run("whole"), []
    with pytest.raises(MemoryError):
        run("cut", f"trainer.checkpoint_every_s={interval_s}", before_step=at_step(step, crash))
    cut = run(
        "cut", f"resume={whole.with_name('cut')}", before_step=lambda m: seen.append(m.global_step)
    )
    assert seen == list(range(resumed_from, 14))
    assert_same_run(cut, whole)


def test_sigterm_in_every_step_loses_at_most_one_that_awaits_validation(run, tmp_path, capsys):
    whole, cut, saved = run("whole", "trainer.val_check_interval=6"), tmp_path / "cut", []
    for step in (1, 2, 4, 6, 7, 8, 12, 14):  # epochs end at 4, 8 and 12
        terminate = at_step(step, lambda module: os.kill(os.getpid(), signal.SIGTERM))
        resume = [f"resume={cut}"] if saved else []
        with pytest.raises(SystemExit) as stop:
            run("cut", "trainer.val_check_interval=6", *resume, before_step=terminate)
        assert stop.value.code == 143
        assert f"Continue with resume={cut}" in capsys.readouterr().err
        saved.append(checkpoint(cut)["global_step"])
    assert saved == [1, 2, 4, 5, 7, 8, 11, 13]
    assert_same_run(run("cut", "trainer.val_check_interval=6", f"resume={cut}"), whole)
    assert len(wandb_ids(cut)) == 1


def test_ctrl_c_saves_its_step_unless_it_is_pressed_twice(run, tmp_path, capsys, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    cut = tmp_path / "cut"

    def press(times):
        return lambda module: [signal.raise_signal(signal.SIGINT) for _ in range(times)]

    for argv, step, times in (([], 2, 1), ([f"resume={cut}"], 3, 2)):
        with pytest.raises(KeyboardInterrupt):
            run("cut", *argv, before_step=at_step(step, press(times)))
        assert f"Continue with resume={cut}" in capsys.readouterr().err
        assert checkpoint(cut)["global_step"] == 2
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_full_disk_spares_the_last_checkpoint(run, tmp_path):
    whole, cut = run("whole", "module.network.width=50000"), tmp_path / "cut"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    half = (whole / "checkpoints" / "last.ckpt").stat().st_size // 2
    fill = at_step(6, lambda module: resource.setrlimit(resource.RLIMIT_FSIZE, (half, limits[1])))
    try:
        with pytest.raises(ShowonceError, match=r"last\.ckpt: .* Make room\. Continue with resume"):
            run("cut", "module.network.width=50000", before_step=fill)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoint(cut)["global_step"] == 4
    assert not list(cut.rglob("*.partial"))
    assert_same_run(run("cut", "module.network.width=50000", f"resume={cut}"), whole)


@pytest.mark.parametrize("steps", [6, 8])
def test_a_finished_run_extends_on_the_shards_it_began_with(run, numbered_data, steps):
    out = run("run", f"trainer.max_steps={steps}")
    before = file_sha256(out / "checkpoints" / "last.ckpt")
    run("run", f"trainer.max_steps={steps}", f"resume={out}", before_step=crash)
    assert file_sha256(out / "checkpoints" / "last.ckpt") == before
    numbered_data([5, 3, 9])
    run("run", f"resume={out}")
    assert [step for step, _ in curve(out, "train/loss")] == list(range(1, 15))
    assert [step for step, _ in curve(out, "val/error")] == sorted({4, steps, 8, 12, 14})


def test_fine_tuning_starts_from_the_weights(run):
    first = run("first")
    second = run("second", f"weights={first}", "module.rate=0", "seed=1")
    assert load_weights(second, "line")[1]["weight"].equal(load_weights(first, "line")[1]["weight"])
    recipe = yaml.safe_load((second / "recipe.yaml").read_text())
    assert recipe["initial_weights_sha256"] == file_sha256(first / "line.safetensors")
    with pytest.raises(ShowonceError, match="do not fit the network"):
        run("third", f"weights={first}", "module.network.width=4")
    assert not first.with_name("third").exists()


def test_a_run_is_never_overwritten(run):
    out = run("run", "trainer.max_epochs=1")
    with pytest.raises(ShowonceError, match=r"not an empty folder.*resume="):
        run("run")
    assert checkpoint(out)["global_step"] == 4


def test_divergence_stops_the_run_and_spares_its_files(run, tmp_path):
    spoil = at_step(10, lambda module: module.network.bias.data.fill_(np.nan))
    with pytest.raises(ShowonceError, match="diverged by step 11"):
        run("run", before_step=spoil)
    assert checkpoint(tmp_path / "run")["global_step"] == 8


def test_a_damaged_checkpoint_is_named_and_its_advice_works(run):
    out = run("run")
    last = out / "checkpoints" / "last.ckpt"
    last.write_bytes(last.read_bytes()[:500])
    with pytest.raises(ShowonceError, match=r"last\.ckpt is damaged\. Copy best\.ckpt"):
        run("run", f"resume={out}")
    last.write_bytes(last.with_name("best.ckpt").read_bytes())
    assert checkpoint(run("run", f"resume={out}"))["global_step"] == 14


def test_a_run_that_another_process_holds_is_not_resumed(run):
    out = run("run", "trainer.max_steps=4")
    code = (
        "import pathlib, sys; from showonce.experiments.run_folder import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); sys.stdin.read()"
    )
    with Popen([sys.executable, "-c", code, out], stdin=PIPE, stdout=PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(ShowonceError, match="Another process is writing"):
            run("run", f"resume={out}")
    assert checkpoint(run("run", f"resume={out}"))["global_step"] == 14
