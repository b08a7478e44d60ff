"""What a training run keeps: the last and best checkpoints, and the best weights.

A new best is written in this order: best.ckpt, the weights, their recipe, last.ckpt. So if
best.ckpt is ahead of last.ckpt, the run was killed in between, and best.ckpt can restore the rest.
"""

import io
import math
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO

from ..core.errors import ShowonceError
from ..core.files import write_atomically
from .models import TrainableModule
from .termination import Terminated, Termination

if TYPE_CHECKING:
    from .processes import Team

FORMAT_VERSION = 1
LAST, BEST = "last.ckpt", "best.ckpt"

type Export = Callable[[int, dict[str, float]], None]  # takes the step and its metrics


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own save goes through the system's temporary folder, so it can be cut short."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_atomically(Path(path), buffer.getbuffer())


@dataclass(frozen=True)
class Saved:
    """Where a run stands. With no checkpoint, that is at step 0."""

    path: Path | None = None
    step: int = 0
    state: dict[str, Any] = field(default_factory=dict)  # of the `Checkpoints` callback
    weights: dict[str, torch.Tensor] = field(default_factory=dict)


def newest_checkpoint(folder: Path) -> Saved:
    last = _read(folder / LAST, f"Copy {BEST} over it, and resume.")
    best = _read(folder / BEST, "Delete it, and resume.")
    return best if best.step > last.step else last


def _read(path: Path, advice: str) -> Saved:
    if not path.exists():
        return Saved()
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        state = checkpoint["callbacks"][Checkpoints.__qualname__]
    except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError) as error:
        raise ShowonceError(f"{path} is damaged. {advice}") from error
    if (version := state["format_version"]) != FORMAT_VERSION:
        raise ShowonceError(f"{path} has format version {version}. Upgrade showonce to read it.")
    return Saved(path, checkpoint["global_step"], state, checkpoint["state_dict"])


def finish_saving(saved: Saved, module: LightningModule, export: Export) -> None:
    """Writes what should have followed best.ckpt, if the run was killed just after it."""
    if saved.path is not None and saved.path.name == BEST:
        if metrics := saved.state.get("best_metrics"):  # the first release exported beforehand
            module.load_state_dict(saved.weights, strict=module.strict_loading)
            export(saved.step, metrics)
        write_atomically(saved.path.with_name(LAST), saved.path.read_bytes())


def validation_metrics(trainer: Trainer) -> dict[str, float]:
    """The latest of the metrics whose names begin with `val`."""
    logged = trainer.callback_metrics
    return {name: float(logged[name]) for name in sorted(logged) if name.startswith("val")}


@dataclass(eq=False)
class Checkpoints(Callback):
    """Saves around each validation and every `interval_s`, and saves and stops on SIGTERM.

    Lightning would not repeat a validation that was cut short. So a step that is to be validated
    is saved only afterwards, and until then the step before it is on disk.
    """

    folder: Path
    interval_s: float
    about: dict[str, Any]  # plain values that every checkpoint carries
    export: Export  # called whenever the module's monitored metric improves
    team: Team
    termination: Termination

    def __post_init__(self) -> None:
        self._best: dict[str, Any] = {"best": None, "best_metrics": None}
        self._saved_at_s = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **self.about, **self._best}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._best = {key: state_dict.get(key) for key in self._best}

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        step, overdue = trainer.global_step, time.monotonic() - self._saved_at_s >= self.interval_s
        stop, save = self.team.largest(self.termination.requested, overdue)
        if step == trainer.max_steps:
            trainer.should_stop = True  # which makes Lightning validate, even in mid-epoch
        if not _is_validated(trainer, step) and (stop or save or _is_validated(trainer, step + 1)):
            self._save(trainer, LAST)
        if stop:
            raise Terminated

    def on_validation_batch_start(self, *_: Any, **__: Any) -> None:
        if any(self.team.largest(self.termination.requested)):
            raise Terminated

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        module, metrics = cast(TrainableModule, pl_module), validation_metrics(trainer)
        if module.monitor not in metrics:
            raise ShowonceError(
                f"The model's monitor is {module.monitor}, but of the metrics that begin with "
                f"val, its validation logged {', '.join(metrics) or 'none'}."
            )
        score = metrics[module.monitor] * (1 if module.monitor_mode == "max" else -1)
        self._refuse_divergence(trainer, score)
        if self._best["best"] is None or score > self._best["best"]:
            self._best = {"best": score, "best_metrics": metrics}
            self._save(trainer, BEST)
            if self.team.leads:
                self.export(trainer.global_step, metrics)
        self._save(trainer, LAST)

    def _save(self, trainer: Trainer, name: str) -> None:
        self._refuse_divergence(trainer)
        trainer.save_checkpoint(self.folder / name, weights_only=False)
        self._saved_at_s = time.monotonic()

    def _refuse_divergence(self, trainer: Trainer, score: float = 0.0) -> None:
        parameters = trainer.lightning_module.parameters()
        if not (math.isfinite(score) and all(p.isfinite().all() for p in parameters)):
            raise ShowonceError(
                f"Training diverged by step {trainer.global_step}; {self.folder} keeps what came "
                "before. Start again with a lower learning rate or trainer.gradient_clip_val=1."
            )


def _is_validated(trainer: Trainer, step: int) -> bool:
    return step == trainer.max_steps or step % cast(int, trainer.val_check_interval) == 0
