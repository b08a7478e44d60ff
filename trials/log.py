"""A run's trials on disk: trials.jsonl, and the summary and table that are made from it."""

import csv
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.spreadsheets import as_text
from .report import write_report
from .results import FORMAT_VERSION, TrialResult, summarise

LOG_FILE = "trials.jsonl"
_DRAFT_FILE = "unfinished.json"
_CSV_COLUMNS = (
    *("policy", "task", "trial", "verdict", "outcome", "reason", "note"),
    *("duration_s", "error_mm", "error_deg", "started", "simulated", "format_version"),
    *("align_s", "true_masks"),
)


def _encode(result: TrialResult) -> bytes:
    return json.dumps(asdict(result)).encode() + b"\n"


def _decode(line: bytes, where: str) -> TrialResult:
    try:
        result = TrialResult(**json.loads(line))
        if result.format_version > FORMAT_VERSION:
            raise ValueError(f"its format_version is {result.format_version}")
    except (ValueError, TypeError) as error:
        raise ShowonceError(
            f"{where} is no trial of format {FORMAT_VERSION} or older: {error}. "
            "Repair it, or upgrade showonce if a newer one wrote it."
        ) from error
    return result


def holds_trials(out: Path) -> bool:
    return any(
        path.exists() and path.stat().st_size for path in (out / LOG_FILE, out / _DRAFT_FILE)
    )


class TrialLog:
    """Opens a run's log, which may not exist yet. Hold the folder's lock meanwhile.

    A trial that is under way can leave a draft: what is to be recorded if the process dies.
    """

    def __init__(self, out: Path) -> None:
        self.out, self._path, self._draft = out, out / LOG_FILE, out / _DRAFT_FILE
        content = self._path.read_bytes() if self._path.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]  # a crash may have cut the last line
        self.results = [
            _decode(line, f"Line {number} of {self._path}")
            for number, line in enumerate(whole.splitlines(), 1)
            if line.strip()
        ]
        write_atomically(self._path, whole)
        self.keep_draft()

    def add(self, result: TrialResult) -> None:
        with self._path.open("ab") as file:
            file.write(_encode(result))
            file.flush()
            os.fsync(file.fileno())
        self.results.append(result)

    def sort(self, key: Callable[[TrialResult], tuple[int, ...]]) -> None:
        self.results.sort(key=key)
        write_atomically(self._path, b"".join(map(_encode, self.results)))

    def draft(self, result: TrialResult) -> None:
        write_atomically(self._draft, _encode(result))

    def keep_draft(self) -> None:
        """Moves the draft, if there is one, into the log."""
        if self._draft.exists():
            result = _decode(self._draft.read_bytes(), str(self._draft))
            if result.key not in {earlier.key for earlier in self.results}:
                self.add(result)
            self._draft.unlink()


def write_summary(
    out: Path,
    results: Sequence[TrialResult],
    warnings: Mapping[str, Sequence[str]],
    provenance: Mapping[str, Any],
) -> None:
    """summary.json, trials.csv and report.html."""
    rows = [asdict(row) | dict(provenance) for row in summarise(results)]
    write_atomically(out / "summary.json", json.dumps(rows, indent=2).encode())
    writer = csv.writer(table := io.StringIO())
    writer.writerow(_CSV_COLUMNS)
    writer.writerows([as_text(getattr(each, name)) for name in _CSV_COLUMNS] for each in results)
    write_atomically(out / "trials.csv", table.getvalue().encode("utf-8-sig", "replace"))
    write_report(out, results, warnings, provenance)
