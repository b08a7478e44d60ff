"""A model for numbered samples, which notes what each process trains on and can misbehave."""

import os
import signal
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import nn

from showonce.configs.models.optimiser import OptimiserSettings
from showonce.lightning_modules.base import BaseModule
from showonce.networks.learned import LearnedNetwork

KIND = "numbers"
MIN_BATCH_SIZE = 1


@dataclass
class NetworkSettings:
    width: int = 3


@dataclass
class Settings:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    notes: str = ""  # a folder; a file in it named MISHAP-RANK-STAGE-STEP happens once


class Network(LearnedNetwork):
    def __init__(self, width):
        super().__init__()
        self.used, self.unused = nn.Linear(1, width), nn.Linear(1, 1)
        self.register_buffer("centre", torch.tensor(0.0))
        self.register_buffer("latest", torch.tensor(0.0))  # differs by process, as a norm's do

    def forward(self, x):
        return nn.functional.dropout(self.used(x - self.centre), 0.3, self.training)


def examples_per_sample(settings):
    return 1


def examples(sample, rng, training):
    return [{"x": np.float32([int(sample["txt"])])}]


def make_examples(settings):
    return examples


def fail():
    raise OSError("a bad sector")


MISHAPS = {
    "fail": fail,
    "terminate": lambda: os.kill(os.getpid(), signal.SIGTERM),
}


class Module(BaseModule):
    monitor, monitor_mode = "val/error", "min"

    def __init__(self, settings):
        super().__init__(OptimiserSettings())
        self.network, self.notes = Network(settings.network.width), Path(settings.notes)

    def start_from_data(self, batches):
        self.network.centre.copy_(torch.cat([batch["x"] for batch in batches]).mean())

    def misbehave(self, stage, step):
        for order in self.notes.glob(f"*-{self.global_rank}-{stage}-{step}"):
            order.unlink()
            MISHAPS[order.name.split("-")[0]]()

    def training_step(self, batch):
        self.misbehave("train", self.global_step + 1)
        with (self.notes / f"seen{self.global_rank}").open("a") as file:
            print(*batch["x"].int().flatten().tolist(), file=file)
        self.network.latest.copy_(batch["x"].sum())
        return (self.network(batch["x"]) - batch["x"].sin()).square().mean()

    def on_train_end(self):
        torch.save(self.network.state_dict(), self.notes / f"state{self.global_rank}")

    def validation_step(self, batch):
        self.misbehave("val", self.global_step)
        self.log("val/error", self.network(**batch).abs().mean() + self.network.latest)
        self.log("val/count", float(len(batch["x"])), reduce_fx="sum")
        if len(late := batch["x"][batch["x"] >= 1002]):  # which the first batch lacks
            self.log("val/late", late.mean(), batch_size=len(late))
