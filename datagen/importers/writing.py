"""Writes samples that have all been checked into shards."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.shards import Manifest, Sample, write_shard
from ..resuming import open_manifest
from .splits import SPLIT_ORDER

_SHARD_SIZE = 25


def fingerprint(samples: Mapping[str, Sequence[Sample]]) -> str:
    """Of samples by split. It tells whether an import continues the one before."""
    digest = hashlib.sha256()
    for split in SPLIT_ORDER:
        for sample in samples[split]:
            digest.update(b"".join([split.encode(), *sample.values()]))
    return digest.hexdigest()[:16]


def write_splits(
    out: Path, kind: str, recorded: dict[str, Any], samples: Mapping[str, Sequence[Sample]]
) -> Manifest:
    """Writes the shards that `out` does not yet hold."""
    manifest = open_manifest(out, kind, recorded, sum(map(len, samples.values())))
    finished = {shard.name for shard in manifest.shards}
    manifest.save(out)
    for split in SPLIT_ORDER:
        keyed = [(f"{split}-{index:08d}", sample) for index, sample in enumerate(samples[split])]
        for first in range(0, len(keyed), _SHARD_SIZE):
            if (name := f"{split}-{first // _SHARD_SIZE:06d}.tar") not in finished:
                shard = write_shard(out / name, split, keyed[first : first + _SHARD_SIZE])
                manifest.shards.append(shard)
                manifest.save(out)
    return manifest
