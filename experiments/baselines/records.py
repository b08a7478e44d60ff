"""Where a run keeps what its baselines have learned, and the record of each."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...trials.results import Costs
from ..trial_settings import LEARNERS

FORMAT_VERSION = 1
LEARNED, RECORD_FILE, EXPERIENCE = "learned", "learned.json", "experience"


@dataclass(frozen=True)
class Record:
    """Written after the weights, so a folder that has one is complete."""

    policy: str
    demonstration: str  # a folder within the run
    simulated: bool
    costs: Costs
    settings: dict[str, Any]  # those that it was learned with, by their full keys
    code_version: str
    format_version: int = FORMAT_VERSION


def learned_folder(out: Path, demonstration: str, policy: str) -> Path:
    return out / LEARNED / Path(demonstration).name / policy


def is_learned(folder: Path) -> bool:
    return (folder / RECORD_FILE).is_file()


def write_record(folder: Path, record: Record) -> None:
    write_atomically(folder / RECORD_FILE, json.dumps(asdict(record), indent=2).encode())


def read_record(folder: Path) -> Record:
    path = folder / RECORD_FILE
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format_version is {content['format_version']}")
        costs = content["costs"]
        content["costs"] = Costs(
            int(costs["samples"]), float(costs["collection_min"]), float(costs["training_min"])
        )
        content["settings"] = dict(content["settings"])
        content["demonstration"] = str(content["demonstration"])
        return Record(**content)
    except (ValueError, KeyError, TypeError) as error:
        raise ShowonceError(
            f"{path} is no record of format {FORMAT_VERSION}: {error}. Repair it, or upgrade "
            "showonce if a newer one wrote it."
        ) from error


def costs_of(out: Path, demonstration: str, policy: str) -> Costs:
    if policy not in LEARNERS:
        return Costs()
    return read_record(learned_folder(out, demonstration, policy)).costs
