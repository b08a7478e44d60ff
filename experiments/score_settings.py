"""Settings of `evaluate.py model=…`. Reading them loads no heavy library."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import MISSING

from ..configs.loader import check_choice, load_settings, peek, read_yaml, wants_help
from ..core.weights_files import is_checkpoint, run_settings_file
from ..datamodules.data_sets import parse_data
from ..datamodules.settings import LoaderSettings
from .artifacts import SHIPPED, local_weights, recipe_of
from .hardware_settings import HardwareSettings
from .models import Model, chosen_model


@dataclass
class ScoreSettings:
    model: str = MISSING
    data: list[str] = MISSING  # a data set's folder or URL, or several
    out: Path = MISSING  # a new or empty folder
    weights: str = SHIPPED  # or a .safetensors or .ckpt file, a run's folder or wandb://…
    split: str = "val"  # or train, or test if the data set was imported with one
    predictions: bool = True  # false: the metrics alone
    loader: LoaderSettings = field(default_factory=LoaderSettings)
    trainer: HardwareSettings = field(default_factory=lambda: HardwareSettings(precision="32-true"))
    module: Any = None  # the model's own settings

    def __post_init__(self) -> None:
        parse_data(self.data)
        check_choice("split", self.split, ("val", "train", "test"))


def read_score_settings(argv: Sequence[str]) -> tuple[Model, ScoreSettings]:
    model = chosen_model(argv)
    model.check_keys(ScoreSettings, argv)
    weights = peek(argv, "weights") or SHIPPED
    if weights == SHIPPED and model.own_source and wants_help(argv):  # it has none to show
        return model, load_settings(model.schema(ScoreSettings), argv)
    shape = model.stored_settings(weights)
    # A run is scored on examples made as its own were, so the result matches its validation.
    trained = _trained_with(local_weights(weights, model.name), shape["module"]["network"])
    return model, load_settings(model.schema(ScoreSettings), argv, [{"module": trained}, shape])


def _trained_with(weights: Path, network: dict[str, Any]) -> Any:
    """The `module` settings of the run that made the weights, if they lie with them."""
    if not is_checkpoint(weights):
        recipe = recipe_of(weights, weights.parent)
        return _read(recipe).get("settings", {}).get("module", {}) if recipe else {}
    path = run_settings_file(weights)
    module = _read(path).get("module", {}) if path.is_file() else {}
    return module if module.get("network") == network else {}


def _read(path: Path) -> dict[str, Any]:
    return read_yaml(path, resolve=False)  # it may be a stranger's, and name our environment
