import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS, read_yaml
from showonce.configs.models.segmenter import SegmenterSettings
from showonce.core.errors import ShowonceError
from showonce.core.images import resize
from showonce.core.pairs import decode_pairs
from showonce.core.provenance import file_sha256
from showonce.core.shards import read_manifest
from showonce.core.weights_files import shipped_weights
from showonce.datamodules.samples import read_samples
from showonce.experiments.models import MODELS
from showonce.networks.loading import load_network
from showonce.networks.segmenter import TARGET, SegmenterNetwork, reference_input
from showonce.networks.servoer import ServoerNetwork, ServoPredictor
from showonce.networks.weights import load_weights, save_weights
from showonce.perception.object_maps import ObjectMaps, resize_mask

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the documented code imports onnxruntime

ROOT = Path(__file__).parents[2]
PAIRS, RUN = (ROOT / "tests/formats/files/0.1.0" / name for name in ("pairs", "run"))


def exported(out, *settings):
    dispatch(["export", f"out={out}", *settings])
    return json.loads((out / "config.json").read_text())


@pytest.fixture(scope="module")
def documented():
    """The functions that docs/export.md gives."""
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.S):
        exec(block, names)
    return names


@pytest.fixture(scope="module")
def scenes():
    """The reference and its mask, then a live view and its mask, at a camera's size."""
    samples = [s for shard in read_manifest(PAIRS).shards for s in read_samples(PAIRS, shard)]
    return [
        [
            picture
            for view in (scene.bottleneck, live)
            for picture in (resize(view.image, 640, 480), resize_mask(view.mask, (480, 640)))
        ]
        for scene in map(decode_pairs, samples)
        for live in scene.live[:1]
        if live.servo_error
    ]


def assert_parity(session, network, references, size):
    live = np.random.default_rng(0).integers(256, size=(len(references), *size, 3), dtype=np.uint8)
    (logits,) = session.run(None, {"reference": references, "live": live})
    expected = network(torch.from_numpy(live), network.condition(torch.from_numpy(references)))
    np.testing.assert_allclose(logits, expected.numpy(), atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_each_shipped_model_is_exported_with_its_config_and_recipe(tmp_path, model):
    config = exported(tmp_path, f"model={model}")
    assert (config["model"], config["network"]) == (model, load_weights(tmp_path, model)[0])
    digest = read_yaml(tmp_path / "recipe.yaml")["weights_sha256"]
    assert config["weights_sha256"] == digest == file_sha256(shipped_weights(model))


@pytest.mark.parametrize("name", [".", "servoer.safetensors", "checkpoints/last.ckpt"])
def test_every_form_of_a_run_gives_the_same_weights(tmp_path, scenes, name):
    exported(tmp_path, f"weights={RUN / name}")
    ours, theirs = (ServoPredictor(*scenes[0][:2], w)(*scenes[0][2:]) for w in (tmp_path, RUN))
    assert ours == theirs


def test_a_checkpoints_frozen_backbone_is_left_out(tmp_path):
    network, shipped = load_network(SegmenterNetwork, SegmenterSettings, "segmenter", None)
    shape, learned = load_weights(shipped, "segmenter")
    state = {f"network.{key}": value for key, value in network.state_dict().items()}
    own = {"Checkpoints": {"model": "segmenter", "network": shape}}
    torch.save({"state_dict": state, "callbacks": own}, tmp_path / "last.ckpt")
    exported(tmp_path / "out", f"weights={tmp_path / 'last.ckpt'}")
    assert len(state) > len(learned)
    torch.testing.assert_close(load_weights(tmp_path / "out", "segmenter")[1], learned)


def test_the_onnx_segmenter_matches_torch(tmp_path, documented, scenes):
    config = exported(tmp_path, "model=segmenter", "format=onnx")
    assert config["onnx"]["inputs"]["live"]["shape"] == ["batch", "height", "width", 3]
    content = (tmp_path / "segmenter.onnx").read_bytes()
    assert b'.py"' not in content  # no stack traces, with their paths
    model = documented["open_model"](content)  # bytes, so it can lean on no other file
    network, _ = load_network(SegmenterNetwork, SegmenterSettings, "segmenter", None)
    references = np.stack([reference_input(network.settings, *scene[:2]) for scene in scenes])
    assert_parity(model[0], network, references[:1], (241, 323))
    assert_parity(model[0], network, references, (32, 57))
    ours, theirs = [], []
    for reference, mask, image, _ in scenes:
        logits = ObjectMaps(network, reference, mask).logits(image)[TARGET]
        ours.append(resize(logits, 640, 480) > 0)
        theirs.append(documented["segment"](model, reference, mask, image))
    assert np.logical_and(ours, theirs).sum() > 0.95 * np.logical_or(ours, theirs).sum()


def test_so_does_the_papers(tmp_path, documented):
    torch.manual_seed(0)
    shape = read_yaml(CONFIGS / "train/segmenter/paper.yaml")["module"]["network"] | {"width": 4}
    network = SegmenterNetwork(SegmenterSettings(**shape)).eval().requires_grad_(False)
    for level in network.decoder:  # FiLM starts at zero, which would hide the reference
        level.film.weight.normal_(std=0.1)
    save_weights(tmp_path / "segmenter.safetensors", "segmenter", shape, network.learned_state())
    exported(tmp_path / "out", f"weights={tmp_path}", "format=onnx")
    session, _ = documented["open_model"](tmp_path / "out/segmenter.onnx")
    references = np.random.default_rng(1).integers(256, size=(4, 64, 64, 4), dtype=np.uint8)
    assert_parity(session, network, references, (48, 64))


def test_the_onnx_servoer_matches_torch(tmp_path, documented, scenes):
    assert exported(tmp_path, "model=servoer", "format=onnx")["onnx"]["difference"] < 1e-4
    model = documented["open_model"](tmp_path / "servoer.onnx")
    assert len(scenes) >= 3
    for scene in scenes:
        e_xy_px, e_s, e_r_rad = documented["servo_error"](model, *scene)
        expected = ServoPredictor(*scene[:2])(*scene[2:])
        assert e_xy_px == pytest.approx(expected.e_xy_px, abs=0.01)
        assert e_s == pytest.approx(expected.e_s, rel=1e-3)
        assert e_r_rad == pytest.approx(expected.e_r_rad, abs=0.02)  # the crops' pixels differ


def test_an_onnx_file_that_differs_from_torch_is_not_kept(tmp_path, monkeypatch):
    forward = ServoerNetwork.forward

    def otherwise_when_traced(self, whole, polar):
        output = forward(self, whole, polar)
        return output._replace(e_xy=output.e_xy + 0.01 * torch.compiler.is_exporting())

    monkeypatch.setattr(ServoerNetwork, "forward", otherwise_when_traced)
    with pytest.raises(ShowonceError, match=r"differs from torch by 1\.0e-02"):
        exported(tmp_path / "out", f"weights={RUN}", "format=onnx")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "Give model=… for weights=shipped"),
        (["model=meta", "format=onnx"], "for the segmenter and the servoer, not the meta"),
        (["model=segmenter", f"weights={RUN}/checkpoints/last.ckpt"], "weights for the servoer"),
        (["weights=nowhere"], "nowhere does not exist"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, settings, message):
    with pytest.raises(ShowonceError, match=message):
        exported(tmp_path / "out", *settings)
    assert not any(tmp_path.iterdir())
