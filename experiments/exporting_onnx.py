"""The segmenter and the servoer as ONNX graphs, each checked against torch before it is kept."""

import json
import logging
import os
import warnings
from typing import Any

import cv2
import numpy as np
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from ..core.arrays import Array, Image, Mask
from ..core.errors import ShowonceError
from ..core.images import resize
from ..core.weights_files import METADATA_KEY
from ..networks.segmenter import SegmenterNetwork, reference_input
from ..networks.servoer import ServoerNetwork, servo_input

OPSET = 18
TOLERANCE = 1e-3  # of an output's largest magnitude, or of 1 if that is smaller


def _scene(
    rng: np.random.Generator, height_px: int = 96, width_px: int = 128
) -> tuple[Image, Mask]:
    """Blotches of colour, and the mask of an ellipse among them."""
    image = resize(rng.integers(256, size=(9, 12, 3), dtype=np.uint8), width_px, height_px)
    mask = np.zeros((height_px, width_px), np.uint8)
    centre_px, axes_px = rng.uniform(0.3, 0.7, 2) * (width_px, height_px), rng.uniform(20, 50, 2)
    cv2.ellipse(mask, (centre_px.tolist(), axes_px.tolist(), rng.uniform(0, 180)), (1,), -1)
    return image, mask > 0


class _SegmenterGraph(nn.Module):
    outputs = ("logits",)

    def __init__(self, network: SegmenterNetwork) -> None:
        super().__init__()
        self.network = network
        self.free_axes = {"reference": {0: "batch"}, "live": {0: "batch", 1: "height", 2: "width"}}

    def forward(self, reference: Tensor, live: Tensor) -> tuple[Tensor, ...]:
        return (self.network(live, self.network.condition(reference)),)

    def inputs(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        settings, size_px = self.network.settings, rng.integers(100, 200, 2).tolist()
        return {
            "reference": np.stack([reference_input(settings, *_scene(rng)) for _ in range(count)]),
            "live": np.stack([_scene(rng, *size_px)[0] for _ in range(count)]),
        }


class _ServoerGraph(nn.Module):
    outputs = ("e_xy", "log_e_s", "angle_logits", "e_r_rad")

    def __init__(self, network: ServoerNetwork) -> None:
        super().__init__()
        self.network = network
        self.free_axes = {"whole": {0: "batch"}, "polar": {0: "batch"}}

    def forward(self, whole: Tensor, polar: Tensor) -> tuple[Tensor, ...]:
        output = self.network(whole, polar)
        return (*output, output.e_r_rad)

    def inputs(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        views = [servo_input(self.network.settings, *_scene(rng)) for _ in range(2 * count)]
        whole, polar = (np.stack(pictures) for pictures in zip(*views, strict=True))
        return {
            "whole": whole.reshape(count, 2, *whole.shape[1:]),
            "polar": polar.reshape(count, 2, *polar.shape[1:]),
        }


_Graph = _SegmenterGraph | _ServoerGraph


def checked_onnx(
    network: SegmenterNetwork | ServoerNetwork, config: dict[str, Any]
) -> tuple[bytes, dict[str, Any]]:
    """One self-contained file, with the frozen backbone and `config` in it, and its description."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its maker
    import onnxruntime

    graph: _Graph = (
        _ServoerGraph(network) if isinstance(network, ServoerNetwork) else _SegmenterGraph(network)
    )
    content = _converted(graph.eval(), config)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    if not (difference := _largest_difference(graph, session)) <= TOLERANCE:  # or NaN
        raise ShowonceError(
            f"onnxruntime differs from torch by {difference:.1e}, over the limit of {TOLERANCE}, "
            "so nothing was written. Check that the weights are finite, and upgrade onnxscript."
        )
    sides = {"inputs": session.get_inputs(), "outputs": session.get_outputs()}
    described = {
        side: {each.name: {"type": each.type, "shape": each.shape} for each in tensors}
        for side, tensors in sides.items()
    }
    return content, {"opset": OPSET, **described, "difference": difference}


def _converted(graph: _Graph, config: dict[str, Any]) -> bytes:
    example = graph.inputs(2, np.random.default_rng(0))  # a batch of 1 would be taken as fixed
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about torch's own internals
        program = torch.onnx.export(
            graph,
            kwargs={name: torch.from_numpy(array) for name, array in example.items()},
            output_names=graph.outputs,
            dynamic_shapes=graph.free_axes,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with this machine's paths
    program.model.metadata_props[METADATA_KEY] = json.dumps(config)
    return bytes(program.model_proto.SerializeToString())


@torch.inference_mode()
def _largest_difference(graph: _Graph, session: Any) -> float:
    """On other batch and image sizes than the export saw."""
    differences = []
    for count in (1, 3):
        inputs = graph.inputs(count, np.random.default_rng(count))
        expected = graph(*map(torch.from_numpy, inputs.values()))
        for ours, theirs in zip(expected, session.run(None, inputs), strict=True):
            scale = max(ours.abs().max().item(), 1)
            differences.append(np.abs(ours.numpy() - theirs).max() / scale)
    return float(np.max(differences))
