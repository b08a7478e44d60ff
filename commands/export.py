"""Writes a model's weights as safetensors with their config, and also as ONNX if asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import check_choice, load_settings
from ..core.errors import ShowonceError
from ..experiments.artifacts import SHIPPED
from ..experiments.run_folder import require_unused


@dataclass
class ExportSettings:
    out: Path = MISSING  # a new or empty folder
    model: str | None = None  # default: the one that a weights file or a run's folder holds
    weights: str = SHIPPED  # or a .safetensors or .ckpt file, a run's folder or wandb://…
    format: str = "safetensors"  # onnx adds an ONNX file, for the segmenter or the servoer

    def __post_init__(self) -> None:
        check_choice("format", self.format, ("safetensors", "onnx"))


def main(argv: Sequence[str]) -> None:
    settings = load_settings(ExportSettings, argv)
    require_unused(settings.out)
    with_onnx = settings.format == "onnx"
    if with_onnx and not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise ShowonceError("format=onnx needs more packages: pip install 'showonce[onnx]'")
    from ..experiments.exporting import export, model_to_export  # slow, so after the refusals

    model = model_to_export(settings.model, settings.weights)
    config = export(model, settings.weights, settings.out, with_onnx)
    if with_onnx:
        print(f"onnxruntime differs from torch by {config['onnx']['difference']:.1e} at most.")
    names = sorted(path.name for path in settings.out.iterdir())
    print(f"Wrote {', '.join(names)} to {settings.out}")
