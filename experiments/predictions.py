"""Writes what a model's `validation_step` returns, batch by batch and keyed by sample."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from ..core.arrays import Array
from ..core.errors import ShowonceError
from ..core.images import write_image

FORMAT_VERSION = 1
TABLE_NAME = "predictions.jsonl"
_MAX_TABLE_VALUES = 1024  # a larger array gets a file of its own
_MIN_MASK_PX = 16  # a smaller array of booleans is a table
_MAX_NAME_BYTES = 180


class PredictionWriter(Callback):
    """Adds a line per example to a table. What does not suit a table is named there as a file."""

    def __init__(self, folder: Path, data_sets: Sequence[str], per_sample: int) -> None:
        self._folder, self._data_sets, self._per_sample = folder, data_sets, per_sample
        self._origins: list[tuple[int, str, int]] = []

    def on_validation_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, *_: Any
    ) -> None:
        self._origins = batch.pop("origins")  # the model gets only what it got in training

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        if not isinstance(outputs, Mapping):
            return
        origins = self._origins
        columns = {name: _rows(name, values, len(origins)) for name, values in outputs.items()}
        self._folder.mkdir(exist_ok=True)
        with (self._folder / TABLE_NAME).open("a", encoding="utf-8") as table:
            for index, (data_set, sample, example) in enumerate(origins):
                stem = self._stem(data_set, sample, example)
                line = {"data": self._data_sets[data_set], "sample": sample, "example": example}
                for name, rows in columns.items():
                    line[name] = self._stored(rows[index], _file_name(name), stem)
                print(json.dumps(line | {"format_version": FORMAT_VERSION}), file=table)

    def _stem(self, data_set: int, sample: str, example: int) -> str:
        prefix = f"{data_set + 1}-" if len(self._data_sets) > 1 else ""
        return prefix + _file_name(sample) + (f"-{example}" if self._per_sample > 1 else "")

    def _stored(self, value: Any, column: str, stem: str) -> Any:
        """The value as JSON, or the path of the file that now holds it."""
        array = _as_array(value)
        if array.dtype.kind == "U" and array.ndim == 1:
            path = self._new_file(column, stem, ".txt")
            path.write_text("".join(f"{label}\n" for label in array), encoding="utf-8")
        elif (picture := _as_picture(array)) is not None:
            write_image(path := self._new_file(column, stem, ".png"), picture)
        elif array.size > _MAX_TABLE_VALUES:
            np.save(path := self._new_file(column, stem, ".npy"), array, allow_pickle=False)
        else:
            return _without_nan(array.tolist())
        return path.relative_to(self._folder).as_posix()

    def _new_file(self, column: str, stem: str, suffix: str) -> Path:
        """Two samples may have one name."""
        (folder := self._folder / column).mkdir(exist_ok=True)
        names = (f"{stem}{f'~{number}' if number > 1 else ''}{suffix}" for number in count(1))
        return next(path for name in names if not (path := folder / name).exists())


def _rows(name: str, values: Any, examples: int) -> Any:
    is_array = isinstance(values, Tensor | np.ndarray)
    is_column = values.ndim > 0 if is_array else isinstance(values, list | tuple)
    if not is_column:  # of the whole batch, such as its loss
        return [values] * examples
    if len(values) != examples:
        raise ShowonceError(
            f"validation_step returned {len(values)} rows of {name} for {examples} examples. "
            "Return one for each, or give predictions=false."
        )
    return values


def _file_name(text: str) -> str:
    """Names come from shards, so one must not lead out of the folder."""
    safe = re.sub(r"[/\\\x00-\x1f]|^\.", "_", text) or "_"
    return safe.encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")


def _as_array(value: Any) -> Array:
    if isinstance(value, Tensor):  # NumPy has no bfloat16
        return (value.float() if value.is_floating_point() else value).numpy(force=True)
    return np.asarray(value)


def _as_picture(array: Array) -> Array | None:
    """A mask, or RGB(A) pictures laid side by side, in a row for each step of the first axis."""
    if array.dtype == bool and array.ndim == 2 and min(array.shape) >= _MIN_MASK_PX:
        return array
    if array.dtype != np.uint8 or array.ndim < 3 or array.shape[-1] not in (3, 4) or not array.size:
        return None
    rows = array.reshape(len(array) if array.ndim > 4 else 1, -1, *array.shape[-3:])
    return np.vstack([np.hstack(list(row)) for row in rows])


def _without_nan(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
