"""Reads the samples of one shard."""

import io
from pathlib import Path

from webdataset.tariterators import group_by_keys, tar_file_expander

from ..core.errors import ShowonceError
from ..core.shards import MANIFEST_NAME, Sample, Shard, read_verified


def read_samples(folder: Path, shard: Shard) -> list[Sample]:
    """A verified shard's samples, as bytes.

    webdataset gets a stream and no decoder: it would interpret a path (`pipe:`, braces), and its
    default decoder unpickles.
    """
    source = {"url": shard.name, "stream": io.BytesIO(read_verified(folder, shard))}
    samples = [
        {suffix: content for suffix, content in sample.items() if not suffix.startswith("__")}
        for sample in group_by_keys(tar_file_expander([source]))
    ]
    if len(samples) != shard.samples:
        raise ShowonceError(
            f"{folder / shard.name} holds {len(samples)} samples, "
            f"but {MANIFEST_NAME} says {shard.samples}. Correct the manifest."
        )
    return samples
