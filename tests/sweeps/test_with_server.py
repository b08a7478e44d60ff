"""W&B's own client code against a mock of its server. The runs themselves stay offline."""

import base64
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import wandb
import yaml

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS, read_yaml
from showonce.core.errors import ShowonceError
from showonce.core.provenance import file_sha256
from showonce.core.shards import Manifest
from showonce.core.weights_files import shipped_weights
from showonce.experiments import tracking
from showonce.experiments.artifacts import local_weights, use_data
from showonce.experiments.train_settings import read_train_settings

LINE = Path(__file__).parent / "files" / "line.py"
RELEASED = Path(__file__).parents[1] / "formats" / "files" / "0.1.0"
AGENT = """
from wandb.cli.cli import cli
from wandb.wandb_agent import Agent
Agent.POLL_INTERVAL = 0.2
cli(["sweep", "--entity=lab", "s.yaml"], standalone_mode=False)
cli(["agent", "--count=1", "lab/arm/s1"], standalone_mode=False)
"""


def test_wandb_sweep_and_agent_with_their_default_command(mock_wandb, numbered_data, logged):
    home = numbered_data([8]).parent
    (home / "train.py").write_bytes((CONFIGS.parent / "train.py").read_bytes())
    network = {"widths": [3, 4], "bias": False, "note": None}
    values = {"model": str(LINE), "data": "data", "out": "o", "trainer.max_steps": 2}
    values |= {"module.optimiser.learning_rate": 1e-05, "module": {"network": network}}
    parameters = {key: {"values": [value]} for key, value in values.items()}
    content = {"program": "train.py", "project": "arm", "method": "grid", "parameters": parameters}
    (home / "s.yaml").write_text(yaml.safe_dump(content))
    stored, orders = {}, []

    def create(variables):
        stored.update(name="s1", config=variables["config"], runs={"edges": []})
        sweep = yaml.safe_load(stored["config"])
        args = {key: {"value": each["values"][0]} for key, each in sweep["parameters"].items()}
        orders.append({"type": "run", "run_id": "r1", "program": sweep["program"], "args": args})
        return {"upsertSweep": {"sweep": {"name": "s1"}}}

    def heartbeat(_):
        return {"agentHeartbeat": {"commands": json.dumps([orders.pop()] if orders else [])}}

    mock_wandb.answers |= {
        "upsertSweep": create,
        "SweepWithRuns": lambda _: {"project": {"sweep": stored}},
        "createAgent": lambda _: {"createAgent": {"agent": {"id": "a1"}}},
        "agentHeartbeat": heartbeat,
    }
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([sys.executable, "-c", AGENT], cwd=home, env=env, check=True, timeout=600)

    module = read_yaml(home / "o" / "r1" / "settings.yaml")["module"]
    assert (module["network"], module["optimiser"]["learning_rate"]) == (network, 1e-05)
    run = logged(home / "o" / "r1")
    [start] = run.runs
    assert (start.run_id, start.sweep_id, start.project, run.exit_codes) == ("r1", "s1", "arm", [0])
    assert run.config["module.optimiser.learning_rate"] == 1e-05  # as the server chose it
    assert "val/loss" in run.summary


def test_workspaces_are_saved_only_when_online(mock_wandb, monkeypatch, capsys):
    with pytest.raises(ShowonceError, match="W&B is offline"):
        dispatch(["workspace"])
    saved = []

    def save(variables):
        saved.append(variables)
        return {"upsertView": {"view": {"id": "1", "name": variables["name"]}}}

    mock_wandb.answers["upsertView"] = save
    mock_wandb.go_online()
    dispatch(["workspace", "project=arm"])
    assert len(saved) == 6
    assert {(view["entityName"], view["projectName"]) for view in saved} == {("lab", "arm")}
    assert "val/mean_iou" in saved[0]["spec"] and "val/mean_iou" not in saved[1]["spec"]
    assert f"segmenter: {mock_wandb.url}/lab/arm?nw=" in capsys.readouterr().out


def test_lineage_joins_offline_runs(numbered_data, logged, monkeypatch):
    monkeypatch.chdir(numbered_data([8]).parent)
    common = [f"model={LINE}", "data=data"]
    # A rate this high makes the last validation worse than an earlier one.
    unstable = ["module.optimiser.learning_rate=30", "module.optimiser.warm_up_share=1"]
    steps = ["trainer.max_steps=4", "trainer.val_check_interval=1"]
    dispatch(["train", *common, "out=a", *steps, *unstable])
    dispatch(["train", *common, "out=b", "weights=a", "trainer.max_steps=1"])
    dispatch(["evaluate", *common, "out=c", "weights=a/line.safetensors"])
    first, *users = map(logged, "abc")
    [(data_name, data)], [(weights_name, weights)] = first.used.items(), first.made.items()
    assert [entry.path for entry in data.manifest.contents] == ["manifest.json"]
    assert {e.path for e in weights.manifest.contents} == {"line.safetensors", "recipe.yaml"}
    for user in users:
        digests = {name: artifact.digest for name, artifact in user.used.items()}
        assert digests == {data_name: data.digest, weights_name: weights.digest}
    curve = [row["val/loss"] for row in first.history if "val/loss" in row]
    assert first.summary["val/loss"] == min(curve) < curve[-1]


@pytest.mark.parametrize(
    "argv",
    [
        ["train", "model=servoer", "data=d", "weights=wandb://lab/arm/w:v1"],
        ["evaluate", "model=servoer", "data=d", "weights=wandb://lab/arm/w:v1"],
        ["evaluate", "policy=dome", "servoer_weights=wandb://lab/arm/w:v1"],
    ],
)
def test_an_artifact_is_refused_offline(argv, tmp_path):
    with pytest.raises(ShowonceError, match=r"offline.*wandb artifact get lab/arm/w:v1"):
        dispatch([*argv, f"out={tmp_path / 'out'}"])
    assert not (tmp_path / "out").exists()


def serve_artifact(server, name, file):
    content = file.read_bytes()
    digest = base64.b64encode(hashlib.md5(content).digest()).decode()
    manifest = {"version": 1, "storagePolicy": "wandb-storage-policy-v1", "storagePolicyConfig": {}}
    manifest["contents"] = {file.name: {"digest": digest, "size": len(content)}}
    server.files |= {"/manifest": json.dumps(manifest).encode(), "/file": content}
    project = {"id": "p", "internalId": "p", "name": "arm", "entity": {"name": "lab"}}
    collection = {"__typename": "ArtifactSequence", "name": name, "project": project}
    both = {"id": "a", "versionIndex": 1, "createdAt": "2026-01-01T00:00:00", "aliases": []}
    artifact = both | dict.fromkeys(("description", "metadata", "historyStep", "commitHash"))
    artifact |= {"artifactSequence": collection, "artifactType": {"name": "model"}, "tags": []}
    artifact |= {"ttlDurationSeconds": 0, "ttlIsInherited": False, "state": "COMMITTED"}
    artifact |= {"size": len(content), "digest": name, "fileCount": 1, "updatedAt": None}
    member = both | {"artifactCollection": collection, "artifact": artifact}
    files = {"pageInfo": {"endCursor": None, "hasNextPage": False}}
    files["edges"] = [{"node": {"name": file.name, "directUrl": f"{server.url}/file"}}]
    listing = {"artifactCollection": collection | {"artifactMembership": {"files": files}}}
    location = {"currentManifest": {"file": {"directUrl": f"{server.url}/manifest"}}}
    server.answers |= {
        "ArtifactMembershipByName": lambda asked: {
            "project": {"artifactCollectionMembership": member if name in asked["name"] else None}
        },
        "FetchArtifactManifest": lambda _: {"artifact": location},
        "GetArtifactMembershipFileUrls": lambda _: {"project": listing},
    }


def test_weights_are_fetched_from_an_artifact(mock_wandb):
    serve_artifact(mock_wandb, "tuned", shipped_weights("servoer"))
    mock_wandb.go_online()
    address = "wandb://lab/arm/tuned:v1"
    argv = ["model=servoer", "preset=smoke", "data=d", "out=o", f"weights={address}"]
    settings = read_train_settings(argv)[1]
    assert (settings.weights, settings.module.network.width) == (address, 16)  # not the preset's 4
    assert local_weights(address, "servoer").read_bytes() == shipped_weights("servoer").read_bytes()
    with pytest.raises(ShowonceError, match=r"Cannot fetch wandb://lab/arm/other:v1: .*not found"):
        local_weights("wandb://lab/arm/other:v1", "servoer")


def test_an_artifact_is_scored_and_exported(mock_wandb, monkeypatch, tmp_path):
    file, used = RELEASED / "run" / "servoer.safetensors", []
    serve_artifact(mock_wandb, "small", file)
    mock_wandb.go_online()
    # The artifact comes from the mock, but the run stays offline, where it cannot name one.
    monkeypatch.setattr(tracking, "is_online", lambda: False)
    monkeypatch.setattr(wandb.Run, "use_artifact", lambda _, artifact: used.append(artifact.name))
    common = ["model=servoer", "weights=wandb://lab/arm/small:v1"]
    dispatch(["evaluate", *common, f"data={RELEASED / 'pairs'}", f"out={tmp_path / 'scores'}"])
    [summary] = json.loads((tmp_path / "scores" / "summary.json").read_text())
    recipe = read_yaml(file.with_name("recipe.yaml"))
    assert summary["metrics"] == pytest.approx(recipe["metrics"], abs=1e-3)
    assert (summary["weights_sha256"], used) == (file_sha256(file), ["small:v1"])
    dispatch(["export", *common, f"out={tmp_path / 'export'}"])
    assert (tmp_path / "export" / file.name).read_bytes() == file.read_bytes()


def test_an_artifact_may_hold_a_checkpoint(mock_wandb, tmp_path):
    (file := tmp_path / "servoer.ckpt").write_bytes(b"as `weights=last.ckpt` logs it")
    serve_artifact(mock_wandb, "unfinished", file)
    mock_wandb.go_online()
    assert local_weights("wandb://lab/arm/unfinished", "servoer").read_bytes() == file.read_bytes()


def test_a_kind_of_any_name_is_recorded(tmp_path, logged):
    with tracking.tracked_run(tmp_path, "test", {}) as run:
        use_data(run, [Manifest("depth & force", {}, 0)])
    [artifact] = logged(tmp_path).used.values()
    assert json.loads(artifact.metadata)["kind"] == "depth & force"
