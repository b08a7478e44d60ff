from dataclasses import replace

import pytest
import webdataset

from showonce.core.shards import write_shard
from showonce.datamodules.samples import read_samples


@pytest.mark.parametrize(
    "keys", [("000001", "000002"), ("a/1", "b/1"), ("v1.0/a", "v1.0/b"), ("a.x", "a.y", "b")]
)
def test_the_library_reads_the_same_samples_from_a_shard(tmp_path, keys):
    written = ((key, {"JSON": key.encode(), "left.view.jpg": b"\xff\x00"}) for key in keys)
    shard = write_shard(tmp_path / "train.tar", "train", written)
    theirs = [
        {suffix: value for suffix, value in sample.items() if not suffix.startswith("__")}
        for sample in webdataset.WebDataset(str(tmp_path / shard.name), shardshuffle=False)
    ]
    assert len(theirs) == 2
    assert read_samples(tmp_path, replace(shard, samples=2)) == theirs
