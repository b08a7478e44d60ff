"""A model that trains in a moment, and fails on demand."""

import os
import signal
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from showonce.configs.models.optimiser import OptimiserSettings
from showonce.lightning_modules.base import BaseModule
from showonce.networks.learned import LearnedNetwork

KIND = "numbers"


@dataclass
class NetworkSettings:
    widths: list[int] = field(default_factory=lambda: [1])
    bias: bool = True
    note: str | None = "none given"


@dataclass
class Settings:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
    fate: str = "live"  # or raise, kill or preempt: at step 3, once for each file of that name


def examples_per_sample(settings):
    return 1


def make_examples(settings):
    return _examples


def _examples(sample, rng, training):
    return [{"x": np.float32([int(sample["txt"]) % 7 / 7])}]


class Network(LearnedNetwork):
    def __init__(self, settings):
        super().__init__()
        self.line = torch.nn.Linear(1, 1, settings.bias)


class Module(BaseModule):
    monitor, monitor_mode = "val/loss", "min"

    def __init__(self, settings):
        super().__init__(settings.optimiser)
        self.network, self._fate = Network(settings.network), settings.fate

    def _loss(self, batch):
        return (self.network.line(batch["x"]) - 3 * batch["x"]).square().mean()

    def training_step(self, batch):
        if self.global_step == 3 and Path(self._fate).exists():
            Path(self._fate).unlink()
            if self._fate == "raise":
                raise MemoryError("the batch is too large")
            if self._fate == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            # A scheduler spares neither the fork server nor W&B's own process.
            lists = Path("/proc/self/task").glob("*/children")
            children = [int(pid) for file in lists for pid in file.read_text().split()]
            for pid in (os.getppid(), os.getpid(), *children):
                os.kill(pid, signal.SIGTERM)
        return self._loss(batch)

    def validation_step(self, batch):
        self.log("val/loss", self._loss(batch), batch_size=len(batch["x"]))
