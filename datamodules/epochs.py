"""Which samples make which batch. It depends on the manifests and the seed, and on nothing else."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from .data_sets import DataSets


class Step(NamedTuple):
    group: int
    batch: int  # among those of its group


def _stored(data: DataSets, split: str) -> Iterator[list[Array]]:
    """Per data set and shard, its samples' numbers, which count on through `data.shards`."""
    first = 0
    for member in data:
        ends = first + np.cumsum([0, *(shard.samples for shard in member.manifest.split(split))])
        last = first + member.samples(split)
        yield [np.arange(start, min(stop, last)) for start, stop in pairwise(ends)]
        first = ends[-1]


def _interleaved(lines: list[Array]) -> Array:
    """One line, any stretch of which has its share of each of these."""
    places = [(np.arange(len(line)) + 0.5) / max(len(line), 1) for line in lines]
    return np.concatenate(lines)[np.argsort(np.concatenate(places), kind="stable")]


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([np.zeros(0, int), *parts])


def stored_line(data: DataSets, split: str) -> Array:
    """Every sample's number once, each data set's in stored order."""
    return _interleaved([_joined(shards) for shards in _stored(data, split)])


def _shuffled(shards: list[Array], reach: int, rng: np.random.Generator) -> Array:
    """A sample strays only so far from its shard, so that few shards are in use at a time."""
    line = _joined([rng.permutation(shards[number]) for number in rng.permutation(len(shards))])
    return line[np.argsort(np.arange(len(line)) + rng.uniform(0, reach, len(line)))]


def training_line(data: DataSets, reach: int, rng: np.random.Generator) -> Array:
    """An epoch's samples. A data set that is small for its share is gone through repeatedly."""
    lines = []
    for member, shards, count in zip(
        data, _stored(data, "train"), data.epoch_samples(), strict=True
    ):
        passes = math.ceil(count / member.samples("train")) if count else 0
        lines.append(_joined([_shuffled(shards, reach, rng) for _ in range(passes)])[:count])
    return _interleaved(lines)


@dataclass(frozen=True)
class Cut:
    """Cuts a stretch of the line into groups, which share no sample: any worker can make any.

    A group is `batch_size` samples, and so `per_sample` batches. The last group takes the rest.
    """

    stretch: range
    batches: int
    batch_size: int
    per_sample: int

    @staticmethod
    def of(samples: int, batch_size: int, per_sample: int, rank: int = 0, ranks: int = 1) -> Cut:
        """All ranks get as many batches. One that has a sample more has a longer last batch."""
        stretch = range(rank * samples // ranks, (rank + 1) * samples // ranks)
        # Batch normalisation fails on a lone example, so one that is left over joins a batch.
        examples = samples // ranks * per_sample - (batch_size > 1)
        return Cut(stretch, max(1, math.ceil(examples / batch_size)), batch_size, per_sample)

    @property
    def groups(self) -> int:
        return math.ceil(self.batches / self.per_sample)

    def places(self, group: int) -> range:
        stop = (group + 1) * self.batch_size if group + 1 < self.groups else None
        return self.stretch[group * self.batch_size : stop]

    def batches_of(self, group: int) -> int:
        return min(self.per_sample, self.batches - group * self.per_sample)

    def steps(self, held_examples: int = 0) -> Iterator[Step]:
        """The batches in order, those of a group as far apart as holding so many examples lets."""
        pairs = self.per_sample * (self.per_sample - 1) // 2
        gap = min(math.ceil(held_examples / (self.batch_size * max(pairs, 1))), self.groups)
        for turn in range(self.groups + gap * (self.per_sample - 1)):
            for batch in range(self.per_sample):
                group = turn - batch * gap
                if 0 <= group < self.groups and batch < self.batches_of(group):
                    yield Step(group, batch)
