"""What a learner has collected so far, on disk, so that a stop loses none of it."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...core.weights_files import METADATA_KEY
from ...trials.practice import Budget

FORMAT_VERSION = 1
type Episode = Mapping[str, NDArray[Any]]


class Experience:
    """A folder of episodes. Each also says how much time had been spent when it was added."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.budget, self.training_s = folder, Budget(), 0.0
        self._files = sorted(folder.glob("episode-*.safetensors"))
        for file in self._files:
            self.budget.used_s, self.training_s = _times_s(file)

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[Episode]:
        """The episodes in their order, those from before a stop included."""
        return map(safetensors.numpy.load_file, list(self._files))

    def add(self, episode: Episode) -> None:
        """Call it after each run, with the arm at rest."""
        header = {
            "format_version": FORMAT_VERSION,
            "collection_s": self.budget.used_s,
            "training_s": self.training_s,
        }
        arrays = {name: np.ascontiguousarray(array) for name, array in episode.items()}
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / f"episode-{len(self):06}.safetensors"
        write_atomically(file, safetensors.numpy.save(arrays, {METADATA_KEY: json.dumps(header)}))
        self._files.append(file)

    @contextmanager
    def training(self) -> Iterator[None]:
        """A block whose wall time counts as training time."""
        began_s = time.monotonic()
        try:
            yield
        finally:
            self.training_s += time.monotonic() - began_s


def _times_s(file: Path) -> tuple[float, float]:
    try:
        with safetensors.safe_open(file, "numpy") as stored:
            header = json.loads((stored.metadata() or {})[METADATA_KEY])
        if header["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format_version is {header['format_version']}")
        return float(header["collection_s"]), float(header["training_s"])
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError) as error:
        raise ShowonceError(
            f"{file} is no episode of format {FORMAT_VERSION}: {error}. Delete it and the later "
            "ones, or upgrade showonce if a newer one wrote it."
        ) from error
