"""Chooses the device and the precision, and builds a quiet Trainer on them."""

import logging
import warnings
from typing import Any

import torch
from lightning import Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.utilities.warnings import PossibleUserWarning

from ..core.errors import ShowonceError
from .checkpoints import AtomicCheckpointIO
from .hardware_settings import HardwareSettings


def chosen_device(hardware: HardwareSettings) -> str:
    if hardware.accelerator == "cuda" and not torch.cuda.is_available():
        raise ShowonceError("trainer.accelerator=cuda, but torch finds no GPU.")
    return "cuda" if hardware.accelerator != "cpu" and torch.cuda.is_available() else "cpu"


def chosen_precision(hardware: HardwareSettings) -> str:
    if hardware.precision not in ("auto", "gpu-mixed"):
        return hardware.precision
    if chosen_device(hardware) == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bf16-mixed" if native else "16-mixed"
    if hardware.precision == "gpu-mixed":
        return "32-true"
    # Emulated bf16 is far slower than float32.
    native = any(torch.cpu.get_capabilities().get(n) for n in ("avx512_bf16", "amx_bf16"))
    return "bf16-mixed" if native else "32-true"


def make_trainer(hardware: HardwareSettings, **options: Any) -> Trainer:
    """A Trainer, by default on one device, with none of Lightning's own files, bars or advice."""
    if hardware.threads is not None:
        torch.set_num_threads(hardware.threads)
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")  # its own code's
    # Given no environment, Lightning would guess at a cluster.
    alone = [] if "strategy" in options else [LightningEnvironment()]
    return Trainer(
        accelerator=chosen_device(hardware),
        precision=chosen_precision(hardware),  # type: ignore[arg-type]  # checked against its names
        plugins=[*alone, AtomicCheckpointIO()],
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
        num_sanity_val_steps=0,
        **{"devices": 1, **options},
    )
