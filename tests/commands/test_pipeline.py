"""Generate, inspect, train, resume and evaluate through the real commands, with real Blender."""

import json
import os
import shutil

import pytest
import trimesh
import yaml

from showonce.commands.main import dispatch
from showonce.core.errors import ShowonceError
from showonce.core.images import read_image
from showonce.core.shards import read_manifest

TINY = ["count=4", "workers=1", "width_px=96", "height_px=72", "live_views=2"]


def showonce(*argv):
    """In this process, which spares each command its seconds of imports."""
    dispatch([str(argument) for argument in argv])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def data(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline") / "my {data} #1"
    command("generate", "kind=pairs", "renderer=blender", f"out={folder}", *TINY)
    return folder


@pytest.fixture(scope="module")
def servoer_run(data):
    out = data.with_name("servoer")
    showonce("train", "model=servoer", "preset=smoke", f"data={data}", f"out={out}")
    return out


def test_train_resume_and_evaluate(command, data, tmp_path):
    run, relative = tmp_path / "run", ("model=segmenter", "preset=smoke", f"data={data.name}")
    command("train.py", *relative, f"out={run}", "loader.workers=1", cwd=data.parent)
    showonce("train", f"resume={run}", "trainer.max_steps=6")
    rows = (run / "metrics.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["step", "2", "4", "4", "6", "6"]
    assert list(run.glob("wandb/offline-run-*/files/media/images/predictions*"))

    scores = tmp_path / "scores"
    showonce("evaluate", "model=segmenter", f"weights={run}", f"data={data}", f"out={scores}")
    (summary,) = json.loads((scores / "summary.json").read_text())
    recipe = yaml.safe_load((run / "recipe.yaml").read_text())
    assert summary["metrics"] == pytest.approx(recipe["metrics"], abs=1e-4)
    assert summary["weights_sha256"] == recipe["weights_sha256"]


def test_fine_tuning_takes_the_networks_shape_from_the_weights(data, servoer_run, tmp_path):
    options = (f"weights={servoer_run}", "trainer.max_epochs=1", f"out={tmp_path}")
    showonce("train", "model=servoer", "preset=cpu", f"data={data}", *options)
    before, after = (
        yaml.safe_load((r / "recipe.yaml").read_text()) for r in (servoer_run, tmp_path)
    )
    assert after["settings"]["module"]["network"] == before["settings"]["module"]["network"]
    assert after["settings"]["trainer"]["max_steps"] is None
    assert after["initial_weights_sha256"] == before["weights_sha256"]


def test_inspect_counts_and_draws(command, data, tmp_path):
    output = command("inspect", data, f"sheet={tmp_path / 'sheet.png'}").stdout
    for line in (
        "4 of 4 planned",
        "train: 3 samples",
        "val: 1 samples",
        "2 of 2 shards are intact",
    ):
        assert line in output
    sheet = read_image(tmp_path / "sheet.png")
    assert sheet.shape == (4 * (192 + 20), 3 * 258, 3)  # four scenes of three views
    assert (sheet == (255, 0, 255)).all(axis=2).any()


def test_a_truncated_shard_is_named_and_nothing_is_written(command, data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "data")
    shard = copy / read_manifest(copy).split("train")[0].name
    shard.write_bytes(shard.read_bytes()[:10240])
    before = contents(copy)
    with pytest.raises(ShowonceError, match=f"{shard.name} is truncated"):
        showonce("train", "model=servoer", f"data={copy}", f"out={tmp_path / 'run'}")
    assert contents(tmp_path) == before
    result = command("inspect", copy, exit_code=2)
    assert "1 of 2 shards are intact" in result.stdout
    assert result.stderr.startswith(f"error: {shard} is truncated")
    assert result.stderr.count("\n") == 1


def test_an_unreadable_mesh_is_named_and_the_repaired_run_goes_on(command, tmp_path):
    for name in ("a.off", "b.off"):
        trimesh.creation.box((3, 2, 1)).export(tmp_path / name)
    arguments = ("renderer=mujoco", f"meshes={tmp_path}", f"out={tmp_path / 'data'}", *TINY)
    whole = (tmp_path / "b.off").read_bytes()
    (tmp_path / "b.off").write_bytes(whole[:60])
    error = command("generate", *arguments, exit_code=2).stderr.splitlines()[-1]
    assert error.startswith(f"error: Cannot read the mesh {tmp_path / 'b.off'}")
    kept = read_manifest(tmp_path / "data").shards
    (tmp_path / "b.off").write_bytes(whole)
    showonce("generate", *arguments)
    manifest = read_manifest(tmp_path / "data")
    assert manifest.samples == 4
    assert len(kept) == 1
    assert kept[0] in manifest.shards


@pytest.mark.parametrize("name", ["train", "evaluate"])
def test_the_wrong_kind_of_data_is_refused(numbered_data, servoer_run, tmp_path, name):
    given = (f"weights={servoer_run}", f"data={numbered_data([2])}", f"out={tmp_path / 'run'}")
    with pytest.raises(ShowonceError, match=r"manifest\.json holds kind=numbers, but kind=pairs"):
        showonce(name, "model=servoer", *given)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "Choose from generate, .*inspect"),
        ("train {new}", "Give model=…, one of segmenter, matcher, servoer"),
        ("train model=segmentor {new}", "model=segmentor is not one of"),
        ("train model=servoer preset=big {new}", "not one of cpu, gpu, paper, smoke"),
        ("train model=servoer trainer.max_step=3 {new}", "nearest is trainer.max_steps"),
        ("train model=servoer loader.batch_size=0 {new}", "loader.batch_size=0 must be"),
        ("train model=servoer data={run} out={empty}", "manifest.json does not exist"),
        ("train model=servoer data={data} out={run}", "continue a training run with resume="),
        ("train resume={empty}", "is not a training run"),
        ("train resume={run} module.network.width=9", "module cannot change"),
        ("train resume={run} loader.batch_size=9", "loader.batch_size cannot change"),
        ("evaluate model=servoer weights={run} data={data} out={run}", "not an empty folder"),
        ("evaluate model=segmenter weights={run}/servoer.safetensors {new}", "for the servoer"),
        ("evaluate model=servoer weights={run}/recipe.yaml {new}", "not showonce weights"),
        ("evaluate model=servoer weights={empty} {new}", "servoer.safetensors does not exist"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(data, servoer_run, tmp_path, line, message):
    words = line.replace("{new}", "data={data} out={empty}").split()
    before = contents(servoer_run)
    with pytest.raises(ShowonceError, match=message):
        showonce(*(word.format(data=data, run=servoer_run, empty=tmp_path) for word in words))
    assert contents(servoer_run) == before
    assert not any(tmp_path.iterdir())


def test_a_mistyped_setting_gives_one_line_and_exit_code_2(command):
    result = command("generate", "cont=5", exit_code=2)
    assert result.stderr == "error: There is no setting cont. The nearest is count (see --help).\n"


def test_a_machine_without_an_egl_driver_gets_the_line_that_installs_one(command, tmp_path):
    env = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    result = command("generate", "renderer=mujoco", f"out={tmp_path}", *TINY, exit_code=2, env=env)
    assert "sudo apt-get install -y libegl1 " in result.stderr
