"""Each loader is given a file whose payload, if it ran, would make an empty marker folder."""

import io
import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from showonce.commands.main import dispatch
from showonce.configs.loader import read_yaml
from showonce.core.errors import ShowonceError
from showonce.core.labelled_videos import FEATURES_FILE
from showonce.core.objects.meshes import find_meshes, load_mesh
from showonce.core.shards import Manifest, read_manifest, write_shard
from showonce.datamodules.samples import read_samples
from showonce.networks.open_vocabulary import load_zero_shot_model
from showonce.networks.video_encoders import S3dEncoder
from showonce.networks.weights import save_weights
from showonce.policies.demonstration_files import load_demonstration
from showonce.robot.rig import load_rig
from showonce.sim.mjcf_arm import load_arm

FILES = Path(__file__).with_name("files")
PAIRS, VIDEOS = FILES / "0.1.0/pairs", FILES / "0.2.0/videos"
TOOL = "tool: {offset_m: [0, 0, 0.1]}\n"


class Payload:
    def __init__(self, marker):
        self.marker = str(marker)
        self.yaml = f"!!python/object/apply:os.mkdir [{json.dumps(self.marker)}]"
        self.python = f"import os\nos.mkdir({self.marker!r})\n"

    def __reduce__(self):
        return os.mkdir, (self.marker,)

    @property
    def npy(self):
        np.save(file := io.BytesIO(), np.array([[self]], object))
        return file.getvalue()


@pytest.fixture
def payload(tmp_path):
    yield Payload(tmp_path / "marker")
    assert not (tmp_path / "marker").exists()


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FILES / "0.1.0/run", tmp_path / "run")


def refused(message, *argv):
    with pytest.raises(ShowonceError, match=message):
        dispatch([str(argument) for argument in argv])


def test_the_payloads_do_run_in_careless_loaders(tmp_path):
    import yaml

    pickle.loads(pickle.dumps(Payload(tmp_path / "pickle")))
    np.load(io.BytesIO(Payload(tmp_path / "npy").npy), allow_pickle=True)
    yaml.unsafe_load(Payload(tmp_path / "yaml").yaml)
    assert {path.name for path in tmp_path.iterdir()} == {"pickle", "npy", "yaml"}


def test_checkpoints(run, payload, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # as some labs set it
    last, out = run / "checkpoints/last.ckpt", f"out={tmp_path / 'out'}"
    torch.save(torch.load(last, weights_only=True) | {"extra": payload}, last)
    refused("damaged", "train", f"resume={run}", f"data={PAIRS}", "trainer.max_steps=5")
    for command in ("train", "evaluate"):
        refused("damaged", command, "model=servoer", f"weights={last}", f"data={PAIRS}", out)
    refused("damaged", "export", f"weights={last}", out)
    refused("damaged", "export", f"weights={shutil.copy(last, run / 'servoer.safetensors')}", out)
    with pytest.raises(ShowonceError, match="Cannot load S3D"):
        S3dEncoder(last)


def test_names_in_weights_choose_no_code(payload, tmp_path, monkeypatch):
    (tmp_path / "stranger.py").write_text(payload.python)
    monkeypatch.syspath_prepend(tmp_path)
    file, out = tmp_path / "w.safetensors", f"out={tmp_path / 'out'}"
    for name in ("stranger", str(tmp_path / "stranger.py")):
        save_weights(file, name, {}, {})
        refused("Give its .py file", "export", f"weights={file}", out)
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    torch.save(payload, tmp_path / "pytorch_model.bin")
    save_weights(file, "segmenter", {"encoder": f"local-dir:{tmp_path}"}, {})
    refused("not in timm.list_models", "export", f"weights={file}", out)


def test_a_detectors_own_code(payload, tmp_path):
    (tmp_path / "own.py").write_text(payload.python)
    classes = {"AutoConfig": "own.Config", "AutoModelForZeroShotObjectDetection": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    safetensors.torch.save_file({}, tmp_path / "model.safetensors")
    with pytest.raises(ShowonceError, match="custom code"):
        load_zero_shot_model(str(tmp_path), ("cup",))


def test_yaml_tags(run, payload, tmp_path):
    for name in ("recipe.yaml", "settings.yaml", "rig.yaml"):
        (run / name).write_text(f"model: {payload.yaml}\n")
    out = f"out={tmp_path / 'out'}"
    refused("Cannot read", "evaluate", "model=servoer", f"weights={run}", f"data={PAIRS}", out)
    refused("Cannot read", "export", f"weights={run / 'checkpoints/last.ckpt'}", out)
    refused("Cannot read", "train", f"resume={run}")
    with pytest.raises(ShowonceError, match="Cannot read"):
        load_rig(run / "rig.yaml")


def test_interpolation_builds_no_object(payload, tmp_path):
    (path := tmp_path / "a.yaml").write_text(f"text: '{payload.yaml}'\na: ${{oc.create:${{text}}}}")
    with pytest.raises(ShowonceError, match="Cannot read"):
        read_yaml(path)


def test_weights_and_recipes_cannot_read_the_environment(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "2")
    recipe = run / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("per_scene: 4", "per_scene: ${oc.env:PRIVATE}"))
    given = ("evaluate", "model=servoer", f"data={PAIRS}", f"out={tmp_path / 'out'}")
    refused("PRIVATE", *given, f"weights={run}")
    save_weights(tmp_path / "servoer.safetensors", "servoer", {"width": "${oc.env:PRIVATE}"}, {})
    refused("PRIVATE", *given, f"weights={tmp_path}")


def test_shards(payload, tmp_path):
    sample = read_samples(VIDEOS, read_manifest(VIDEOS).shards[0])[0]
    pickles = dict.fromkeys(("pyd", "pkl", "pickle", "pth"), pickle.dumps(payload))
    shard = write_shard(tmp_path / "pipe:mkdir marker", "val", [("a", sample | pickles)])
    assert read_samples(tmp_path, shard) == [sample | pickles]
    shard = write_shard(tmp_path / "a.tar", "val", [("a", sample | {FEATURES_FILE: payload.npy})])
    Manifest("videos", {}, 1, [shard]).save(tmp_path)
    given = ("model=actions", f"data={tmp_path}", f"out={tmp_path / 'out'}")
    refused(FEATURES_FILE, "evaluate", *given)


def test_feature_files(payload, tmp_path):
    (tmp_path / "clip.npy").write_bytes(payload.npy)
    refused("clip.npy", "actions", f"videos={tmp_path / 'clip.npy'}", f"out={tmp_path / 'out'}")


@pytest.mark.parametrize(
    "name", ["demonstration.json", "stage-1/bottleneck.png", "stage-1/trajectory.csv"]
)
def test_demonstrations(payload, tmp_path, name):
    folder = shutil.copytree(FILES / "0.1.0/demonstration", tmp_path / "shown")
    (folder / name).write_bytes(pickle.dumps(payload))
    with pytest.raises(ShowonceError, match=name):
        load_demonstration(folder)


def test_a_rig_beside_a_demonstration_loads_no_driver(payload, tmp_path):
    (tmp_path / "own.py").write_text(payload.python)
    text = (FILES / "0.3.0/trials/demonstrations/sort/rig.yaml").read_text()
    (tmp_path / "rig.yaml").write_text(f"{text}arm: {{driver: 'own.py:Arm'}}\n{TOOL}")
    assert load_rig(tmp_path / "rig.yaml").fixed_camera.width_px == 640


def test_meshes_and_arms(payload, tmp_path):
    (tmp_path / "own.py").write_text(payload.python)
    for name in ("a.glb", "b.ply", "c.pkl"):
        (tmp_path / name).write_bytes(pickle.dumps(payload))
    assert [path.name for path in find_meshes(tmp_path)] == ["a.glb", "b.ply"]
    for path in find_meshes(tmp_path):
        with pytest.raises(ShowonceError, match=path.name):
            load_mesh(path)
    plugin = f'<extension><plugin plugin="{tmp_path / "own.py"}"/></extension>'
    (tmp_path / "arm.xml").write_text(f"<mujoco>{plugin}</mujoco>")
    with pytest.raises(ShowonceError, match="plugin"):
        load_arm(tmp_path / "arm.xml")
