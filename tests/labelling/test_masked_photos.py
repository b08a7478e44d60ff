"""Importing photos with masks, and training on them."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from showonce.commands.main import dispatch
from showonce.core.errors import ShowonceError
from showonce.core.pairs import FIRST_BYSTANDER_ID, decode_pairs
from showonce.core.shards import read_manifest
from showonce.datagen.importers.mask_files import read_mask
from showonce.datamodules.augment import reference_weights
from showonce.datamodules.matcher_examples import MatcherExamples
from showonce.datamodules.samples import read_samples

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}
ON_TABLE = [("red", "green", "blue"), ("green", "red", "blue"), ("blue", "red"), ("blue", "green")]
DISC = cv2.circle(np.zeros((60, 80), np.uint8), (30, 30), 18, 1, -1)


@pytest.fixture
def folder(recordings):
    """Photos of two shapes, one of them turned by its EXIF tag, with masks/OBJECT/PHOTO.png."""
    rows = ["photo,object,mask,reference,split"]
    for number, names in enumerate(ON_TABLE):
        discs = [(70 + 90 * i, 80 + 40 * number, 35, COLOURS[x]) for i, x in enumerate(names)]
        size = (360, 640) if number == 1 else (400, 300)
        masks = recordings.photo(f"{number}.jpg", discs, size, is_turned=number == 1)
        for name, mask in zip(names, masks, strict=True):
            (recordings.folder / "masks" / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask).save(recordings.folder / f"masks/{name}/{number}.png")
            rows.append(f"{number}.jpg,{name},masks/{name}/{number}.png,,")
    (recordings.folder / "masks.csv").write_text("\n".join(rows) + "\n")
    return recordings.folder


def imported(folder, labels="masks.csv", out="out"):
    dispatch(["import", "kind=pairs", f"labels={folder / labels}", f"out={folder.parent / out}"])
    return folder.parent / out


def samples(out, split):
    return [x for shard in read_manifest(out).split(split) for x in read_samples(out, shard)]


def rewrite(folder, old, new):
    (folder / "masks.csv").write_text((folder / "masks.csv").read_text().replace(old, new, 1))


def test_masks_lie_on_their_objects_and_no_object_is_sought_in_two_splits(folder):
    rewrite(folder, "blue/2.png,,", "blue/2.png,yes,val")
    out = imported(folder)
    for split, names in (("train", {"red", "green"}), ("val", {"blue"})):
        sought = set()
        for pairs in map(decode_pairs, samples(out, split)):
            assert pairs.bottleneck.mask.any() and pairs.live[0].mask.any()
            assert not any(view.mask.any() for view in pairs.live[1:])
            for view in pairs.views:
                for number in np.flatnonzero(reference_weights(view.instances)):
                    sought.add(name := pairs.object_names[number - 1])
                    colour = view.image[view.instances == number].mean(axis=0)
                    assert colour == pytest.approx(COLOURS[name], abs=12)
            assert max(view.instances.max() for view in pairs.views) >= FIRST_BYSTANDER_ID
        assert sought == names
    references = [decode_pairs(sample).bottleneck for sample in samples(out, "val")]
    assert [len(np.unique(view.instances)) for view in references] == [3, 3, 3]
    assert all(view.mask[128, 56] for view in references)
    dispatch(["inspect", str(out)])


def test_a_folder_of_masks_gives_what_its_table_gives(folder):
    by_table, by_folder = imported(folder), imported(folder, "masks", "other")
    assert read_manifest(by_table).shards == read_manifest(by_folder).shards


def paletted(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(colours)
    return picture


@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(DISC),
        Image.fromarray(DISC * np.uint16(65535)),
        Image.fromarray(DISC[..., None] * np.uint8([128, 0, 0])),
        Image.fromarray(DISC[..., None] * np.uint8([0, 0, 0, 255])),
        Image.fromarray(cv2.GaussianBlur(255 * DISC, (3, 3), 0.6)),
        paletted(DISC, [0, 0, 0, 128, 0, 0]),
        paletted(1 - DISC, [255, 255, 255, 0, 0, 0]),
    ],
)
def test_masks_from_other_programs_are_read_alike(tmp_path, picture):
    picture.save(tmp_path / "mask.png")
    assert (read_mask(tmp_path / "mask.png") == DISC).all()


@pytest.mark.parametrize("levels", [(1, 2), (128, 255), ((255, 0, 0), (0, 255, 0))])
def test_a_mask_of_several_objects_must_say_which_is_meant(tmp_path, levels):
    pixels = np.multiply.outer(DISC, np.uint8(levels[0]))
    pixels[:9, 60:] = levels[1]
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    with pytest.raises(ShowonceError, match="several"):
        read_mask(tmp_path / "mask.png")
    if pixels.ndim == 2:
        assert (read_mask(tmp_path / "mask.png", levels[0]) == DISC).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("masks/red/1.png", "masks/red/0.png", "EXIF"),
        ("masks/red/0.png", "masks/green/0.png", "same outline"),
        ("masks/red/0.png", "inverted.png", "white, on black"),
        ("masks/red/0.png", "0.jpg", "must be a PNG"),
        ("masks/red/0.png", "", "row 2: there is no mask"),
        ("0.jpg,red", "9.jpg,red", "row 2: there is no photo"),
        ("0.jpg,red", "0.jpg,Green", "two masks"),
        ("red/0.png,,", "red/0.png,maybe,", "Write yes"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_written(folder, old, new, message):
    Image.fromarray(~np.array(Image.open(folder / "masks/red/0.png"))).save(folder / "inverted.png")
    rewrite(folder, old, new)
    with pytest.raises(ShowonceError, match=message):
        imported(folder)
    assert not (folder.parent / "out").exists()


def test_the_matcher_does_not_take_an_object_in_another_sample_for_a_wrong_one(folder):
    import torch

    from showonce.experiments.models import find_model

    file = find_model("matcher").file
    module, logged = file.Module(file.Settings()).eval(), {}
    module.log_dict = lambda scores, **_: logged.update(scores)
    sample = samples(imported(folder), "val")[0]
    (example,) = MatcherExamples(1)(sample, np.random.default_rng(0), False)

    def loss(copies, **changes):
        batch = {key: np.stack([value] * copies) for key, value in (example | changes).items()}
        with torch.no_grad():
            module.validation_step({key: torch.from_numpy(x) for key, x in batch.items()})
        return float(logged["val/loss"])

    assert loss(2) == pytest.approx(loss(1), rel=1e-3)
    assert loss(2, identities=np.zeros(1, np.int64)) > loss(1) + 0.01


def test_photos_fine_tune_the_shipped_segmenter_and_not_the_servoer(folder, tmp_path):
    data = f"data={imported(folder)}"
    few = ["weights=shipped", "trainer.max_steps=1", "loader.batch_size=2", "loader.workers=0"]
    with pytest.raises(ShowonceError, match="no servo labels"):
        dispatch(["train", "model=servoer", data, f"out={tmp_path / 'run'}", *few])
    dispatch(["train", "model=segmenter", data, f"out={tmp_path / 'run'}", *few])
    scoring = [f"weights={tmp_path / 'run'}", f"out={tmp_path / 'score'}", "loader.workers=0"]
    dispatch(["evaluate", "model=segmenter", data, *scoring])
    (summary,) = json.loads((tmp_path / "score/summary.json").read_text())
    assert summary["metrics"]["val/object_iou"] > 0.7  # one step from scratch finds nothing
