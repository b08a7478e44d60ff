import pickle
from dataclasses import replace
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from showonce.core.errors import ShowonceError
from showonce.core.shards import Manifest, write_shard
from showonce.datamodules.data_sets import DataSets
from showonce.datamodules.samples import read_samples
from showonce.datamodules.settings import LoaderSettings
from showonce.datamodules.shards import ShardDataModule

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
PER_SAMPLE = 3


def make_examples(sample, rng, training):
    first, noise = PER_SAMPLE * int(sample["txt"]), rng.random()
    return [
        {"id": np.array(first + n), "noise": np.array(noise), "training": np.array(training)}
        for n in range(PER_SAMPLE)
    ]


def data_module(data, seed=0, make=make_examples, rank=0, ranks=1, **loader):
    settings = LoaderSettings(**{"batch_size": 4, "shuffle_buffer": 16, **loader})
    module = ShardDataModule(DataSets.open(str(data).split(",")), make, PER_SAMPLE, settings, seed)
    module.trainer = SimpleNamespace(global_rank=rank, world_size=ranks, global_step=0)
    return module


def batches(loader, steps_done=0, key="id"):
    if steps_done:
        loader = replace(loader, steps_done=lambda: steps_done)
    return [batch[key].tolist() for batch in loader]


def samples_in(epoch):
    return {number // PER_SAMPLE for batch in epoch for number in batch}


def uneven_shards(rng):
    return rng.integers(1, 9, rng.integers(1, 6)).tolist()


@pytest.mark.parametrize("seed", range(40))
def test_the_ranks_take_as_many_steps_and_see_every_example_once(numbered_data, seed):
    rng = np.random.default_rng(seed)
    sizes = uneven_shards(rng)
    folder, ranks = numbered_data(sizes), int(rng.integers(1, min(6, sum(sizes)) + 1))
    size, buffer = int(rng.integers(1, 12)), int(rng.integers(1, 60))
    modules = [
        data_module(folder, seed, rank=rank, ranks=ranks, batch_size=size, shuffle_buffer=buffer)
        for rank in range(ranks)
    ]
    steps = modules[0].steps_per_epoch(ranks)
    epochs = [batches(module.train_dataloader(), seed % 3 * steps) for module in modules]
    assert sorted(np.concatenate(list(chain(*epochs)))) == list(range(PER_SAMPLE * sum(sizes)))
    assert sum(len(samples_in(epoch)) for epoch in epochs) == sum(sizes)
    for module, epoch in zip(modules, epochs, strict=True):
        assert len(epoch) == len(module.train_dataloader()) == steps
        assert sum(len(batch) != size for batch in epoch) <= 1
        assert all(min(size, 2) <= len(batch) <= size + 1 + PER_SAMPLE for batch in epoch)


@pytest.mark.parametrize("seed", range(20))
def test_the_ranks_deal_out_the_validation_batches_of_one_process(numbered_data, seed):
    rng = np.random.default_rng(seed)
    folder, size = numbered_data([1], val=uneven_shards(rng)), int(rng.integers(1, 8))
    ranks, limit = int(rng.integers(2, 6)), int(rng.integers(1, 9)) if seed % 2 else None
    alone = batches(data_module(folder, batch_size=size).val_dataloader(), key="noise")[:limit]
    dealt = []
    for rank in range(ranks):
        module = data_module(folder, seed, rank=rank, ranks=ranks, batch_size=size)
        module.limit_val_batches = limit
        dealt.append(batches(module.val_dataloader(), key="noise"))
        assert len(dealt[-1]) == len(module.val_dataloader())
    assert dealt[0] and sorted(chain(*dealt)) == sorted(alone)


def test_fewer_samples_than_ranks_are_refused(numbered_data):
    with pytest.raises(ShowonceError, match="2 training samples, too few for 3 processes"):
        data_module(numbered_data([2])).steps_per_epoch(3)


@pytest.mark.parametrize("cores", [1, 1000])
@pytest.mark.parametrize(("sizes", "workers"), [([7, 2, 9], 1), ([7, 2, 9], 2), ([5], 4)])
def test_workers_change_no_batch(numbered_data, monkeypatch, sizes, workers, cores):
    monkeypatch.setattr("showonce.datamodules.workers.usable_cores", lambda: cores)

    def two_epochs(workers):
        module, seen = data_module(folder, workers=workers), []
        loader = module.train_dataloader()
        for _ in range(2):
            seen += [(batch["id"].tolist(), batch["noise"].tolist()) for batch in loader]
            module.trainer.global_step = len(seen)
        return seen, batches(module.val_dataloader(), key="noise")

    folder, state = numbered_data(sizes, val=[6, 3]), torch.get_rng_state()
    assert two_epochs(workers) == two_epochs(0)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("for_gpu", [False, True])
def test_batches_are_pinned_only_if_the_network_is_on_a_gpu(numbered_data, monkeypatch, for_gpu):
    pinned = []

    def loader(maker, sampler, pin_memory, **_):
        pinned.append(pin_memory)
        return (maker[group] for group in sampler)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("showonce.datamodules.workers.DataLoader", loader)
    module = data_module(numbered_data([2]))
    module.for_gpu = for_gpu
    assert batches(module.train_dataloader()) and batches(module.val_dataloader())
    assert pinned == [for_gpu] * 2


def test_no_batch_is_a_lone_example(numbered_data):
    epoch = batches(data_module(numbered_data([2, 1])).train_dataloader())
    assert [len(batch) for batch in epoch] == [4, 5]


def test_order_and_augmentation_follow_the_epoch_and_the_seed(numbered_data):
    folder = numbered_data([7, 7, 6])
    loader, same, other = (data_module(folder, seed).train_dataloader() for seed in (0, 0, 1))
    assert batches(loader) == batches(same)
    assert batches(loader) != batches(other)
    assert batches(loader) != batches(loader, len(loader))
    first, second = (set(np.concatenate(batches(loader, n, "noise"))) for n in (0, len(loader)))
    assert len(first) == len(second) == 20
    assert first.isdisjoint(second)


def test_the_buffer_mixes_shards_and_parts_the_examples_of_a_sample(numbered_data):
    def measure(shuffle_buffer):
        loader = data_module(folder, shuffle_buffer=shuffle_buffer).train_dataloader()
        epoch = np.array(batches(loader)) // PER_SAMPLE
        assert all(len(set(batch)) == len(batch) for batch in epoch)
        apart = [np.diff(np.nonzero(epoch == sample)[0]).min() for sample in range(200)]
        return np.median(apart), np.mean([len(set(batch // 20)) for batch in epoch])

    folder = numbered_data([20] * 10)
    assert measure(1) == (4, 1)
    steps_apart, shards_in_a_batch = measure(100)
    assert steps_apart > 16 and shards_in_a_batch > 2.5


@pytest.mark.parametrize(("rank", "ranks"), [(0, 1), (1, 2)])
def test_starting_at_any_step_gives_what_an_unbroken_run_sees(numbered_data, rank, ranks):
    module = data_module(numbered_data([7, 5, 7]), rank=rank, ranks=ranks)
    loader, unbroken = module.train_dataloader(), []
    for _ in range(2):
        unbroken += batches(loader, key="noise")
        module.trainer.global_step = len(unbroken)
    for done in range(1, len(unbroken)):
        end = (done // len(loader) + 1) * len(loader)
        assert batches(loader, done, "noise") == unbroken[done:end]


def test_validation_is_in_stored_order_and_can_name_its_samples(numbered_data):
    module = data_module(numbered_data([2], val=[4, 3]))
    assert np.concatenate(batches(module.val_dataloader())).tolist() == list(range(3000, 3021))
    assert not np.concatenate(batches(module.val_dataloader(), key="training")).any()
    for batch in module.unaugmented("val", keyed=True):
        ids = batch["id"].tolist()
        assert batch["origins"] == [(0, f"{n // PER_SAMPLE:06}", n % PER_SAMPLE) for n in ids]


def own_data(folder, train, val):
    """A data set whose samples are numbered from 5000, and from 6000 for validation."""
    folder.mkdir()
    manifest = Manifest("numbers", {}, train + val)
    for split, numbers in (("train", range(5000, 5000 + train)), ("val", range(6000, 6000 + val))):
        if numbers:
            samples = ((str(n), {"txt": b"%d" % n}) for n in numbers)
            manifest.shards.append(write_shard(folder / f"{split}.tar", split, samples))
    manifest.save(folder)
    return folder


@pytest.mark.parametrize(("own", "share"), [(3, "0.25"), (30, "25%"), (7, "0.6"), (30, "0.1")])
def test_a_share_holds_on_each_rank_and_all_through_the_epoch(numbered_data, tmp_path, own, share):
    data = f"{numbered_data([50, 70, 30])},{own_data(tmp_path / 'mine', own, 0)}@{share}"
    loaders = [
        data_module(data, rank=rank, ranks=2, batch_size=10).train_dataloader() for rank in (0, 1)
    ]
    epochs = [np.concatenate(batches(loader)) // PER_SAMPLE for loader in loaders]
    for part in (part for epoch in epochs for part in np.array_split(epoch, 3)):
        assert np.mean(part >= 5000) == pytest.approx(float(share.replace("%", "e-2")), abs=0.05)
    numbers, examples = np.unique(np.concatenate(epochs), return_counts=True)
    assert len(numbers) == 150 + own and examples.min() == PER_SAMPLE
    assert np.ptp(examples[:150]) <= PER_SAMPLE and np.ptp(examples[150:]) <= PER_SAMPLE
    noises = {n for loader in loaders for batch in batches(loader, key="noise") for n in batch}
    assert len(noises) * PER_SAMPLE == examples.sum()  # each repeat is augmented anew


def test_with_no_shares_a_mix_holds_each_sample_once(numbered_data, tmp_path):
    folders = [numbered_data([9, 4], val=[6]), own_data(tmp_path / "a", 5, 3)]
    mix = data_module(f"{folders[0]},{folders[1]}")
    for loader in (mix.train_dataloader(), mix.unaugmented("train")):
        samples = np.sort(np.concatenate(batches(loader)))[::PER_SAMPLE] // PER_SAMPLE
        assert samples.tolist() == [*range(13), *range(5000, 5005)]
    alone = [batches(data_module(folder).val_dataloader(), key="noise") for folder in folders]
    together = batches(mix.val_dataloader(), key="noise")
    assert sorted(np.concatenate(together)) == sorted(np.concatenate(alone[0] + alone[1]))


def test_a_mix_that_cannot_work_is_refused(numbered_data, tmp_path):
    rendered, held_out = numbered_data([9]), own_data(tmp_path / "held", 0, 3)
    assert len(data_module(f"{rendered},{held_out}").unaugmented("val")) == 5
    with pytest.raises(ShowonceError, match="held has no training samples"):
        data_module(f"{rendered},{held_out}@0.5").train_dataloader()
    with pytest.raises(ShowonceError, match="Raise the smallest share"):
        data_module(f"{rendered}@1e-9,{own_data(tmp_path / 'a', 1, 1)}").train_dataloader()

    def sized(sample, rng, training):
        return [{"image": np.zeros((2, 2 + (int(sample["txt"]) >= 6000)))}] * PER_SAMPLE

    with pytest.raises(ShowonceError, match=r"image have the shapes \(2, 2\) and \(2, 3\)"):
        list(data_module(f"{rendered},{held_out}", make=sized).val_dataloader())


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
    module = data_module(folder, workers=workers)
    module.verify("train")
    loader = module.train_dataloader()
    shard = folder / "train1.tar"
    shard.write_bytes(shard.read_bytes()[:2048])
    with pytest.raises(ShowonceError, match=r"train1\.tar is truncated") as error:
        batches(loader)
    assert "\n" not in str(error.value)


def test_a_wrong_count_of_examples_is_not_ignored(numbered_data):
    data = data_module(numbered_data([2]), make=lambda *args: make_examples(*args)[1:])
    with pytest.raises(RuntimeError, match="gave 2 examples, not 3"):
        batches(data.train_dataloader())
