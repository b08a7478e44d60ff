"""Turns a group of samples into batches: the work that a loader's workers do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset, default_collate

from ..core.arrays import Array
from ..core.errors import ShowonceError
from ..core.shards import Sample
from .samples import Place, read_sample

Example: TypeAlias = dict[str, Array]
Batch: TypeAlias = dict[str, torch.Tensor]
MakeExamples: TypeAlias = Callable[[Sample, np.random.Generator, bool], list[Example]]


@runtime_checkable
class MixesExamples(Protocol):
    """A `MakeExamples` with an augmentation that needs all of a training batch's examples."""

    def mixed(self, examples: list[Example], rng: np.random.Generator) -> list[Example]: ...


@runtime_checkable
class NamesSamples(Protocol):
    """A `MakeExamples` whose samples have better names than their keys in the shard."""

    def name_of(self, sample: Sample) -> str: ...


@dataclass(frozen=True)
class Group:
    places: list[Place]
    seeds: list[list[int]]  # one for each sample
    batches: int


def _collate(examples: Sequence[Example]) -> Batch:
    """Stacks the examples' arrays. Those whose lengths differ are padded at the end with zeros."""
    batch = {}
    for name in examples[0]:
        arrays = [example[name] for example in examples]
        shapes = sorted({np.shape(array) for array in arrays})
        if len(shapes) == 1:
            batch[name] = default_collate(arrays)
        elif len({shape[1:] for shape in shapes}) == 1:
            batch[name] = pad_sequence([torch.as_tensor(a) for a in arrays], batch_first=True)
        else:
            raise ShowonceError(
                f"One batch holds examples whose {name} have the shapes {shapes[0]} and "
                f"{shapes[-1]}. This model needs all the samples in data to be of one size."
            )
    return batch


@dataclass(frozen=True)
class BatchMaker(Dataset[list[Batch] | ShowonceError]):
    make_examples: MakeExamples
    per_sample: int
    batch_size: int
    training: bool
    keyed: bool = False  # adds `origins`: per example, its data set, its sample's name, its number

    def __getitem__(self, group: Group) -> list[Batch] | ShowonceError:
        try:
            return self._batches(group)
        except ShowonceError as error:
            return error  # if a worker raised it, its message would grow a traceback

    def _batches(self, group: Group) -> list[Batch]:
        made, origins = [], []
        for place, seed in zip(group.places, group.seeds, strict=True):
            key, sample = read_sample(place)
            made.append(self._examples(sample, seed))
            if self.keyed and isinstance(self.make_examples, NamesSamples):
                key = self.make_examples.name_of(sample)
            origins += [(place.data_set, key, number) for number in range(self.per_sample)]
        # A training batch takes one example from each sample.
        examples = list(chain(*(zip(*made, strict=True) if self.training else made)))
        starts = range(0, group.batches * self.batch_size, self.batch_size)
        batches = []
        for start, stop in pairwise([*starts, len(examples)]):
            batch: dict[str, Any] = _collate(self._mixed(examples[start:stop], group, start))
            batches.append(batch | {"origins": origins[start:stop]} if self.keyed else batch)
        return batches

    def _mixed(self, examples: list[Example], group: Group, start: int) -> list[Example]:
        if not (self.training and isinstance(self.make_examples, MixesExamples)):
            return examples
        rng = np.random.default_rng([*group.seeds[0], start + 1])
        return self.make_examples.mixed(examples, rng)

    def _examples(self, sample: Sample, seed: list[int]) -> list[Example]:
        examples = self.make_examples(sample, np.random.default_rng(seed), self.training)
        if len(examples) != self.per_sample:
            raise RuntimeError(f"A sample gave {len(examples)} examples, not {self.per_sample}.")
        return examples
