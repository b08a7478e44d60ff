"""Weights: safetensors that also say which network they fit, or a training checkpoint."""

import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from ..configs.loader import read_yaml
from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.weights_files import (
    ADVICE,
    FORMAT_VERSION,
    METADATA_KEY,
    Header,
    is_checkpoint,
    require_file,
    run_settings_file,
    safetensors_header,
    weights_file,
)

_NETWORK = "network."  # a checkpoint holds the whole LightningModule


def save_weights(
    path: Path, model_name: str, network_settings: Any, state_dict: Mapping[str, Tensor]
) -> None:
    """Stores the tensors with the settings (a dataclass or a dict) that rebuild their network."""
    if is_dataclass(network_settings) and not isinstance(network_settings, type):
        network_settings = asdict(network_settings)
    header = {"format_version": FORMAT_VERSION, "model": model_name, "network": network_settings}
    # Copies, because safetensors refuses tensors that share memory.
    tensors = {name: t.detach().cpu().contiguous().clone() for name, t in state_dict.items()}
    write_atomically(path, safetensors.torch.save(tensors, {METADATA_KEY: json.dumps(header)}))


def load_weights(path: str | Path, model_name: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """(network settings, state dict) from a weights file, a checkpoint or a run's folder."""
    file = weights_file(path, model_name)
    if is_checkpoint(file):
        header, state = checkpoint_weights(file)
        return header.network_of(model_name, file), state
    return safetensors_header(file).network_of(model_name, file), safetensors.torch.load_file(file)


def checkpoint_weights(file: Path) -> tuple[Header, dict[str, Tensor]]:
    """Only tensors and plain values are read: a checkpoint that holds anything else is refused."""
    require_file(file)
    try:
        checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        own = checkpoint["callbacks"]["Checkpoints"]
        header = Header(own["model"], own["network"]) if "network" in own else None
        state = {
            key.removeprefix(_NETWORK): tensor
            for key, tensor in checkpoint["state_dict"].items()
            if key.startswith(_NETWORK)
        }
    except Exception as error:  # unpickling a file of another kind can raise anything
        raise ShowonceError(f"{file} is damaged, or not a showonce checkpoint. {ADVICE}") from error
    return header or _header_of_run(file), state


def _header_of_run(checkpoint: Path) -> Header:
    """Checkpoints from before 0.4 do not describe their network, but their run's settings do."""
    path = run_settings_file(checkpoint)
    settings = read_yaml(path, resolve=False) if path.is_file() else {}
    try:
        return Header(settings["model"], settings["module"]["network"])
    except (KeyError, TypeError) as error:
        raise ShowonceError(
            f"{checkpoint} does not say which network it fits, and neither does {path}. "
            "Put it back in its run's checkpoints/ folder."
        ) from error
