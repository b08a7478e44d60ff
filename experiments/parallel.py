"""Lightning's DDP, with a validation that gives what one process would.

As it comes, DDP hangs when processes have unequal numbers of validation batches, and each process
keeps its own metrics.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.data import extract_batch_size

from ..lightning_modules.base import gathered
from .processes import Team


class _Started(LightningEnvironment):
    """Tells Lightning of processes that are running already."""

    def __init__(self, team: Team) -> None:
        super().__init__()
        self._team = team

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def global_rank(self) -> int:
        return self._team.rank

    def local_rank(self) -> int:
        return self._team.local_rank

    def teardown(self) -> None:
        """The environment's variables are not Lightning's to delete."""


@dataclass(frozen=True)
class _Padded:
    """A process's validation batches, then empty ones, so that all pass through the same hooks."""

    batches: Iterable[Any]
    length: int

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Any]:
        return islice(chain(self.batches, repeat({})), self.length)


class PooledValidation(Callback):
    """Holds back what `validation_step` logs. At the end, each process logs all of it."""

    def __init__(self) -> None:
        self._calls: list[tuple[str, float, dict[str, Any]]] = []

    def step(self, module: LightningModule, batch: Any, *arguments: Any) -> Any:
        def hold(name: str, value: Any, batch_size: int | None = None, **options: Any) -> None:
            options |= {"batch_size": batch_size or extract_batch_size(batch), "sync_dist": False}
            self._calls.append((name, float(value), options))

        vars(module)["log"] = hold
        try:
            return module.validation_step(batch, *arguments)
        finally:
            del vars(module)["log"]

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Each process's last step moved its batch statistics. Rank 0's are those that get saved.
        for buffer in pl_module.buffers():
            torch.distributed.broadcast(buffer, 0)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        calls, self._calls = gathered(self._calls), []
        for name, value, options in calls:
            pl_module.log(name, value, **options)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.is_global_zero:
            pl_module.pictures.clear()  # type: ignore[operator, union-attr]  # see TrainableModule


class TeamStrategy(DDPStrategy):
    """Its `validation` must be among the Trainer's callbacks."""

    def __init__(self, team: Team) -> None:
        # Settings switch losses and heads off, which leaves their parameters with no gradient.
        super().__init__(cluster_environment=_Started(team), find_unused_parameters=True)
        # It is about 1x1 kernels, whose two memory layouts are the same.
        warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
        self._team = team
        self.validation = PooledValidation()

    def _configure_launcher(self) -> None:
        """There is nothing to launch, and Lightning's launcher would override trainer.threads."""

    def process_dataloader(self, dataloader: Any) -> Any:
        assert self.lightning_module is not None
        if not self.lightning_module.trainer.validating:
            return dataloader
        return _Padded(dataloader, self._team.largest(len(dataloader))[0])

    def validation_step(self, *arguments: Any, **_: Any) -> Any:
        """Goes around DDP's wrapper, whose forward pass waits for the other processes."""
        assert self.lightning_module is not None
        if not arguments[0]:
            return None
        with self.precision_plugin.val_step_context():
            return self.validation.step(self.lightning_module, *arguments)
