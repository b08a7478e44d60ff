"""Sweep files: what they mean, which points they give, and what is refused before any run."""

import math
from dataclasses import asdict
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import stats
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS, load_settings, plain
from showonce.core.errors import ShowonceError
from showonce.core.shards import Manifest
from showonce.experiments.evaluation_settings import EvaluateSettings
from showonce.experiments.models import MODELS
from showonce.experiments.sweeps.parameters import read_parameters
from showonce.experiments.sweeps.search import bayes_shares, grid_points, point_at, random_shares
from showonce.experiments.sweeps.sweep_file import read_sweep_file
from showonce.experiments.train_settings import read_train_settings

SHIPPED = sorted((CONFIGS / "sweeps").glob("*.yaml"))
GOOD = """
program: train.py
method: grid
metric: {name: val/loss, goal: minimize}
parameters:
  model: {value: servoer}
  data: {value: data}
  module.network.image_px: {values: [32, 64]}
"""


@pytest.fixture
def with_pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, kind in (("data", "pairs"), ("videos", "videos")):
        Path(name).mkdir()
        Manifest(kind, {}, 0).save(Path(name))


def parameters_of(**specs):
    return dict(read_parameters(specs))


def test_each_model_has_a_sweep():
    assert set(MODELS) <= {path.stem for path in SHIPPED}


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_every_value_reaches_the_settings_as_an_agent_sends_it(path):
    sweep = read_sweep_file(path)
    assert "command" not in yaml.safe_load(path.read_text()) and len(sweep.varied) > 1
    first = {key: parameter.examples()[0] for key, parameter in sweep.parameters.items()}
    points = [first | {k: v} for k, each in sweep.varied.items() for v in each.examples()[1:]]
    for point in [first, *points]:
        sent = {"args": {key: {"value": value} for key, value in point.items()}}
        argv = create_sweep_command_args(sent)["args"]
        assert argv == sweep.argv(point)
        if sweep.command == "train":
            settings = read_train_settings([*argv, "out=x"])[1]
        else:
            settings = load_settings(EvaluateSettings, argv)
        for key, value in point.items():
            assert reduce(dict.get, key.split("."), plain(asdict(settings))) in (value, [value])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("method:", "methd:", "has no methd. The nearest is method"),
        ("grid", "bayesian", "not one of grid, random, bayes"),
        ("grid", "random", "never ends. Give run_cap"),
        ("minimize", "minimise", "not one of minimize, maximize"),
        ("val/loss", "val/los", "has no val/los. The nearest is val/loss"),
        ("val/loss", "success_rate", "closed_loop.trials"),
        ("train.py", "main.py", "train.py or evaluate.py, not main.py"),
        ("image_px", "image_size", "The nearest is module.network.image_px"),
        ("64]", "46]", "image_px=46 is not one of"),
        ("values:", "vals:", "has no vals. The nearest is values"),
        ("{values: [32, 64]}", "[32, 64]", r"image_px: \{values: \[32, 64\]\}"),
        ("{values: [32, 64]}", "{min: 32.0, max: 64}", "grid needs a list of values"),
        ("{values: [32, 64]}", "{min: 64, max: 32}", "above its max"),
        ("values: [32, 64]", "distribution: loguniform, min: 1, max: 2", "nearest is log_uniform"),
        ("values: [32, 64]", "distribution: log_uniform_values, min: 0, max: 2", "above 0"),
        ("{value: data}", "{value: absent}", "absent/manifest.json does not exist"),
        ("{value: data}", "{value: videos}", "holds kind=videos, but kind=pairs is needed"),
        ("data: {", "weights: {value: 'wandb://a/b/c:v1'}\n  data: {", "W&B is offline"),
        ("data: {", "model: {value: meta}\n  data: {", "duplicate key"),
        ("method:", "early_terminate: {type: hyperband}\nmethod:", "early_terminate needs W&B's"),
        ("method:", "command: [sh, '${args}']\nmethod:", "not sh"),
        ("method:", "run_cap: 0\nmethod:", "run_cap must be"),
    ],
)
def test_a_mistake_is_refused_before_any_run(old, new, message, with_pairs):
    Path("s.yaml").write_text(GOOD.replace(old, new))
    with pytest.raises(ShowonceError, match=message):
        dispatch(["sweep", "s.yaml"])
    assert not Path("runs").exists()


def test_a_mistyped_setting_and_a_used_folder_are_refused(with_pairs):
    Path("s.yaml").write_text(GOOD)
    for argument, message in (("paralel=2", "nearest is parallel"), ("out=data", "not an empty")):
        with pytest.raises(ShowonceError, match=message):
            dispatch(["sweep", "s.yaml", argument])


def test_a_file_as_people_write_it_reads_the_same(tmp_path):
    nested = GOOD.replace(
        "module.network.image_px: {values: [32, 64]}",
        "module:\n    parameters:\n      network: {parameters: {image_px: {values: [32, 64]}}}",
    )
    with_command = GOOD + "command:\n- ${env}\n- python3\n- ${program}\n- ${args_no_hyphens}\n"
    read = []
    for text in (GOOD, nested, with_command, "\ufeff" + GOOD.replace("\n", "\r\n")):
        (tmp_path / "s.yaml").write_bytes(text.encode())
        read.append(read_sweep_file(tmp_path / "s.yaml"))
    assert all(each == read[0] for each in read)


@pytest.mark.parametrize(
    ("name", "numbers", "truth"),
    [
        ("uniform", {"min": 2, "max": 5}, stats.uniform(2, 3)),
        ("int_uniform", {"min": 2, "max": 5}, stats.randint(2, 6)),
        ("log_uniform", {"min": -3, "max": 0}, stats.loguniform(math.exp(-3), 1)),
        ("log_uniform_values", {"min": 1e-4, "max": 1}, stats.loguniform(1e-4, 1)),
        ("inv_log_uniform", {"min": 0, "max": 3}, stats.loguniform(math.exp(-3), 1)),
        ("inv_log_uniform_values", {"min": 0.1, "max": 1}, stats.loguniform(0.1, 1)),
        ("normal", {"mu": 1, "sigma": 2}, stats.norm(1, 2)),
        ("log_normal", {"sigma": 0.5}, stats.lognorm(0.5)),
        ("beta", {"a": 2, "b": 5}, stats.beta(2, 5)),
    ],
)
def test_distributions(name, numbers, truth):
    shares = np.random.default_rng(0).random(50)
    parameter = parameters_of(x={"distribution": name, **numbers})["x"]
    assert [parameter.at(share) for share in shares] == pytest.approx(truth.ppf(shares), 1e-5)


def test_grids_and_random_draws():
    parameters = parameters_of(
        a={"min": 1, "max": 2},
        b={"distribution": "q_uniform", "min": 0.1, "max": 0.3, "q": 0.1},
        c={"values": [None, [1], None], "probabilities": [0.1, 0.8, 0.1]},
    )
    grid = [(a, b, c) for a in (1, 2) for b in (0.1, 0.2, 0.3) for c in (None, [1])]
    assert [tuple(point.values()) for point in grid_points(parameters, None)] == grid
    assert len(grid_points(parameters, 5)) == 5
    drawn = [point_at(parameters, random_shares(parameters, 0, i)) for i in range(500)]
    assert all(tuple(point.values()) in grid for point in drawn)
    assert sum(point["c"] == [1] for point in drawn) == pytest.approx(400, abs=30)


def test_bayes_finds_better_points_than_chance_and_avoids_failures():
    parameters = parameters_of(x={"min": 0.0, "max": 1.0}, kind={"values": ["a", "crash", "b"]})

    def tried(shares):
        point = point_at(parameters, shares)
        return shares, None if point["kind"] == "crash" else abs(point["x"] - 0.3)

    def good(runs):
        return sum(loss is not None and loss < 0.1 for _, loss in runs)

    by_bayes = by_chance = 0
    for seed in range(3):
        chance = [tried(random_shares(parameters, seed, index)) for index in range(25)]
        runs = chance[:5]
        while len(runs) < 25:
            runs += map(tried, bayes_shares(parameters, seed, runs, 2))
        by_bayes, by_chance = by_bayes + good(runs[5:]), by_chance + good(chance[5:])
    assert by_bayes > 2 * by_chance
