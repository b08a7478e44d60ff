"""Turns a group of samples into batches: the work that a loader's workers do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from ..core.arrays import Array
from ..core.errors import ShowonceError
from ..core.shards import Sample
from .samples import Place, read_sample

type Example = dict[str, Array]
type Batch = dict[str, torch.Tensor]
# It may also have `mixed(examples, rng)`, an augmentation across a training batch's examples, and
# `name_of(sample)`, a better name for a sample than its key in the shard.
type MakeExamples = Callable[[Sample, np.random.Generator, bool], list[Example]]


@dataclass(frozen=True)
class Group:
    places: list[Place]
    seeds: list[list[int]]  # one for each sample
    data_sets: list[int]  # likewise
    batches: int


def _collate(examples: Sequence[Example]) -> Batch:
    """Stacks the examples' arrays. Those whose lengths differ are padded at the end with zeros."""
    batch = {}
    for name in examples[0]:
        arrays = [example[name] for example in examples]
        shapes = sorted({np.shape(array) for array in arrays})
        if len(shapes) == 1:
            batch[name] = torch.from_numpy(np.stack(arrays))
        elif len({shape[1:] for shape in shapes}) == 1:
            padded = np.zeros((len(arrays), *shapes[-1]), arrays[0].dtype)
            for row, array in zip(padded, arrays, strict=True):
                row[: len(array)] = array
            batch[name] = torch.from_numpy(padded)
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
        samples = [read_sample(place) for place in group.places]
        made = list(map(self._examples, samples, group.seeds, strict=True))
        origins = self._origins(group, samples) if self.keyed else []
        # A training batch takes one example from each sample.
        examples = list(chain(*(zip(*made, strict=True) if self.training else made)))
        starts = range(0, group.batches * self.batch_size, self.batch_size)
        batches: list[dict[str, Any]] = []
        for start, stop in pairwise([*starts, len(examples)]):
            batch = _collate(self._mixed(examples[start:stop], group, start))
            batches.append({**batch, "origins": origins[start:stop]} if self.keyed else batch)
        return batches

    def _origins(self, group: Group, samples: list[Sample]) -> list[tuple[int, str, int]]:
        name_of = getattr(self.make_examples, "name_of", None)
        return [
            (data_set, name_of(sample) if name_of else place.key, number)
            for data_set, place, sample in zip(group.data_sets, group.places, samples, strict=True)
            for number in range(self.per_sample)
        ]

    def _mixed(self, examples: list[Example], group: Group, start: int) -> list[Example]:
        if not (self.training and hasattr(self.make_examples, "mixed")):
            return examples
        rng = np.random.default_rng([*group.seeds[0], start + 1])
        return list(self.make_examples.mixed(examples, rng))

    def _examples(self, sample: Sample, seed: list[int]) -> list[Example]:
        examples = self.make_examples(sample, np.random.default_rng(seed), self.training)
        if len(examples) != self.per_sample:
            raise RuntimeError(f"A sample gave {len(examples)} examples, not {self.per_sample}.")
        return examples
