import pickle
from dataclasses import replace

import numpy as np
import pytest

from showonce.core.errors import ShowonceError
from showonce.core.shards import read_manifest, write_shard
from showonce.datamodules.samples import read_samples
from showonce.datamodules.shards import LoaderSettings, ShardDataModule

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
PER_SAMPLE = 3


def make_examples(sample, rng, training):
    first, noise = PER_SAMPLE * int(sample["txt"]), rng.random()
    return [
        {"id": np.array(first + n), "noise": np.array(noise), "training": np.array(training)}
        for n in range(PER_SAMPLE)
    ]


def data_module(folder, seed=0, make=make_examples, **loader):
    settings = LoaderSettings(**{"batch_size": 4, "shuffle_buffer": 16, **loader})
    return ShardDataModule(folder, read_manifest(folder), make, PER_SAMPLE, settings, seed)


def batches(loader, steps_done=0, key="id"):
    return [batch[key].tolist() for batch in replace(loader, steps_done=lambda: steps_done)]


@pytest.mark.parametrize("seed", range(12))
def test_every_example_comes_once_in_exactly_len_batches(numbered_data, seed):
    rng = np.random.default_rng(seed)
    sizes, batch_size = rng.integers(1, 9, rng.integers(1, 6)).tolist(), int(rng.integers(2, 12))
    data = data_module(numbered_data(sizes), seed, batch_size=batch_size, workers=seed % 6)
    loader = data.train_dataloader()
    epoch = batches(loader)
    assert sorted(np.concatenate(epoch)) == list(range(PER_SAMPLE * sum(sizes)))
    assert len(epoch) == len(loader)
    assert sum(len(batch) != batch_size for batch in epoch) <= 1


@pytest.mark.parametrize("workers", [0, 3, 5])
def test_no_batch_is_a_lone_example(numbered_data, workers):
    epoch = batches(data_module(numbered_data([2, 1]), workers=workers).train_dataloader())
    assert [len(batch) for batch in epoch] == [4, 5]
    assert sorted(np.concatenate(epoch)) == list(range(9))


@pytest.mark.parametrize("workers", [0, 2])
def test_order_and_augmentation_follow_the_epoch_and_the_seed(numbered_data, workers):
    folder = numbered_data([7, 7, 6])
    loader, same, other = (
        data_module(folder, seed, workers=workers).train_dataloader() for seed in (0, 0, 1)
    )
    assert batches(loader) == batches(same)
    assert batches(loader) != batches(other)
    assert batches(loader) != batches(loader, len(loader))
    first, second = (set(np.concatenate(batches(loader, n, "noise"))) for n in (0, len(loader)))
    assert len(first) == len(second) == 20
    assert first.isdisjoint(second)


def test_the_buffer_parts_the_examples_of_a_sample(numbered_data):
    def neighbours(shuffle_buffer):
        loader = data_module(folder, shuffle_buffer=shuffle_buffer).train_dataloader()
        return np.mean(np.diff(np.concatenate(batches(loader)) // PER_SAMPLE) == 0)

    folder = numbered_data([50, 50])
    assert neighbours(1) > 0.6
    assert neighbours(100) < 0.1


@pytest.mark.parametrize("workers", [0, 3])
def test_starting_in_mid_epoch_gives_the_rest_of_that_epoch(numbered_data, workers):
    loader = data_module(numbered_data([7, 5, 6]), workers=workers).train_dataloader()
    second_epoch = batches(loader, len(loader))
    for done in (1, 5, len(loader) - 1):
        assert batches(loader, len(loader) + done) == second_epoch[done:]


def test_validation_is_the_same_for_any_seed_and_workers(numbered_data):
    folder = numbered_data([2], val=[4, 3])
    a, b = data_module(folder).val_dataloader(), data_module(folder, 5, workers=2).val_dataloader()
    assert np.concatenate(batches(a)).tolist() == list(range(3000, 3021))
    assert sorted(batches(a, key="noise")) == sorted(batches(b, key="noise"))
    assert not np.concatenate(batches(a, key="training")).any()


def test_shards_are_bytes_whatever_their_names(tmp_path):
    folder = tmp_path / "pipe:{a,b}::#?"
    folder.mkdir()
    sample = {"pkl": pickle.dumps([1]), "image0.jpg": b"not decoded"}
    assert read_samples(folder, write_shard(folder / "a.tar", "val", [("0", sample)])) == [sample]


def test_a_shard_that_is_not_in_the_manifest_yet_is_left_alone(numbered_data):
    folder = numbered_data([2])
    (folder / "train1.tar").write_bytes(b"still being written")
    data = data_module(folder)
    data.verify("train", "val")
    assert sorted(np.concatenate(batches(data.train_dataloader()))) == list(range(6))


def test_a_split_with_no_shards_yet_is_refused(numbered_data):
    with pytest.raises(ShowonceError, match=r"manifest\.json lists no train shards"):
        data_module(numbered_data([])).verify("train")


@pytest.mark.parametrize("workers", [0, 2])
def test_a_shard_cut_between_members_gives_one_line(numbered_data, workers):
    folder = numbered_data([4, 4])
    loader = data_module(folder, workers=workers).train_dataloader()
    shard = folder / "train1.tar"
    shard.write_bytes(shard.read_bytes()[:2048])
    with pytest.raises(ShowonceError, match=r"train1\.tar is truncated") as error:
        batches(loader)
    assert "\n" not in str(error.value)


def test_a_wrong_count_of_examples_is_not_ignored(numbered_data):
    data = data_module(numbered_data([2]), make=lambda *args: make_examples(*args)[1:])
    with pytest.raises(RuntimeError, match="gave 2 examples, not 3"):
        batches(data.train_dataloader())
