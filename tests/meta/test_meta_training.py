"""Meta-training through the real commands and Lightning's loops."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS
from showonce.configs.models.meta import ExampleSettings
from showonce.core.episodes import decode_task
from showonce.core.errors import ShowonceError
from showonce.core.images import read_image
from showonce.core.shards import read_manifest
from showonce.datamodules.data_sets import DataSets
from showonce.datamodules.episode_augment import corrupted, varied
from showonce.datamodules.meta_examples import MetaExamples
from showonce.datamodules.samples import read_samples
from showonce.experiments.hardware import HardwareSettings, make_trainer
from showonce.experiments.train_settings import read_train_settings
from showonce.networks.meta.goals import goals_of

BASELINES = sorted((CONFIGS / "train" / "meta" / "baselines").glob("*.yaml"))
SMALL_PAPER = [
    "preset=paper",
    "module.network.width_px=64",
    "module.network.height_px=64",
    "module.network.stem_stride=8",
    "loader.workers=0",
]


def trained(data, out, *options):
    dispatch(["train", "model=meta", f"data={data}", f"out={out}", *options])
    return yaml.safe_load((out / "recipe.yaml").read_text())["metrics"]


@pytest.fixture(scope="module")
def run(flat_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("meta")
    options = "trainer.max_steps=60 trainer.limit_val_batches=8 module.examples.augmentation=none"
    trained(flat_data, out, "preset=smoke", *options.split())
    return out


@pytest.fixture(scope="module")
def samples(flat_data):
    return read_samples(flat_data, read_manifest(flat_data).split("val")[0])


def scored(run, data, out, *options):
    dispatch(["evaluate", "model=meta", f"weights={run}", f"data={data}", f"out={out}", *options])
    return json.loads((out / "summary.json").read_text())[0]["metrics"]


def test_it_learns_from_either_demonstrator_and_only_by_adapting(flat_data, run, tmp_path):
    metrics = scored(run, flat_data, tmp_path, "module.scoring.feature_maps=true")
    assert min(metrics[f"val/set{n}"] for n in (1, 2, 3)) > 0.85
    assert metrics["val/unadapted"] < 0.5
    assert metrics["val/chance"] == pytest.approx(1 / 3)
    assert min(metrics[f"val/{name}"] for name in ("focused", "head1", "head2")) > 0.7
    picture = read_image(tmp_path / "pictures" / "00.png")
    assert picture.shape == (4 * 64, 3 * 64, 3)
    assert not np.array_equal(picture[128:192], picture[192:])


def test_the_metrics_by_background_agree_with_the_predictions(
    flat_data, run, tmp_path, monkeypatch
):
    def often_wrong(*arguments):
        """Or all the metrics would be the same."""
        goals = goals_of(*arguments)
        kept = torch.rand(*goals.points.shape[:-1], 1, generator=coin) < 0.5
        return replace(goals, points=goals.points * kept)

    coin = torch.Generator().manual_seed(0)
    monkeypatch.setattr("showonce.lightning_modules.meta.goals_of", often_wrong)
    metrics = scored(run, flat_data, tmp_path, "module.scoring.head=fcl")
    lines = (tmp_path / "predictions" / "predictions.jsonl").read_text().splitlines()
    located = np.array([json.loads(line)["located"] for line in lines])[..., :-1]
    assert 0 < located.mean() < 0.8
    plain = np.arange(len(located)) % 3 > 0
    for n in range(3):
        for name, tasks in (("plain", plain), ("complex", ~plain)):
            assert metrics[f"val/set{n + 1}_{name}"] == pytest.approx(located[tasks, n].mean())
    assert metrics["val/set2_and_3"] == pytest.approx(located[:, 1:].mean())


def test_a_head_that_does_not_learn_is_not_scored():
    words = "model=meta data=. out=. module.losses.fcl=0 module.scoring.head=fcl"
    with pytest.raises(ShowonceError, match=r"head=fcl needs module\.losses\.fcl"):
        read_train_settings(words.split())


def test_heat_maps_before_and_after_go_to_wandb(run):
    assert list(run.glob("wandb/offline-run-*/files/media/images/predictions*"))
    picture = read_image(run / "pictures" / "00.png")
    assert picture.shape == (128, 192, 3)
    assert not np.array_equal(picture[64:, 64:128], picture[64:, 128:])


def test_in_trainer_test_another_demonstration_gives_another_answer(flat_data, run):
    model, settings = read_train_settings([f"resume={run}"])
    module = model.module(settings.module, run)
    data = model.data(settings.module, DataSets.open([str(flat_data)]), settings.loader)
    batches = list(data.val_dataloader())
    swapped = [batch | {"keyframes": batch["keyframes"].roll(1, 0)} for batch in batches]
    trainer = make_trainer(HardwareSettings(precision="32-true"))
    own, other = (
        trainer.test(module, torch.utils.data.DataLoader(each, None), verbose=False)[0]
        for each in (batches, swapped)
    )
    assert own["test/located"] > 0.9
    assert other["test/located"] < 0.5


@pytest.mark.parametrize("baseline", BASELINES, ids=lambda path: path.stem)
def test_a_baseline_trains_through_its_inner_loss(flat_data, baseline):
    words = ["model=meta", *SMALL_PAPER, f"config={baseline}", "module.network.width=8"]
    model, settings = read_train_settings([*words, "loader.batch_size=2", "data=.", "out=."])
    module = model.module(settings.module, None)
    data = model.data(settings.module, DataSets.open([str(flat_data)]), settings.loader)
    before = module.network.deblock_bias.detach().clone()
    make_trainer(settings.trainer, max_steps=2, limit_val_batches=0).fit(module, data)
    assert all(parameter.isfinite().all() for parameter in module.parameters())
    assert not torch.equal(module.network.deblock_bias, before)


@pytest.mark.parametrize("augment", [corrupted, varied])
def test_labels_follow_the_augmented_picture(samples, augment):
    rng = np.random.default_rng(0)
    for sample in samples:
        episode = decode_task(sample).episodes[0]
        shot = augment(episode, [episode.image(n) for n in range(3)], (128, 96), rng)  # padded
        x, y = (shot.points(episode.target.centre_px) * [128, 96]).astype(int)
        first, _, last = (np.median(i[y - 2 : y + 3, x - 2 : x + 3], (0, 1)) for i in shot.images)
        assert np.ptp(first) > 60  # a coloured square
        assert last.min() > 110  # under the white disc


def test_training_on_people_adapts_to_no_robot_even_if_they_are_too_few(samples):
    make = MetaExamples(ExampleSettings(humans=3, robots=0, absent_share=0), (64, 64))
    for sample in samples[:8]:
        tables = make(sample, np.random.default_rng(0), True)[0]["tables"]
        kinds = [decode_task(sample).episodes[table].demonstrator for table in tables]
        assert kinds == ["human", "human", "human", "robot"]  # the last is the query


def test_rdaml_weighs_one_person_and_one_robot(samples):
    make = MetaExamples(ExampleSettings(lone_share=0), (64, 64))
    rng = np.random.default_rng(0)
    mixtures = np.concatenate([make(sample, rng, True)[0]["mixtures"] for sample in samples])
    humans, robots = mixtures[:, :2], mixtures[:, 2:]
    assert ((humans > 0).sum(1) == 1).all()
    assert ((robots > 0).sum(1) == 1).all()
    shares = humans.sum(1) / mixtures.sum(1)
    assert shares.min() < 0.15
    assert shares.max() > 0.85
