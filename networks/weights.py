"""Weights files: safetensors that also say which network they fit."""

import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from ..core.errors import ShowonceError
from ..core.files import write_atomically

FORMAT_VERSION = 1


def weights_file(path: str | Path, model_name: str) -> Path:
    """The path itself, or the model's weights in it if it is a run's folder."""
    return Path(path) / f"{model_name}.safetensors" if Path(path).is_dir() else Path(path)


def shipped_weights(model_name: str) -> Path:
    return weights_file(Path(__file__).parents[1] / "weights", model_name)


def save_weights(
    path: Path, model_name: str, network_settings: Any, state_dict: Mapping[str, Tensor]
) -> None:
    """Stores the tensors with the settings (a dataclass or a dict) that rebuild their network."""
    if is_dataclass(network_settings) and not isinstance(network_settings, type):
        network_settings = asdict(network_settings)
    header = {"format_version": FORMAT_VERSION, "model": model_name, "network": network_settings}
    # Copies, because safetensors refuses tensors that share memory.
    tensors = {name: t.detach().cpu().contiguous().clone() for name, t in state_dict.items()}
    write_atomically(path, safetensors.torch.save(tensors, {"showonce": json.dumps(header)}))


def load_weights(path: str | Path, model_name: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """(network settings, state dict) from a weights file or a run's folder."""
    file = weights_file(path, model_name)
    advice = f"Give the {model_name}.safetensors that `showonce train` writes, or its folder."
    if not file.is_file():
        raise ShowonceError(f"{file} does not exist. {advice}")
    try:
        with safetensors.safe_open(file, "pt") as stored:
            header = json.loads((stored.metadata() or {})["showonce"])
            version, state = header["format_version"], stored.get_tensors()
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise ShowonceError(f"{file} is damaged, or not showonce weights. {advice}") from error
    if version != FORMAT_VERSION:
        raise ShowonceError(f"{file} has format version {version}. Upgrade showonce to read it.")
    if header["model"] != model_name:
        raise ShowonceError(f"{file} holds weights for the {header['model']}. {advice}")
    return header["network"], state
