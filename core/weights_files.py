"""Where weights files lie, and what they say of themselves. Reading that needs no torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors

from .errors import ShowonceError

FORMAT_VERSION = 1
METADATA_KEY = "showonce"
RECIPE_NAME, SETTINGS_NAME = "recipe.yaml", "settings.yaml"  # in a run's folder
ADVICE = "Give a .safetensors or .ckpt file that `showonce train` wrote, or its run's folder."


@dataclass(frozen=True)
class Header:
    model: str
    network: dict[str, Any]  # the settings that rebuild it

    def __post_init__(self) -> None:
        if not (isinstance(self.model, str) and isinstance(self.network, dict)):
            raise TypeError("A header holds a model's name and its network's settings.")

    def network_of(self, model_name: str, file: Path) -> dict[str, Any]:
        if self.model != model_name:
            raise ShowonceError(
                f"{file} holds weights for the {self.model}, not the {model_name}. {ADVICE}"
            )
        return self.network


def weights_file(path: str | Path, model_name: str) -> Path:
    """The path itself, or the model's weights in it if it is a run's folder."""
    return Path(path) / f"{model_name}.safetensors" if Path(path).is_dir() else Path(path)


def shipped_weights(model_name: str) -> Path:
    return weights_file(Path(__file__).parents[1] / "weights", model_name)


def is_checkpoint(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".ckpt"


def run_settings_file(checkpoint: Path) -> Path:
    """Where the settings of a checkpoint's run are, unless it has been moved."""
    return checkpoint.resolve().parent.parent / SETTINGS_NAME


def require_file(file: Path) -> None:
    if not file.is_file():
        raise ShowonceError(f"{file} does not exist. {ADVICE}")


def safetensors_header(file: Path) -> Header:
    require_file(file)
    try:
        with safetensors.safe_open(file, "numpy") as stored:
            content = json.loads((stored.metadata() or {})[METADATA_KEY])
        if (version := content["format_version"]) == FORMAT_VERSION:
            return Header(content["model"], content["network"])
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError) as error:
        raise ShowonceError(f"{file} is damaged, or not showonce weights. {ADVICE}") from error
    raise ShowonceError(f"{file} has format version {version}. Upgrade showonce to read it.")
