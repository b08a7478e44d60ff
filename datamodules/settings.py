"""Settings of the loader. Importing them loads no heavy library."""

from dataclasses import dataclass

from ..configs.loader import check_range


@dataclass
class LoaderSettings:
    batch_size: int = 16  # in each training process
    workers: int = 0  # processes that decode and augment; 0 does it in the main one
    shuffle_buffer: int = 512  # how far samples move among shards, and examples held to part them
    train_samples: int | None = None  # use only so many of a data set's first training samples

    def __post_init__(self) -> None:
        check_range("loader.batch_size", self.batch_size, 1, 65536)
        check_range("loader.workers", self.workers, 0, 256)
        check_range("loader.shuffle_buffer", self.shuffle_buffer, 1, 1_000_000)
        check_range("loader.train_samples", self.train_samples, 1, 10**9)
