"""The stored data set: webdataset shards and a manifest that counts them."""

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from .errors import ShowonceError
from .files import write_atomically
from .remote import Url, cached, download, forget

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
MAX_MANIFEST_BYTES = 64_000_000  # about 300,000 shards

type Sample = dict[str, bytes]  # file contents by what follows the key's first dot
type Location = Path | Url  # of a data set, or of one of its files


@dataclass(frozen=True)
class Shard:
    name: str
    split: str  # "train" or "val"
    samples: int
    size_bytes: int
    sha256: str

    def __post_init__(self) -> None:
        if {"", ".", ".."} & set(self.name.split("/")) or re.search(r"[\\\x00-\x1f]", self.name):
            raise ValueError(f"the shard {self.name!r} is not inside the data set")
        counts = (self.samples, self.size_bytes)
        if not all(type(count) is int and count >= 0 for count in counts):
            raise ValueError(f"the counts of {self.name} are not whole numbers")
        if not re.fullmatch("[0-9a-f]{64}", self.sha256):
            raise ValueError(f"the checksum of {self.name} is not a SHA-256")


@dataclass
class Manifest:
    kind: str
    settings: dict[str, Any]
    planned_samples: int
    shards: list[Shard] = field(default_factory=list)

    def split(self, name: str) -> list[Shard]:
        return [shard for shard in self.shards if shard.split == name]

    @property
    def samples(self) -> int:
        return sum(shard.samples for shard in self.shards)

    def save(self, folder: Path, name: str = MANIFEST_NAME) -> None:
        self.shards.sort(key=lambda shard: shard.name)
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_atomically(folder / name, json.dumps(content, indent=1).encode())


def _read_start(file: Location, size_bytes: int) -> bytes | None:
    """Up to so many bytes of a file, or None if there is no such file."""
    if isinstance(file, Url):
        return download(file, size_bytes)
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        return stream.read(min(size_bytes, file.stat().st_size))


def read_manifest(folder: Location, kind: str | None = None, name: str = MANIFEST_NAME) -> Manifest:
    """The manifest of a data set, which must be of this `kind` if one is given."""
    path = folder / name
    if (text := _read_start(path, MAX_MANIFEST_BYTES + 1)) is None:
        raise ShowonceError(f"{path} does not exist. Make a data set with `showonce generate`.")
    if len(text) > MAX_MANIFEST_BYTES:
        raise ShowonceError(f"{path} is over {MAX_MANIFEST_BYTES:,} bytes. Split the data set.")
    try:
        content = json.loads(text)
        version = content.pop("format_version")
        if version == FORMAT_VERSION:
            shards = [Shard(**shard) for shard in content.pop("shards")]
            manifest = Manifest(**content, shards=shards)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ShowonceError(f"{path} is not a showonce manifest: {error!r:.200}") from error
    if version != FORMAT_VERSION:
        raise ShowonceError(f"{path} has format version {version}. Upgrade showonce to read it.")
    if kind not in (None, manifest.kind):
        raise ShowonceError(f"{path} holds kind={manifest.kind}, but kind={kind} is needed.")
    return manifest


def write_shard(path: Path, split: str, samples: Iterable[tuple[str, Sample]]) -> Shard:
    """Writes (key, sample) pairs as one tar file, which appears whole or not at all."""
    buffer, count = io.BytesIO(), 0
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for key, sample in samples:
            count += 1
            for suffix, content in sample.items():
                member = tarfile.TarInfo(f"{key}.{suffix}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    data = buffer.getvalue()
    write_atomically(path, data)
    return Shard(path.name, split, count, len(data), hashlib.sha256(data).hexdigest())


def read_verified(folder: Location, shard: Shard) -> bytes:
    """A shard's bytes from where it is stored, checked: a cut tar can read with no error."""
    path = folder / shard.name
    advice = "Repeat the `showonce generate` or `import` command to make it again."
    if (data := _read_start(path, shard.size_bytes + 1)) is None:
        raise ShowonceError(f"{path} is missing. {advice}")
    if len(data) < shard.size_bytes:
        raise ShowonceError(
            f"{path} is truncated: {len(data)} of {shard.size_bytes} bytes. {advice}"
        )
    if hashlib.sha256(data).hexdigest() != shard.sha256:
        raise ShowonceError(f"{path} is damaged: its checksum is not the manifest's. {advice}")
    return data


def open_shard(folder: Location, shard: Shard) -> BinaryIO:
    """The shard's file, or for a URL its copy in the cache. The caller checks what it reads."""
    if isinstance(folder, Url):
        return cached(shard.sha256, lambda: read_verified(folder, shard))
    return (folder / shard.name).open("rb")


def read_shard(folder: Location, shard: Shard) -> bytes:
    """As `read_verified`, but a URL is asked only for what the cache does not hold whole."""
    if isinstance(folder, Url):
        with open_shard(folder, shard) as copy:
            data = copy.read()
        if hashlib.sha256(data).hexdigest() == shard.sha256:
            return data
        forget(shard.sha256)
    return read_verified(folder, shard)
