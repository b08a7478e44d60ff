"""A user's model, from a file outside the package, through the commands."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS
from showonce.core.errors import ShowonceError
from showonce.core.images import encode_jpeg
from showonce.core.pairs import encode_photos
from showonce.core.shards import Manifest, write_shard
from showonce.experiments.models import find_model
from showonce.experiments.train_settings import read_train_settings
from showonce.networks.weights import save_weights

EXAMPLE = CONFIGS.parent / "examples" / "object_masks.py"
TINY = ["module.network.width=4", "module.network.width_px=32", "module.network.height_px=24"]


def showonce(*argv):
    dispatch([str(argument) for argument in argv])


def photo(rng):
    instances = np.zeros((24, 32), np.uint8)
    x, y = rng.integers(14, size=2)
    instances[y : y + 10, x : x + 10] = 1
    return encode_jpeg(np.uint8([[90, 90, 90], [220, 40, 40]])[instances]), instances


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("squares"), np.random.default_rng(0)
    manifest = Manifest("pairs", {}, 20)
    for split, count in (("train", 16), ("val", 4)):
        samples = [(f"{n}", encode_photos([photo(rng), photo(rng)], ["a"])) for n in range(count)]
        manifest.shards.append(write_shard(folder / f"{split}.tar", split, samples))
    manifest.save(folder)
    return folder


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Writes the example, with one change, under a name that no other test uses."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)

    def write(old="", new="", name=f"own_{tmp_path.name}"):
        assert old in EXAMPLE.read_text()
        (tmp_path / f"{name}.py").write_text(EXAMPLE.read_text().replace(old, new))
        return Path(f"{name}.py")

    return write


def test_the_example_learns_resumes_elsewhere_and_is_scored_and_exported(
    own, data, tmp_path, monkeypatch
):
    file, run = own(), tmp_path / "run"
    fast = ["module.optimiser.learning_rate=0.03", "loader.batch_size=8", "loader.workers=1"]
    line = [f"model={file}", f"data={data}", f"out={run}", *TINY, *fast, "trainer.threads=1"]
    showonce("train", *line, "trainer.max_steps=2")
    monkeypatch.chdir(data)
    more = ["trainer.max_steps=60", "trainer.val_check_interval=60", "loader.workers=0"]
    showonce("train", f"resume={run}", *more)
    recipe = yaml.safe_load((run / "recipe.yaml").read_text())
    assert recipe["metrics"]["val/iou"] > 0.7  # marking everything would score 0.13
    assert str(tmp_path) not in json.dumps(recipe)

    model = f"model={tmp_path / file}"
    showonce("export", model, f"weights={run}", f"out={tmp_path / 'exported'}")
    weights = tmp_path / "exported" / f"{file.stem}.safetensors"
    showonce("evaluate", model, f"weights={weights}", f"data={data}", f"out={tmp_path / 'scores'}")
    (summary,) = json.loads((tmp_path / "scores" / "summary.json").read_text())
    assert summary["metrics"] == pytest.approx(recipe["metrics"], abs=0.05)

    (tmp_path / "moved").mkdir()
    moved = shutil.move(tmp_path / file, tmp_path / "moved")
    with pytest.raises(ShowonceError, match="says where it is now"):
        read_train_settings([f"resume={run}"])
    with pytest.raises(ShowonceError, match="model cannot change"):
        read_train_settings([f"resume={run}", "model=servoer"])
    sys.path.remove(str(tmp_path))
    del sys.modules[file.stem]
    assert read_train_settings([f"resume={run}", f"model={moved}"])[1].model == moved


def test_a_module_of_a_package_is_found_by_its_dotted_name(own, tmp_path):
    (tmp_path / "own_lab").mkdir()
    own(name="own_lab/masks")
    sys.path.append(str(tmp_path))
    model, settings = read_train_settings(["model=own_lab.masks", "data=d", "out=o", *TINY])
    assert (model.name, settings.model) == ("masks", "own_lab.masks")
    assert settings.module.network.width == 4


def test_scoring_has_help_without_weights_and_asks_for_them(own, capsys):
    file = own()
    with pytest.raises(SystemExit, match="0"):
        showonce("evaluate", f"model={file}", "--help")
    assert "of training pictures, that are mirrored" in capsys.readouterr().out
    with pytest.raises(ShowonceError, match="no shipped weights"):
        showonce("evaluate", f"model={file}", "data=d", "out=o")


def test_another_process_finds_a_pickled_model_and_a_typo_waits_for_no_import(own, tmp_path):
    file = own("KIND = ", "raise SystemExit('imported')\nKIND = ")
    with pytest.raises(ShowonceError, match=r"nearest is trainer\.max_steps"):
        read_train_settings([f"model={file}", "trainer.max_step=1"])
    script = "import importlib.util, pickle, sys; model = pickle.load(sys.stdin.buffer);"
    script += "print(importlib.util.find_spec(model.name).origin)"
    pickled = pickle.dumps(find_model(str(file)))
    found = subprocess.check_output([sys.executable, "-c", script], input=pickled, cwd="/")
    assert found.decode().strip() == str(file.resolve())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("KIND = ", "kind = ", r"must define KIND \(the kind of data"),
        ("def make_examples", "def examples", "must define make_examples"),
        ("    network: Net", "    net: Net", "field `network`"),
        ("@dataclass\nclass Settings", "class Settings", "must be a dataclass"),
        ("width: int = 16", "width: int", "needs a default.*width"),
        ("flip_share: float = 0.5", "sizes: dict[str, int] | None = None", "sizes is a dict"),
        ("monitor, monitor_mode =", "monitor, mode =", r"lacks Module\.monitor_mode"),
        ('"val/iou", "max"', '"iou", "max"', "must begin with val"),
        ("Network(LearnedNetwork)", "Network(nn.Module)", r"lacks Module\.network\.learned_state"),
    ],
)
def test_a_broken_contract_is_named_before_anything_is_written(own, data, old, new, message):
    with pytest.raises(ShowonceError, match=message):
        showonce("train", f"model={own(old, new)}", f"data={data}", "out=run")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("json", "Rename the file"), ("servoer", "another name"), ("my.model", "another name")],
)
def test_a_file_whose_name_is_taken_or_unfit_is_refused(own, name, message):
    with pytest.raises(ShowonceError, match=message):
        read_train_settings([f"model={own(name=name)}", "data=d", "out=o"])


@pytest.mark.parametrize("text", ["segmentr", "no_such.module", "absent.py", "a/b", ".x", ""])
def test_a_model_that_is_not_there(text):
    with pytest.raises(ShowonceError, match=r"is not (one of segmenter|a file)"):
        find_model(text)


@pytest.mark.parametrize("suffix", ["", ".py"])
def test_weights_never_import_the_code_that_they_name(own, data, tmp_path, suffix):
    file = own("KIND = ", "open('imported', 'w').close()\nKIND = ")
    sys.path.append(str(tmp_path))
    save_weights(tmp_path / "w.safetensors", file.stem + suffix, {}, {})
    given = ["weights=w.safetensors", "out=out"]
    for line in (
        ["export"],
        ["train", "model=servoer", f"data={data}"],
        ["evaluate", "model=servoer", f"data={data}"],
    ):
        with pytest.raises(ShowonceError):
            showonce(*line, *given)
    assert not Path("imported").exists()
