"""The user's files and folders, known by their content so that they may lie anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...core.errors import ShowonceError
from ...core.provenance import file_sha256
from ...core.shards import MANIFEST_NAME
from .study_file import StudyFile
from .variables import short_hash

_MAX_READ_BYTES = 2**30  # a larger folder is known by its files' names and sizes


@dataclass(frozen=True)
class Input:
    text: str | None  # as a command gets it
    fingerprint: str | None = None  # of what is on this machine


def find_input(study: StudyFile, name: str, given: Mapping[str, str]) -> Input:
    declared = study.inputs[name]
    if name not in given and "default" not in declared:
        raise ShowonceError(f"Give {name}=…, {declared['about']}.")
    value = given.get(name, declared.get("default"))
    if value in (None, "null") and declared.get("default", "") is None:
        return Input(None)
    if value and (path := Path(str(value)).expanduser()).exists():
        return Input(str(path.resolve()), fingerprint(path.resolve()))
    if "://" in str(value) or value == declared.get("default"):
        return Input(str(value))
    raise ShowonceError(f"{name}={value} does not exist. It is to be {declared['about']}.")


@cache
def fingerprint(path: Path) -> str:
    if path.is_file():
        return file_sha256(path)[:12]
    if (path / MANIFEST_NAME).is_file() and any(path.glob("*.tar")):  # it has their checksums
        return fingerprint(path / MANIFEST_NAME)
    found = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
    files = {name: file for name, file in found.items() if "/." not in f"/{name}"}
    sizes = {name: file.stat().st_size for name, file in files.items()}
    if sum(sizes.values()) > _MAX_READ_BYTES:
        return short_hash(sizes)
    return short_hash({name: file_sha256(file) for name, file in files.items()})
