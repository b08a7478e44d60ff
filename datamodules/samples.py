"""Reads the samples of a shard: all of them, or one at a time from where an index says they lie."""

import io
import re
import tarfile
import zlib
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..core.errors import ShowonceError
from ..core.shards import MANIFEST_NAME, Location, Sample, Shard, open_shard, read_shard

type _Files = list[tuple[str, int, int]]  # a sample's suffixes, each with its start and stop
# A key ends at the first dot of a file's own name.
_KEY_AND_SUFFIX = re.compile(r"((?:.*/)?[^./]+)\.([^/]*)")


class Place(NamedTuple):
    """Where a sample lies. The checksum was taken from a shard that matched its manifest."""

    folder: Location
    shard: Shard
    key: str
    files: _Files
    crc32: int


def _contents(folder: Location, shard: Shard, data: bytes) -> list[tuple[str, _Files]]:
    """Each sample's key and files.

    Only webdataset's naming is used: its reader would interpret a path (`pipe:`, braces), its
    default decoder unpickles, and importing it loads torch.
    """
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            members = [(_KEY_AND_SUFFIX.fullmatch(m.name), m) for m in archive if m.isreg()]
    except tarfile.TarError as error:
        raise ShowonceError(f"{folder / shard.name} is not a plain tar file: {error}.") from error
    named = [(name[1], name[2].lower(), member) for name, member in members if name]
    samples = [
        (key, [(suffix, m.offset_data, m.offset_data + m.size) for _, suffix, m in files])
        for key, files in groupby(named, key=lambda file: file[0])
    ]
    if len(samples) != shard.samples:
        raise ShowonceError(
            f"{folder / shard.name} holds {len(samples)} samples, "
            f"but {MANIFEST_NAME} says {shard.samples}. Correct the manifest."
        )
    return samples


def _sample(data: bytes, files: _Files, offset: int = 0) -> Sample:
    return {suffix: data[start - offset : stop - offset] for suffix, start, stop in files}


def _span(files: _Files) -> slice:
    return slice(files[0][1], files[-1][2])


def parse_samples(folder: Location, shard: Shard, data: bytes) -> list[Sample]:
    return [_sample(data, files) for _, files in _contents(folder, shard, data)]


def read_samples(folder: Location, shard: Shard) -> list[Sample]:
    """A verified shard's samples, as bytes."""
    return parse_samples(folder, shard, read_shard(folder, shard))


class ShardIndex:
    """Verifies a shard, and remembers its samples' places in arrays, at 20 bytes a file."""

    def __init__(self, folder: Location, shard: Shard) -> None:
        self._folder, self._shard, data = folder, shard, read_shard(folder, shard)
        samples = _contents(folder, shard, data)
        self._keys = np.array([key for key, _ in samples], np.dtypes.StringDType())
        self._checksums = np.array([zlib.crc32(data[_span(files)]) for _, files in samples])
        self._first_files = np.cumsum([0, *(len(files) for _, files in samples)])
        numbers: dict[str, int] = {}
        rows = [
            (numbers.setdefault(suffix, len(numbers)), start, stop)
            for _, files in samples
            for suffix, start, stop in files
        ]
        self._files, self._suffixes = np.array(rows, "u4, u8, u8"), list(numbers)

    def __getitem__(self, row: int) -> Place:
        rows = self._files[self._first_files[row] : self._first_files[row + 1]].tolist()
        files = [(self._suffixes[number], start, stop) for number, start, stop in rows]
        return Place(self._folder, self._shard, self._keys[row], files, int(self._checksums[row]))


def read_sample(place: Place) -> Sample:
    span = _span(place.files)
    try:
        with open_shard(place.folder, place.shard) as file:
            file.seek(span.start)
            data = file.read(span.stop - span.start)
    except FileNotFoundError:
        data = b""
    if zlib.crc32(data) != place.crc32:  # this says what is wrong, or replaces a damaged copy
        data = read_shard(place.folder, place.shard)[span]
    return _sample(data, place.files, span.start)
