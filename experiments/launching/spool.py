"""The folder `slurm` of a run or data set, through which tasks hand back what they did.

Results are JSON: submitit's pickles only carry work to a task, and are never read back here.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import ShowonceError
from ...core.files import write_atomically

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Spool:
    out: Path

    @property
    def folder(self) -> Path:
        """Holds the sbatch scripts and the logs, which stay."""
        return self.out.resolve() / "slurm"

    @property
    def job_name(self) -> str:
        """The same for every submission into this folder, so that squeue finds them."""
        return f"showonce-{hashlib.sha256(bytes(self.folder)).hexdigest()[:10]}"

    @property
    def _results(self) -> Path:
        return self.folder / "results"

    @property
    def is_open(self) -> bool:
        """Whether there was a submission whose end nobody has seen."""
        return self._results.is_dir()

    def open(self) -> None:
        self._results.mkdir(parents=True)

    def close(self) -> None:
        """Only once no task is left in the queue."""
        for path in [*self.folder.glob("*.pkl"), *self.folder.glob(".submission_file_*")]:
            path.unlink()
        if self.is_open:
            shutil.rmtree(self._results)

    def record_logs(self, logs: dict[str, str]) -> None:
        self._write("submitted.logs", logs)

    def logs(self) -> dict[str, Path]:
        """By the name of each job that was submitted, its task's log."""
        path = self._results / "submitted.logs"
        names = self._read(path) if path.exists() else {}
        return {job: self.folder / name for job, name in names.items()}

    def put(self, name: str, result: Any) -> None:
        self._write(f"{name}.json", result)

    def is_done(self, name: str) -> bool:
        return (self._results / f"{name}.json").exists()

    def take(self, wanted: set[str]) -> Iterator[tuple[str, Any]]:
        """The results that have come in, whose names it removes from `wanted`."""
        os.utime(self._results)  # which makes an NFS client list the folder afresh
        for name in sorted(wanted.intersection(p.stem for p in self._results.glob("*.json"))):
            wanted.remove(name)
            yield name, self._read(self._results / f"{name}.json")

    def put_failure(self, log: Path, message: str) -> None:
        self._write(f"{log.name}.failed", message)

    def forget_failure(self, log: Path) -> None:
        (self._results / f"{log.name}.failed").unlink(missing_ok=True)

    def failures(self) -> dict[Path, str]:
        """Messages by log, the earliest first: one rank's error brings down the others."""
        paths = sorted(self._results.glob("*.failed"), key=lambda path: path.stat().st_mtime_ns)
        return {self.folder / path.stem: self._read(path) for path in paths}

    def count_timeout(self, task: str) -> int:
        """How often this task has now reached its time limit."""
        path = self._results / f"{task}.timeouts"
        count: int = 1 + (self._read(path) if path.exists() else 0)
        self._write(path.name, count)
        return count

    def _write(self, name: str, value: Any) -> None:
        content = {"format_version": FORMAT_VERSION, "value": value}
        write_atomically(self._results / name, json.dumps(content).encode())

    def _read(self, path: Path) -> Any:
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format version is {content['format_version']}")
            return content["value"]
        except (ValueError, KeyError, TypeError) as error:
            raise ShowonceError(f"Cannot read {path}: {error}. Delete it to go on.") from error
