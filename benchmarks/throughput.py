"""Training's throughput through train.py, against the same model on batches already in memory.

    python benchmarks/throughput.py [models=servoer,meta] [pairs=DIR videos=DIR episodes=DIR]
    python benchmarks/throughput.py measure=scaling models=servoer

The peer is a bare loop of forward, backward, clipping and AdamW, with no Lightning and no logging.
It takes the very batches that the run reads, on the same threads and in the same precision. The
two take turns in one process, so that a busy moment falls on both. Start-up and validation are
not counted.

`measure=scaling` times whole commands instead: an epoch of a data set, and of ten copies of it.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch
from bench_timing import command_time
from torch.optim.optimizer import register_optimizer_step_post_hook

from showonce import train
from showonce.commands.main import run
from showonce.configs.loader import check_choice, load_settings
from showonce.core.shards import read_manifest
from showonce.datamodules.data_sets import DataSets
from showonce.datamodules.shards import Batch, ShardDataModule
from showonce.experiments.hardware import chosen_device, chosen_precision
from showonce.experiments.models import MODELS, find_model
from showonce.experiments.train_settings import read_train_settings

# Whole rounds of the loader. The first turn also gives the matcher scenes enough to replay.
TURN_STEPS = {"segmenter": 12, "matcher": 6, "servoer": 24, "actions": 40, "meta": 4}
_HALF = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}


@dataclass
class Settings:
    measure: str = "ratio"  # or scaling
    models: list[str] = field(default_factory=lambda: list(MODELS))
    pairs: Path = Path("data/pairs")
    videos: Path = Path("data/videos")
    episodes: Path = Path("data/episodes")
    turns: int = 4  # of each of the two
    train: list[str] = field(default_factory=list)  # for train.py, as in train=loader.workers=1


@dataclass(frozen=True)
class Throughput:
    """Seconds a step."""

    train_s: float
    memory_s: float

    @property
    def ratio(self) -> float:
        return self.memory_s / self.train_s


def _bare_steps(module, batches, options) -> Iterator[None]:
    device, half = chosen_device(options), _HALF.get(chosen_precision(options))
    module.to(device).log = module.log_dict = lambda *_, **__: None
    learned = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learned, 1e-4, foreach=True)
    for batch in batches:
        with torch.autocast(device, half, enabled=half is not None):
            loss = module.training_step({name: value.to(device) for name, value in batch.items()})
        optimiser.zero_grad()
        (loss["loss"] if isinstance(loss, dict) else loss).backward()
        if options.gradient_clip_val:
            torch.nn.utils.clip_grad_norm_(learned, options.gradient_clip_val)
        optimiser.step()
        yield


def _batches(data: ShardDataModule, steps: range) -> list[Batch]:
    """Those that the run reads at these steps."""
    batches = []
    loader = replace(data.train_dataloader(), steps_done=lambda: steps.start + len(batches))
    while len(batches) < len(steps):
        batches += list(islice(loader, len(steps) - len(batches)))
    return batches


def _filling_steps(data: ShardDataModule, held_examples: int) -> int:
    """At an epoch's start the loader works ahead to fill its buffer, and at its end it rests."""
    cut = data.train_dataloader().cut
    steps = enumerate(cut.steps(held_examples))
    return next((number for number, step in steps if step.batch == cut.per_sample - 1), 0)


@dataclass
class _Turns:
    """Follows the run's optimiser. After each turn of the run, the peer takes the same steps."""

    peer: Iterator[None]
    first_step: int
    turn_steps: int
    clock: Callable[[], float]
    run_s: list[float] = field(default_factory=list)
    peer_s: list[float] = field(default_factory=list)
    _since_s: float = 0.0
    _in_peer: bool = False

    def after_step(self, *_) -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        now_s = self.clock()
        (self.peer_s if self._in_peer else self.run_s).append(now_s - self._since_s)
        self._since_s, steps = now_s, len(self.run_s) - self.first_step
        if not self._in_peer and steps > 0 and steps % self.turn_steps == 0:
            self._in_peer = True
            for _ in range(self.turn_steps):
                next(self.peer)
            self._in_peer = False


def throughput(
    name: str,
    folder: Path,
    turns: int = 2,
    more: Sequence[str] = (),
    clock: Callable[[], float] = time.perf_counter,
) -> Throughput:
    """At the model's default preset, unless `more` arguments say otherwise."""
    with TemporaryDirectory() as out:
        argv = [f"model={name}", f"data={folder}", f"out={out}", *more]
        model, settings = read_train_settings(argv)
        sets, loader = DataSets.open(settings.data), settings.loader
        own = model.settings_for_data(settings.module, sets, "train")
        data = model.data(own, sets, replace(loader, workers=0), settings.seed)
        module = model.module(own, None)
        if hasattr(module, "start_from_data"):
            module.start_from_data(data.unaugmented("train"))
        # Workers get ahead during the peer's turn, so what they had in hand is not counted.
        ahead = 2 * loader.workers * model.file.examples_per_sample(own)
        turn_steps, first = TURN_STEPS[name] + ahead, _filling_steps(data, loader.shuffle_buffer)
        steps = range(first, first + (1 + turns) * turn_steps)  # the first turn warms both up
        peer = _bare_steps(module, _batches(data, steps), settings.trainer)
        argv += [f"trainer.{key}={steps.stop}" for key in ("max_steps", "val_check_interval")]
        timed = _Turns(peer, first, turn_steps, clock)
        with register_optimizer_step_post_hook(timed.after_step):
            train.main([*argv, "trainer.limit_val_batches=1"])
    counted = [step for step in range(turn_steps, len(steps)) if step % turn_steps >= ahead]
    both = (timed.run_s[first:], timed.peer_s)
    return Throughput(*(fmean(times_s[step] for step in counted) for times_s in both))


def _copies(data: Path, count: int, folder: Path) -> Path:
    """A data set that links to each training shard so many times, and to one for validation."""
    manifest, shards = read_manifest(data), []
    folder.mkdir()
    for number, shard in enumerate(manifest.split("train") * count + manifest.split("val")[:1]):
        shards.append(replace(shard, name=f"{number:06}.tar"))
        (folder / shards[-1].name).symlink_to((data / shard.name).resolve())
    replace(manifest, shards=shards).save(folder)
    return folder


def print_scaling(model: str, data: Path, more: Sequence[str]) -> None:
    for count in (1, 10):
        with TemporaryDirectory() as folder:
            copies = _copies(data, count, Path(folder, "data"))
            argv = [f"model={model}", f"data={copies}", f"out={folder}/run", *more]
            argv += ["trainer.max_epochs=1", "trainer.check_val_every_n_epoch=1"]
            timing = command_time([sys.executable, "-m", "showonce", "train", *argv])
            samples = DataSets.open([str(copies)]).samples("train")
        print(f"{model}: {samples} samples, {timing.seconds:.1f} s, {timing.peak_mb:.0f} MB")


def main(argv: Sequence[str]) -> None:
    settings, rows, threads = load_settings(Settings, argv), [], torch.get_num_threads()
    check_choice("measure", settings.measure, ("ratio", "scaling"))
    os.environ["WANDB_MODE"] = "offline"
    for model in settings.models:
        check_choice("models", model, MODELS)
        data = getattr(settings, find_model(model).file.KIND)
        if settings.measure == "scaling":
            print_scaling(model, data, settings.train)
        else:
            torch.set_num_threads(threads)  # which the last model's preset may have changed
            found = throughput(model, data, settings.turns, settings.train)
            times = f"{1e3 * found.train_s:.0f} | {1e3 * found.memory_s:.0f}"
            rows.append(f"| {model} | {times} | {found.ratio:.0%} |")
    if rows:
        print("\n| Model | train.py, ms a step | In memory | Throughput |\n" + "| --- " * 4 + "|")
        print(*rows, sep="\n")


if __name__ == "__main__":
    sys.exit(run(main))
