"""Meta-training through the real commands and Lightning's loops."""

import json

import numpy as np
import pytest
import torch
import yaml

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS
from showonce.configs.models.meta import ExampleSettings
from showonce.core.episodes import decode_task
from showonce.core.images import read_image
from showonce.core.shards import read_manifest
from showonce.datamodules.data_sets import DataSets
from showonce.datamodules.episode_augment import corrupted, varied
from showonce.datamodules.meta_examples import MetaExamples
from showonce.datamodules.samples import read_samples
from showonce.experiments.hardware import HardwareSettings, make_trainer
from showonce.experiments.train_settings import read_train_settings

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


def test_it_learns_from_either_demonstrator_and_only_by_adapting(flat_data, run, tmp_path):
    dispatch(["evaluate", "model=meta", f"weights={run}", f"data={flat_data}", f"out={tmp_path}"])
    metrics = json.loads((tmp_path / "summary.json").read_text())[0]["metrics"]
    assert min(metrics[f"val/set{n}"] for n in (1, 2, 3)) > 0.85
    assert metrics["val/unadapted"] < 0.5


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
