"""Reads the samples of a shard: all of them, or one at a time from where an index says they lie."""

import io
import tarfile
import zlib
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from webdataset.tariterators import base_plus_ext

from ..core.arrays import Array
from ..core.errors import ShowonceError
from ..core.shards import MANIFEST_NAME, Location, Sample, Shard, open_shard, read_shard


class Place(NamedTuple):
    """Where a sample lies. The checksum was taken from a shard that matched its manifest."""

    data_set: int
    folder: Location
    shard: Shard
    start: int
    stop: int
    crc32: int


def _samples(data: bytes) -> Iterator[tuple[str, int, int, Sample]]:
    """Each sample of a tar file, or of a stretch of one, after its key, its start and its stop.

    Only webdataset's naming is used: it would interpret a path (`pipe:`, braces), and its
    default decoder unpickles.
    """
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        named = ((*base_plus_ext(member.name), member) for member in archive if member.isreg())
        for key, group in groupby((n for n in named if n[0]), key=lambda n: n[0]):
            members = [(suffix.lower(), member) for _, suffix, member in group]
            first, last = members[0][1], members[-1][1]
            blocks = -(-last.size // tarfile.BLOCKSIZE)
            sample = {suffix: data[m.offset_data : m.offset_data + m.size] for suffix, m in members}
            yield key, first.offset, last.offset_data + blocks * tarfile.BLOCKSIZE, sample


def _counted(folder: Location, shard: Shard, data: bytes) -> list[tuple[str, int, int, Sample]]:
    try:
        samples = list(_samples(data))
    except tarfile.TarError as error:
        raise ShowonceError(f"{folder / shard.name} is not a plain tar file: {error}.") from error
    if len(samples) != shard.samples:
        raise ShowonceError(
            f"{folder / shard.name} holds {len(samples)} samples, "
            f"but {MANIFEST_NAME} says {shard.samples}. Correct the manifest."
        )
    return samples


def parse_samples(folder: Location, shard: Shard, data: bytes) -> list[tuple[str, Sample]]:
    """(key, sample) for each sample in the shard's bytes."""
    return [(key, sample) for key, _, _, sample in _counted(folder, shard, data)]


def read_samples(folder: Location, shard: Shard) -> list[Sample]:
    """A verified shard's samples, as bytes."""
    return [sample for _, sample in parse_samples(folder, shard, read_shard(folder, shard))]


def index_shard(folder: Location, shard: Shard) -> Array:
    """Verifies a shard. Gives the start, the stop and the checksum of each sample's `Place`."""
    data = read_shard(folder, shard)
    spans = [(start, stop) for _, start, stop, _ in _counted(folder, shard, data)]
    return np.array([(start, stop, zlib.crc32(data[start:stop])) for start, stop in spans])


def read_sample(place: Place) -> tuple[str, Sample]:
    """The sample, after its key."""
    _, folder, shard, start, stop, crc32 = place
    try:
        with open_shard(folder, shard) as file:
            file.seek(start)
            data = file.read(stop - start)
    except FileNotFoundError:
        data = b""
    if zlib.crc32(data) != crc32:  # it says what is wrong with the shard, or mends a cached copy
        data = read_shard(folder, shard)[start:stop]
    key, _, _, sample = next(_samples(data))
    return key, sample
