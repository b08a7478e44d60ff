"""What a training run keeps: the last and best checkpoints, and the best weights."""

import io
import math
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO

from ..core.errors import ShowonceError
from ..core.files import write_atomically
from .models import TrainableModule

FORMAT_VERSION = 1
LAST, BEST = "last.ckpt", "best.ckpt"


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own save goes through the system's temporary folder, so it can be cut short."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_atomically(Path(path), buffer.getvalue())


def read_progress(path: Path) -> tuple[int, str]:
    """The steps done and the W&B run's id, from a checkpoint."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        state = checkpoint["callbacks"][Checkpoints.__qualname__]
    except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError) as error:
        raise ShowonceError(f"{path} is damaged. Copy {BEST} over it, and resume.") from error
    if (version := state["format_version"]) != FORMAT_VERSION:
        raise ShowonceError(f"{path} has format version {version}. Upgrade showonce to read it.")
    return checkpoint["global_step"], state["wandb_id"]


def validation_metrics(trainer: Trainer) -> dict[str, float]:
    """The latest of the metrics whose names begin with `val`."""
    logged = trainer.callback_metrics
    return {name: float(logged[name]) for name in sorted(logged) if name.startswith("val")}


class Checkpoints(Callback):
    """Saves after each validation, every `interval_s`, and when told to terminate.

    `export(step, metrics)` is called whenever the module's monitored metric improves.
    """

    def __init__(
        self,
        folder: Path,
        interval_s: float,
        wandb_id: str,
        export: Callable[[int, dict[str, float]], None],
    ) -> None:
        self._folder, self._interval_s, self._export = folder, interval_s, export
        self._wandb_id = wandb_id
        self._best: float | None = None
        self._saved_at_s = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "wandb_id": self._wandb_id, "best": self._best}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._best = state_dict["best"]

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # which makes Lightning validate, even in mid-epoch
        elif trainer.received_sigterm or time.monotonic() - self._saved_at_s >= self._interval_s:
            self._save(trainer, LAST)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        module, metrics = cast(TrainableModule, pl_module), validation_metrics(trainer)
        score = metrics[module.monitor] * (1 if module.monitor_mode == "max" else -1)
        self._refuse_divergence(trainer, score)
        if self._best is None or score > self._best:
            self._best = score
            self._export(trainer.global_step, metrics)
            self._save(trainer, BEST)
        self._save(trainer, LAST)

    def _save(self, trainer: Trainer, name: str) -> None:
        self._refuse_divergence(trainer)
        trainer.save_checkpoint(self._folder / name, weights_only=False)
        self._saved_at_s = time.monotonic()

    def _refuse_divergence(self, trainer: Trainer, score: float = 0.0) -> None:
        parameters = trainer.lightning_module.parameters()
        if not (math.isfinite(score) and all(p.isfinite().all() for p in parameters)):
            raise ShowonceError(
                f"Training diverged by step {trainer.global_step}; {self._folder} keeps what came "
                "before. Start again with a lower learning rate or trainer.gradient_clip_val=1."
            )
