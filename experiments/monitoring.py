"""What a training run shows while it runs: a progress bar, a CSV file and pictures."""

import csv
import io
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import wandb
from lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from ..core.files import write_atomically
from ..core.images import write_image
from .checkpoints import validation_metrics
from .models import TrainableModule

STEP = "step"


def _log(run: wandb.Run, row: dict[str, Any]) -> None:
    # A scheduler's SIGTERM ends W&B's own process too, and the checkpoint must still be saved.
    with suppress(ConnectionError):
        run.log(row)


class MetricsFile:
    """A CSV file that a resumed run continues, where Lightning's CSVLogger would delete it."""

    def __init__(self, path: Path, steps_done: int) -> None:
        self._path = path
        self._columns = [STEP]
        self._rewrite([row for row in self._rows() if int(row[STEP]) <= steps_done])

    def append(self, row: dict[str, float]) -> None:
        if not set(row) <= set(self._columns):
            self._rewrite([*self._rows(), row])
        else:
            with self._path.open("a", newline="") as file:
                csv.DictWriter(file, self._columns).writerow(row)

    def _rows(self) -> list[dict[str, Any]]:
        text = self._path.read_text() if self._path.exists() else ""
        return list(csv.DictReader(text.split("\n")[:-1]))  # a row with no end was cut short

    def _rewrite(self, rows: list[dict[str, Any]]) -> None:
        self._columns = list(dict.fromkeys(key for row in [self._columns, *rows] for key in row))
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self._path, text.getvalue().encode())


class Curves(Callback):
    """Records what the module logs, or returns under `train/…`, by the number of steps done.

    A Lightning logger would count steps in its own way, which slips by one on some resumes.
    """

    def __init__(self, file: MetricsFile, run: wandb.Run, every_n_steps: int) -> None:
        self._file, self._run, self._every_n_steps = file, run, every_n_steps
        run.define_metric("*", step_metric=STEP)

    def on_train_batch_end(self, trainer: Trainer, _module: Any, outputs: Any, *_: Any) -> None:
        if (
            trainer.global_step % self._every_n_steps == 0
            or trainer.global_step == trainer.max_steps
        ):
            logged, validation = trainer.callback_metrics, validation_metrics(trainer)
            metrics = {name: float(logged[name]) for name in logged if name not in validation}
            metrics |= {name: float(outputs[name]) for name in outputs or () if "train/" in name}
            rate = trainer.optimizers[0].param_groups[0]["lr"]
            self._record(trainer, {**metrics, "learning_rate": rate})

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._record(trainer, validation_metrics(trainer))

    def _record(self, trainer: Trainer, metrics: dict[str, float]) -> None:
        row = {STEP: trainer.global_step, "epoch": trainer.current_epoch, **metrics}
        self._file.append(row)
        _log(self._run, row)


class Pictures(Callback):
    """Sends each validation's pictures to W&B, and keeps the latest ones in a folder."""

    def __init__(self, folder: Path, run: wandb.Run) -> None:
        self._folder, self._run = folder, run

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pictures = cast(TrainableModule, pl_module).pictures
        self._folder.mkdir(exist_ok=True)
        for number, picture in enumerate(pictures):
            write_image(self._folder / f"{number:02}.png", picture)
        images = [wandb.Image(picture, file_type="jpg") for picture in pictures]
        _log(self._run, {"predictions": images, STEP: trainer.global_step})
        pictures.clear()


class Progress(Callback):
    """One bar for the whole run, with the time remaining, and a line per validation."""

    def __init__(self, steps_done: int, total_steps: int) -> None:
        self._bar = tqdm(
            initial=steps_done,
            total=total_steps,
            unit="step",
            smoothing=0,  # the mean rate, so that the estimate includes validation
            mininterval=0.5 if sys.stderr.isatty() else 30,
            maxinterval=60,
        )

    def on_train_batch_end(  # type: ignore[override]
        self, trainer: Trainer, pl_module: LightningModule, outputs: Mapping[str, Any], *_: Any
    ) -> None:
        if self._bar.update():  # reading the loss waits for the GPU, so only when it is drawn
            self._bar.set_postfix(loss=float(outputs["loss"]), refresh=sys.stderr.isatty())

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        tqdm.write(f"step {trainer.global_step}: {format_metrics(validation_metrics(trainer))}")
        sys.stdout.flush()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar.close()

    def on_exception(self, *_: Any) -> None:
        self._bar.close()


def format_metrics(metrics: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in metrics.items())
