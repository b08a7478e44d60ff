"""The recipe beside a weights file: how it was made, in a form that is fit to publish."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..configs.loader import read_yaml, write_yaml
from ..core.provenance import code_version, file_sha256
from ..core.shards import Manifest
from ..networks.weights import weights_file
from .hardware import chosen_device, chosen_precision
from .tracking import plain
from .train_settings import TrainSettings

FORMAT_VERSION = 1
RECIPE_NAME = "recipe.yaml"


def _without_paths(value: Any) -> Any:
    """Keeps only the last part of a path that leaves the working folder."""
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, str) and value.startswith(("/", "~", "../")):
        return Path(value).name
    return value


def _command(argv: Sequence[str]) -> str:
    pairs = (argument.partition("=") for argument in argv)
    return shlex.join(["showonce", "train", *(f"{k}={_without_paths(v)}" for k, _, v in pairs)])


def read_recipe(folder: Path) -> dict[str, Any]:
    """The recipe in a run's folder, or nothing if there is none."""
    return read_yaml(folder / RECIPE_NAME) if (folder / RECIPE_NAME).is_file() else {}


def start_recipe(
    settings: TrainSettings, manifest: Manifest, argv: Sequence[str]
) -> dict[str, Any]:
    """All of the recipe but the result. A resumed run adds its command to the earlier ones."""
    earlier = read_recipe(settings.out)
    initial = earlier.get("initial_weights_sha256")
    if settings.weights and not initial:
        initial = file_sha256(weights_file(settings.weights, settings.model))
    scenes = {s: sum(shard.samples for shard in manifest.split(s)) for s in ("train", "val")}
    return {
        "format_version": FORMAT_VERSION,
        "commands": [*earlier.get("commands", []), _command(argv)],
        "code_version": code_version(),
        "hardware": {
            "device": chosen_device(settings.trainer),
            "precision": chosen_precision(settings.trainer),
        },
        "initial_weights_sha256": initial,
        "settings": _without_paths(plain(asdict(settings))),
        "data": {"samples": scenes, "settings": _without_paths(manifest.settings)},
    }


def write_recipe(
    recipe: dict[str, Any], weights: Path, step: int, metrics: dict[str, float]
) -> None:
    result = {"weights_sha256": file_sha256(weights), "step": step, "metrics": metrics}
    write_yaml(weights.with_name(RECIPE_NAME), recipe | result)
