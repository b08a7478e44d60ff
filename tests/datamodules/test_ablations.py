"""What the segmenter's studies rest on: subsets, switches for augmentation, and fixed pairs."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from showonce.commands.main import dispatch
from showonce.configs.models.segmenter import Augmentation, SegmenterSettings
from showonce.core.errors import ShowonceError
from showonce.core.images import encode_jpeg, read_image, write_image
from showonce.core.pairs import encode_photos
from showonce.datagen.assets import Assets
from showonce.datagen.pair_scenes import sample_pair_scene
from showonce.datagen.settings import PairSettings
from showonce.datamodules.data_sets import DataSets
from showonce.datamodules.segmenter_examples import SegmenterExamples
from showonce.datamodules.settings import LoaderSettings
from showonce.datamodules.shards import ShardDataModule

COLOURS = {"red mug": (200, 30, 30), "grüne Tasse": (30, 200, 30)}


def disc(x_px):
    return cv2.circle(np.zeros((48, 64), np.uint8), (x_px, 24), 9, 1, -1)


def test_a_smaller_training_set_is_the_start_of_a_larger_one(numbered_data):
    first, second = numbered_data((4, 4, 3)), numbered_data((2,), name="other")

    def seen(folders, count):
        module = ShardDataModule(
            DataSets.open(list(map(str, folders))),
            lambda sample, *_: [{"id": np.array(int(sample["txt"]))}],
            1,
            LoaderSettings(batch_size=2, train_samples=count),
        )
        assert sum(len(batch["id"]) for batch in module.val_dataloader()) == 3 * len(folders)
        return sorted(n for batch in module.train_dataloader() for n in batch["id"].tolist())

    for count in (3, 6, 11):
        assert seen([first], count) == list(range(count))
    assert seen([first, second], 5) == [0, 0, 1, 1, 2, 3, 4]
    with pytest.raises(ShowonceError, match="only 11"):
        seen([first], 12)


def test_augmentation_can_leave_out_the_light_and_the_distractors():
    grey = encode_jpeg(np.full((48, 64, 3), 120, np.uint8))
    sample = encode_photos([(grey, disc(32))] * 2, ["disc"])
    network = SegmenterSettings(crop_reference=False)

    def variety(**switches):
        make = SegmenterExamples(network, 200, (64, 48), (1, 1), Augmentation(**switches))
        examples = make(sample, np.random.default_rng(0), True)
        lives = np.array([example["live"] for example in examples])
        shown = np.array([example["reference"][..., :3] for example in examples])
        unevenness = np.median(cv2.blur(lives.mean(3).reshape(200, -1), (9, 1)).std(1))
        cluttered = sum(example["labels"][1].sum() > disc(32).sum() for example in examples)
        return unevenness, shown.max(0).mean(), cluttered

    uneven, brightest, cluttered = variety()
    assert uneven > 5 and brightest > 200 and cluttered > 0
    uneven, brightest, _ = variety(lights=False)
    assert uneven < 2 and brightest < 160
    assert variety(distractors=False)[2] == 0


def test_a_lone_bottleneck_shows_only_the_target():
    def objects_shown(settings):
        scenes = (sample_pair_scene(settings, Assets(), "train", index) for index in range(3))
        return max(
            sum(pose is not None for pose in scene.views[0].world_T_models[: scene.object_count])
            for scene in scenes
        )

    settings = PairSettings(out=Path("unused"), live_views=1)
    assert objects_shown(settings) > 1 == objects_shown(replace(settings, lone_bottleneck=True))


@pytest.fixture
def index(tmp_path):
    """Each object has two photos of its own, and shares one."""
    folder, listed = tmp_path / "photos", []
    folder.mkdir()

    def photo(name, places):
        image, entries = np.full((48, 64, 3), 90, np.uint8), {}
        for thing, x_px in places.items():
            image[disc(x_px) > 0] = COLOURS[thing]
            write_image(folder / f"{name}-{x_px}.png", disc(x_px) > 0)
            entries[thing] = {"image": f"{name}.png", "mask": f"{name}-{x_px}.png"}
        write_image(folder / f"{name}.png", image)
        return entries

    table = photo("table", dict(zip(COLOURS, (15, 48), strict=True)))
    for number, thing in enumerate(COLOURS):
        references = [photo(f"{number}{x_px}", {thing: x_px})[thing] for x_px in (28, 36)]
        listed.append({"object": thing, "references": references, "queries": [table[thing]]})
    (folder / "index.json").write_text(json.dumps(listed))
    return folder / "index.json"


def test_a_network_from_scratch_is_scored_on_every_pair_of_an_index(index, tmp_path):
    pairs, run, scores = tmp_path / "pairs", tmp_path / "run", tmp_path / "scores"
    importing = ["kind=pairs", f"labels={index}", "every_reference=true", "val_fraction=1"]
    dispatch(["import", *importing, f"out={pairs}"])
    rendered = Path(__file__).parents[1] / "formats/files/0.1.0/pairs"
    few = ["preset=reduced", "trainer.max_steps=1", "loader.batch_size=2", "loader.train_samples=1"]
    dispatch(["train", "model=segmenter", f"data={rendered}", f"out={run}", *few])
    with pytest.raises(ShowonceError, match="train_samples cannot change"):
        dispatch(["train", f"resume={run}", "loader.train_samples=2"])
    fixed = ["module.fixed_pairs=true", "module.examples_per_scene=1", f"weights={run}"]
    dispatch(["evaluate", "model=segmenter", f"data={pairs}", f"out={scores}", *fixed])

    folder = scores / "predictions"
    lines = list(map(json.loads, (folder / "predictions.jsonl").read_text().splitlines()))
    expected = [(thing, cluttered) for thing in COLOURS for cluttered in (False, True)] * 2
    assert sorted((line["object"], line["distractors"]) for line in lines) == sorted(expected)
    for line in lines:
        truth = read_image(folder / line["true_target"]).any(axis=2)
        colour = np.median(read_image(folder / line["image"])[truth], axis=0)
        assert line["present"] and colour == pytest.approx(COLOURS[line["object"]], abs=15)
        shown = cv2.imread(str(folder / line["reference"]), cv2.IMREAD_UNCHANGED)
        assert shown[..., 3].min() == 255  # the network was given no mask

    control = [f"out={tmp_path}/control", "module.wrong_references=true", *fixed]
    dispatch(["evaluate", "model=segmenter", f"data={pairs}", *control])
    given = [read_image(tmp_path / "control/predictions" / line["reference"]) for line in lines]
    own = [read_image(folder / line["reference"]) for line in lines]
    assert np.array_equal(given, np.roll(own, 4, axis=0)) and not np.array_equal(given, own)


@pytest.mark.parametrize("text", ["{", "[1]", '[{"object": "mug", "references": []}]'])
def test_a_faulty_index_is_refused_before_anything_is_written(tmp_path, text):
    (tmp_path / "index.json").write_text(text)
    with pytest.raises(ShowonceError, match="must be a JSON list"):
        dispatch(["import", "kind=pairs", f"labels={tmp_path}/index.json", f"out={tmp_path}/out"])
    assert not (tmp_path / "out").exists()
