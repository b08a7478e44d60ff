"""Random numbers that depend on the step, and not on where the run last stopped."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer


@dataclass(eq=False)
class SeedEachStep(Callback):
    """Gives each step of each process its own dropout and noise, with no state to save."""

    seed: int

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        place = [self.seed, trainer.global_step, trainer.global_rank]
        seed = int(np.random.SeedSequence(place).generate_state(1)[0])
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002  # for users' models, as seed_everything does
        torch.default_generator.manual_seed(seed)  # torch.manual_seed takes far longer
        if pl_module.device.type == "cuda":
            torch.cuda.manual_seed(seed)
