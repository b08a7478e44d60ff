"""Batches from webdataset shards: the same ones, in the same order, however many workers read."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice, tee

import numpy as np
from lightning import LightningDataModule

from ..core.arrays import Array
from ..core.errors import ShowonceError
from .batches import Batch, BatchMaker, Example, Group, MakeExamples
from .data_sets import DataSets
from .epochs import Cut, Step, stored_line, training_line
from .samples import ShardIndex
from .settings import LoaderSettings
from .workers import Workers, made_by_workers

__all__ = ["Batch", "Example", "MakeExamples", "ShardDataModule"]

# A step, and its group if no earlier step has had it made.
type _Order = tuple[Step, Group | None]


class _Split:
    """Finds a split's samples by number. A shard is verified and indexed when first needed."""

    def __init__(self, data: DataSets, name: str) -> None:
        self.shards = data.shards(name)
        self._starts = np.cumsum([0, *(shard.samples for _, shard in self.shards)])
        counts = [len(member.manifest.split(name)) for member in data]
        # Per shard: its data set, and its number there.
        self._homes = [(home, n) for home, shards in enumerate(counts) for n in range(shards)]
        self._indices: dict[int, ShardIndex] = {}

    def index(self, shard: int) -> ShardIndex:
        if shard not in self._indices:
            self._indices[shard] = ShardIndex(*self.shards[shard])
        return self._indices[shard]

    def group(self, samples: Array, batches: int, seeds: list[list[int]] | None = None) -> Group:
        """With no seeds, a sample's is the same whichever other data sets are mixed in."""
        shards = np.searchsorted(self._starts, samples, "right") - 1
        found = list(zip(shards.tolist(), (samples - self._starts[shards]).tolist(), strict=True))
        return Group(
            [self.index(shard)[row] for shard, row in found],
            seeds or [[0, 0, self._homes[shard][1], row, 1] for shard, row in found],
            [self._homes[shard][0] for shard, _ in found],
            batches,
        )


def _orders(steps: Iterable[Step], group: Callable[[int], Group]) -> Iterator[_Order]:
    made: set[int] = set()
    for step in steps:
        yield step, None if step.group in made else group(step.group)
        made.add(step.group)


def _batches(orders: Iterable[_Order], maker: BatchMaker, workers: Workers) -> Iterator[Batch]:
    ahead, orders = tee(orders)
    made = made_by_workers((group for _, group in ahead if group), maker, workers)
    held: dict[Step, Batch] = {}
    for step, group in orders:
        if group:
            if isinstance(batches := next(made), ShowonceError):
                raise batches
            held |= {Step(step.group, n): batches[n] for n in range(step.batch, len(batches))}
        yield held.pop(step)


@dataclass
class TrainingLoader:
    """Iterates from the place that `steps_done` implies, so a resumed run sees the same batches."""

    data: DataSets
    split: _Split
    maker: BatchMaker
    workers: Workers
    settings: LoaderSettings
    seed: int
    cut: Cut
    steps_done: Callable[[], int]
    # By the step that comes next. The workers run on into the next epoch, so it starts at once.
    _paused: dict[int, Iterator[Batch]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        # Left to the garbage collector, the workers' queues would close first, and each worker
        # would be waited for in vain. So they are held from outside, and hold a copy of this.
        weakref.finalize(self, self._paused.clear)

    def __len__(self) -> int:
        return self.cut.batches

    def __iter__(self) -> Iterator[Batch]:
        start = self.steps_done()
        stop = start + len(self) - start % len(self)
        batches = self._paused.pop(start, None) or _batches(
            replace(self, steps_done=int)._orders_from(start), self.maker, self.workers
        )
        self._paused.clear()
        self._paused[stop] = batches
        yield from islice(batches, stop - start)

    def stop_workers(self) -> None:
        self._paused.clear()

    def _orders_from(self, step: int) -> Iterator[_Order]:
        first_epoch, skipped = divmod(step, len(self))
        for epoch in count(first_epoch):
            yield from self._epoch(epoch, skipped if epoch == first_epoch else 0)

    def _epoch(self, epoch: int, skipped: int) -> Iterator[_Order]:
        buffer, cut = self.settings.shuffle_buffer, self.cut
        line = training_line(self.data, buffer, np.random.default_rng([self.seed, epoch]))

        def group(number: int) -> Group:
            seeds = [[self.seed, epoch, at, 2] for at in cut.places(number)]
            return self.split.group(line[cut.places(number)], cut.batches_of(number), seeds)

        return _orders(islice(cut.steps(buffer), skipped, None), group)


@dataclass(frozen=True)
class FixedLoader:
    """Some or all of a split's batches, unaugmented and the same every time."""

    split: _Split
    maker: BatchMaker
    workers: Workers
    line: Array
    cut: Cut
    steps: list[Step]

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Batch]:
        groups = len({step.group for step in self.steps})
        workers = replace(self.workers, count=min(self.workers.count, groups))
        return _batches(_orders(self.steps, self._group), self.maker, workers)

    def _group(self, number: int) -> Group:
        return self.split.group(self.line[self.cut.places(number)], self.cut.batches_of(number))


class ShardDataModule(LightningDataModule):
    """The shards that the manifests list. A data set that is growing lists its finished ones.

    `make_examples(sample, rng, training)` turns a sample into exactly `per_sample` examples.
    Validation examples depend on neither the seed nor the epoch.
    """

    def __init__(
        self,
        data: DataSets,
        make_examples: MakeExamples,
        per_sample: int,
        settings: LoaderSettings,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.sets = data.limited(settings.train_samples)
        self.limit_val_batches: int | None = None  # over all ranks together
        self.for_gpu = False  # whether the batches will go to one
        self._make_examples, self._per_sample = make_examples, per_sample
        self._settings, self._seed = settings, seed
        self._splits: dict[str, _Split] = {}
        self._training: TrainingLoader | None = None

    def verify(self, *splits: str) -> None:
        """Fails now, and not hours into a run, if a split is empty or a shard is damaged."""
        for split in map(self._split, splits):
            for shard in range(len(split.shards)):
                split.index(shard)

    def steps_per_epoch(self, ranks: int = 1) -> int:
        return self._training_cut(0, ranks).batches

    def train_dataloader(self) -> TrainingLoader:
        self._training = TrainingLoader(
            self.sets,
            self._split("train"),
            self._maker(training=True),
            self._workers(),
            self._settings,
            self._seed,
            self._training_cut(*self._rank()),
            lambda: self.trainer.global_step if self.trainer else 0,
        )
        return self._training

    def val_dataloader(self) -> FixedLoader:
        """The ranks deal out the very batches of one process, so a rank may get none."""
        whole, (rank, ranks) = self.unaugmented("val"), self._rank()
        steps = whole.steps[: self.limit_val_batches]
        return replace(whole, steps=[step for step in steps if step.group % ranks == rank])

    def unaugmented(self, split: str, keyed: bool = False) -> FixedLoader:
        """A whole split, as validation sees it. `keyed` adds `origins` to each batch."""
        found, line = self._split(split), stored_line(self.sets, split)
        cut = Cut.of(len(line), self._settings.batch_size, self._per_sample)
        maker = replace(self._maker(training=False), keyed=keyed)
        return FixedLoader(found, maker, self._workers(), line, cut, list(cut.steps()))

    def teardown(self, stage: str) -> None:
        if self._training is not None:
            self._training.stop_workers()

    def on_exception(self, exception: BaseException) -> None:
        self.teardown("fit")

    def _rank(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _workers(self) -> Workers:
        return Workers(self._settings.workers, self.for_gpu)

    def _maker(self, training: bool) -> BatchMaker:
        size = self._settings.batch_size
        return BatchMaker(self._make_examples, self._per_sample, size, training)

    def _training_cut(self, rank: int, ranks: int) -> Cut:
        if (samples := sum(self.sets.epoch_samples())) < ranks:
            raise ShowonceError(
                f"data has {samples} training samples, too few for {ranks} processes. "
                "Lower trainer.devices or trainer.num_nodes."
            )
        return Cut.of(samples, self._settings.batch_size, self._per_sample, rank, ranks)

    def _split(self, name: str) -> _Split:
        if name not in self._splits:
            self._splits[name] = _Split(self.sets, name)
        return self._splits[name]
