"""What the LightningModules share: the optimiser, its schedule and the validation pictures."""

from typing import Any, TypeVar

import numpy as np
import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler

from ..configs.models.optimiser import OptimiserSettings
from ..core.arrays import Image

T = TypeVar("T")
type Predictions = dict[str, Any]  # per name, a row for each of the batch's examples

MAX_PICTURES = 12


def gathered[T](items: list[T]) -> list[T]:
    """The items of all the run's processes, in the order of their ranks. Each must call it."""
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return items
    lists: list[list[T]] = [[] for _ in range(torch.distributed.get_world_size())]
    torch.distributed.all_gather_object(lists, items)
    return [item for each in lists for item in each]


class BaseModule(LightningModule):
    def __init__(self, optimiser: OptimiserSettings) -> None:
        super().__init__()
        self._optimiser = optimiser
        self.pictures: list[Image] = []

    def configure_optimizers(self) -> OptimizerLRScheduler:
        settings, steps = self._optimiser, max(1, self.trainer.estimated_stepping_batches)
        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in learned if p.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [p for p in learned if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimiser = torch.optim.AdamW(groups, settings.learning_rate, foreach=True)

        def factor(step: int) -> float:
            rising = (step + 1) / (1 + settings.warm_up_share * steps)
            return float(min(rising, (1 + np.cos(np.pi * min(step / steps, 1))) / 2))

        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, factor)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
