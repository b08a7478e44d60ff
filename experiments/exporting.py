"""Exports any form of a model's weights to one folder, which `weights=` accepts in turn."""

import json
from pathlib import Path
from typing import Any

from ..configs.loader import load_settings
from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.provenance import code_version, file_sha256
from ..core.weights_files import (
    RECIPE_NAME,
    is_checkpoint,
    run_settings_file,
    safetensors_header,
    weights_file,
)
from ..networks.weights import checkpoint_weights, save_weights
from .artifacts import SCHEME, SHIPPED, local_weights, recipe_of
from .models import MODELS, Model, find_model

FORMAT_VERSION = 1
CONFIG_NAME = "config.json"
ONNX_MODELS = ("segmenter", "servoer")


def model_to_export(named: str | None, weights: str) -> Model:
    if named is not None:
        return find_model(named)
    path = Path(weights).expanduser()
    files = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
    if weights == SHIPPED or weights.startswith(SCHEME) or len(files) != 1:
        raise ShowonceError(f"Give model=… for weights={weights}: one of {', '.join(MODELS)}.")
    file = files[0]
    name = (checkpoint_weights(file)[0] if is_checkpoint(file) else safetensors_header(file)).model
    if name not in MODELS:  # a name in a file must never choose the code that is run
        raise ShowonceError(f"{file} holds weights for {name}. Give its .py file as model=FILE.")
    return find_model(name)


def export(model: Model, weights: str, out: Path, with_onnx: bool) -> dict[str, Any]:
    """Returns the config. Nothing is written until the weights have loaded and passed."""
    if with_onnx and model.name not in ONNX_MODELS:
        raise ShowonceError(
            f"format=onnx is for the {' and the '.join(ONNX_MODELS)}, not the {model.name}."
        )
    source = local_weights(weights, model.name)
    shape = model.stored_settings(source)["module"]["network"]
    network = _network(model, shape, source)
    config = {"format_version": FORMAT_VERSION, "model": model.name, "network": shape}
    if with_onnx:
        from .exporting_onnx import checked_onnx

        onnx_file, config["onnx"] = checked_onnx(network, config)
    out.mkdir(parents=True, exist_ok=True)
    if with_onnx:
        write_atomically(out / f"{model.name}.onnx", onnx_file)
    target = weights_file(out, model.name)
    if is_checkpoint(source):
        save_weights(target, model.name, shape, network.learned_state())
    else:
        write_atomically(target, source.read_bytes())
    home = run_settings_file(source).parent if is_checkpoint(source) else source.parent
    if recipe := recipe_of(target, home):
        write_atomically(out / RECIPE_NAME, recipe.read_bytes())
    config |= {"weights_sha256": file_sha256(target), "code_version": code_version()}
    write_atomically(out / CONFIG_NAME, json.dumps(config, indent=1).encode())
    return config


def _network(model: Model, shape: dict[str, Any], weights: Path) -> Any:
    # Set directly, since the settings of training need not suit this network.
    settings = model.file.Settings()
    object.__setattr__(settings, "network", load_settings(type(settings.network), [], [shape]))
    return model.module(settings, weights).network.eval()
