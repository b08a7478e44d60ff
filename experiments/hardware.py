"""Chooses the device and the precision, and builds a quiet Trainer on them."""

import logging
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from lightning import Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.utilities.warnings import PossibleUserWarning

from ..configs.loader import check_choice, check_range
from ..core.errors import ShowonceError
from .checkpoints import AtomicCheckpointIO


@dataclass
class HardwareSettings:
    accelerator: str = "auto"  # cpu or cuda; auto takes a GPU if there is one
    precision: str = "auto"  # bf16-mixed where the hardware has it natively, else 32-true
    threads: int | None = None  # of torch; default: one per core

    def __post_init__(self) -> None:
        check_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "cuda"))
        precisions = ("auto", "32", "32-true", "bf16-mixed", "16-mixed")
        check_choice("trainer.precision", self.precision, precisions)
        check_range("trainer.threads", self.threads, 1, 1024)
        if self.accelerator == "cuda" and not torch.cuda.is_available():
            raise ShowonceError("trainer.accelerator=cuda, but torch finds no GPU.")

    @property
    def device(self) -> str:
        return "cuda" if self.accelerator != "cpu" and torch.cuda.is_available() else "cpu"

    @property
    def chosen_precision(self) -> str:
        if self.precision != "auto":
            return self.precision
        if self.device == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:  # emulated bf16 is far slower than float32
            native = any(torch.cpu.get_capabilities().get(n) for n in ("avx512_bf16", "amx_bf16"))
        return "bf16-mixed" if native else "32-true"


def make_trainer(hardware: HardwareSettings, **options: Any) -> Trainer:
    """A single-device Trainer with none of Lightning's own files, bars or advice."""
    if hardware.threads is not None:
        torch.set_num_threads(hardware.threads)
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")  # its own code's
    return Trainer(
        accelerator=hardware.device,
        devices=1,
        precision=hardware.chosen_precision,  # type: ignore[arg-type]  # checked against its names
        plugins=[LightningEnvironment(), AtomicCheckpointIO()],  # no guessing at a cluster
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
        num_sanity_val_steps=0,
        **options,
    )
