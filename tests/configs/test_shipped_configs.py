"""Every shipped YAML file, through the command that reads it. `--help` stops it once it is read."""

import pytest

from showonce.commands.main import COMMANDS, dispatch
from showonce.configs.loader import CONFIGS, read_yaml
from showonce.experiments.models import MODELS
from showonce.experiments.train_settings import OWN_PRESETS, read_train_settings

EXAMPLE = CONFIGS.parent / "examples" / "object_masks.py"
FILES = sorted(path.relative_to(CONFIGS) for path in CONFIGS.rglob("*.yaml"))


@pytest.mark.parametrize(
    "file",
    [f for f in FILES if f.parts[0] not in ("train", "rigs", "sweeps", "studies")],
    ids=str,
)
def test_a_config_loads_from_any_folder(file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="0"):
        dispatch([file.parts[0], f"config=configs/{file}", "out=x", "--help"])
    shown = capsys.readouterr().out
    assert all(f"  {key}" in shown for key in read_yaml(CONFIGS / file))


@pytest.mark.parametrize("file", [f for f in FILES if f.parts[0] == "train"], ids=str)
def test_a_training_preset_loads_and_ends(file):
    is_baseline = file.parent.name == "baselines"
    choice = ["preset=paper", f"config=configs/{file}"] if is_baseline else [f"preset={file.stem}"]
    model = EXAMPLE if file.parts[1] == OWN_PRESETS else file.parts[1]
    _, settings = read_train_settings([f"model={model}", *choice, "data=d", "out=o"])
    assert settings.trainer.total_steps(100) > 0


def test_the_promised_presets_exist():
    promised = {f"{model}/{preset}" for model in MODELS for preset in ("smoke", "cpu", "gpu")}
    promised |= {"segmenter/paper", "servoer/paper", "meta/paper"}
    assert promised <= {f"{file.parent.name}/{file.stem}" for file in FILES}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        dispatch([name, "--help"])
    assert "key=value" in capsys.readouterr().out
