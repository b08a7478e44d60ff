"""The folder `results`: small copies of what runs found, which are all that the tables need."""

import json
import shutil
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ..sweeps.state import read_state, write_state

_RECORD_FILE, _HISTORY_FILE = "record.json", "study.json"
_ALWAYS_KEPT = ("summary.json", "trials.jsonl", "clips.jsonl")


@dataclass(frozen=True)
class Record:
    """Of a run that has ended."""

    kind: str
    metrics: dict[str, float]
    error: str | None
    attempts: list[dict[str, Any]]  # the seconds, hardware and code version of each
    settings: dict[str, Any]


@dataclass
class History:
    """How a study was run."""

    runs: dict[str, str] = field(default_factory=dict)  # their names, by the request's key
    given: dict[str, str] = field(default_factory=dict)  # variables and settings, the last time
    commands: list[dict[str, Any]] = field(default_factory=list)  # each with its start and seconds


class Results:
    def __init__(self, out: Path) -> None:
        self.folder = out / "results"
        self._rows: dict[Path, list[dict[str, Any]]] = {}

    def study_folder(self, study: str, scale: str) -> Path:
        return self.folder / f"{study}-{scale}"

    def history(self, study: str, scale: str) -> History:
        path = self.study_folder(study, scale) / _HISTORY_FILE
        return _read(History, path) if path.exists() else History()

    def save_history(self, study: str, scale: str, history: History) -> None:
        write_state(self.study_folder(study, scale) / _HISTORY_FILE, asdict(history))

    def run_folder(self, run: str) -> Path:
        return self.folder / "records" / run

    def record(self, run: str | None) -> Record | None:
        if run is None or not (path := self.run_folder(run) / _RECORD_FILE).exists():
            return None
        return _read(Record, path)

    def keep(self, run: Path, record: Record, patterns: Collection[str]) -> None:
        """The record is written last, so that it is never there without its files."""
        folder = self.run_folder(run.name)
        shutil.rmtree(folder, ignore_errors=True)
        if record.error is None:
            self.keep_files(run, [*_ALWAYS_KEPT, *patterns])
        write_state(folder / _RECORD_FILE, asdict(record))

    def keep_files(self, run: Path, patterns: Collection[str]) -> None:
        for file in {file for pattern in patterns for file in run.glob(pattern) if file.is_file()}:
            if not (copy := self.run_folder(run.name) / file.relative_to(run)).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(copy, file.read_bytes())

    def rows(self, run: str, file: str) -> list[dict[str, Any]] | None:
        """The records in a run's JSON or JSON-lines file, or None if it has no such file."""
        if not (path := self.run_folder(run) / file).is_file():
            return None
        if path not in self._rows:
            self._rows[path] = _read_rows(path)
        return self._rows[path]


def _read[T](kind: type[T], path: Path) -> T:
    try:
        return kind(**read_state(path))
    except TypeError as error:
        raise ShowonceError(f"{path} is damaged: {error}.") from error


def _read_rows(path: Path) -> list[dict[str, Any]]:
    content = path.read_bytes()
    try:
        if path.suffix == ".jsonl":
            rows = [json.loads(line) for line in content.splitlines() if line.strip()]
        else:
            rows = whole if isinstance(whole := json.loads(content), list) else [whole]
        if not all(isinstance(row, Mapping) for row in rows):
            raise ValueError("not all of its items are objects")
    except ValueError as error:
        raise ShowonceError(f"{path} holds no JSON records: {error}.") from error
    return rows
