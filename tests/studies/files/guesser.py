"""A model whose scores are known beforehand. It fails, or stops its study, on demand."""

import multiprocessing
import os
import signal
import time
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
    luck: int = 0


@dataclass
class Settings:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
    skill: int = 1  # it gets skill * (luck + 2) of the validation samples right


def examples_per_sample(settings):
    return 1


def make_examples(settings):
    return _examples


def _examples(sample, rng, training):
    return [{"n": np.float32(int(sample["txt"]) % 1000)}]


class Network(LearnedNetwork):
    def __init__(self, settings):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))


class Module(BaseModule):
    monitor, monitor_mode = "val/share", "max"

    def __init__(self, settings):
        super().__init__(settings.optimiser)
        self.network = Network(settings.network)
        self._luck, self._skill = settings.network.luck, settings.skill

    def _meet_fate(self, name):
        """A file of that name says what happens, once."""
        if (file := Path(name)).exists():
            fate = file.read_text()
            file.unlink()
            if fate == "raise":
                raise MemoryError("the batch is too large")
            told = []
            handler = signal.signal(signal.SIGTERM, lambda *_: told.append(True))
            os.kill(multiprocessing.parent_process().pid, signal.Signals[fate])
            while not told:  # to stop in its turn
                time.sleep(0.01)
            signal.signal(signal.SIGTERM, handler)
            signal.raise_signal(signal.SIGTERM)

    def training_step(self, batch):
        if self.global_step == 1:
            self._meet_fate(f"fate-of-training-{self._luck}")
        return self.network.weight.square().sum()

    def validation_step(self, batch):
        self._meet_fate(f"fate-of-scoring-{self._luck}-{self._skill}")
        right = batch["n"] < self._skill * (self._luck + 2)
        self.log("val/share", right.float().mean(), batch_size=len(right))
        return {"right": right}
