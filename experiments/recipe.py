"""The recipe beside a weights file: how it was made, in a form that is fit to publish."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..configs.loader import plain, read_yaml, write_yaml
from ..core.provenance import code_version, file_sha256
from ..core.weights_files import RECIPE_NAME
from ..datamodules.data_sets import DataSets
from .artifacts import local_weights
from .train_settings import TrainSettings

FORMAT_VERSION = 1
_SITE = "slurm"  # its settings name an account, and perhaps a person
# Alone, or in a list or a dict, as a user types one or as a sweep writes one.
_TYPED_PATH = re.compile(r"""((?:^|,|': )[\s\[('"]*)((?:/|~|\.\./)[^,]*)""")


def _without_paths(value: Any) -> Any:
    """Keeps only the last part of a path that leaves the working folder."""
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    if isinstance(value, str) and value.startswith(("/", "~", "../")):
        return Path(value).name
    return value


def _names_only(text: str) -> str:
    return _TYPED_PATH.sub(lambda found: found[1] + Path(found[2]).name, text)


def published_command(argv: Sequence[str], command: str = "train") -> str:
    pairs = (word.partition("=") for word in argv if not word.lstrip("-").startswith(_SITE))
    cut = (f"{key}={_names_only(value)}" if eq else _names_only(key) for key, eq, value in pairs)
    return shlex.join(["showonce", command, *cut])


def read_recipe(folder: Path) -> dict[str, Any]:
    """The recipe in a run's folder, or nothing if there is none."""
    return read_yaml(folder / RECIPE_NAME) if (folder / RECIPE_NAME).is_file() else {}


def start_recipe(
    model_name: str,
    settings: TrainSettings,
    sets: DataSets,
    commands: list[str],
    hardware: dict[str, Any],
) -> dict[str, Any]:
    """All of the recipe but the result."""
    initial = read_recipe(settings.out).get("initial_weights_sha256")
    if settings.weights and not initial:
        initial = file_sha256(local_weights(settings.weights, model_name))
    published = {key: value for key, value in asdict(settings).items() if key != _SITE}
    scenes = {s: sets.samples(s) for s in ("train", "val")}
    return {
        "format_version": FORMAT_VERSION,
        "commands": commands,
        "code_version": code_version(),
        "hardware": hardware,
        "initial_weights_sha256": initial,
        "settings": _without_paths(plain(published)),
        "data": {"samples": scenes, "settings": _without_paths(sets.settings)},
    }


def write_recipe(
    recipe: dict[str, Any], weights: Path, step: int, metrics: dict[str, float]
) -> None:
    result = {"weights_sha256": file_sha256(weights), "step": step, "metrics": metrics}
    write_yaml(weights.with_name(RECIPE_NAME), recipe | result)
