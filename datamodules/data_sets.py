"""What `data=` names: folders or URLs, each with an optional share. It loads no heavy library."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import ShowonceError
from ..core.remote import Url
from ..core.shards import MANIFEST_NAME, Location, Manifest, Shard, read_manifest

MAX_EPOCH_SAMPLES = 50_000_000
_WITH_SHARE = re.compile(r"(.+)@\s*(-?\d*\.?\d+(?:e-?\d+)?)\s*(%?)")
_ROUNDING = 0.011  # so that three times 0.33 is all


@dataclass(frozen=True)
class Source:
    """One item of `data=`."""

    location: Location
    share: float | None  # of the training examples

    @staticmethod
    def parse(text: str) -> Source:
        share = None
        if (match := _WITH_SHARE.fullmatch(text)) and not os.path.isdir(text):  # noqa: PTH112
            text, share = match[1].rstrip(), float(match[2]) / (100 if match[3] else 1)
        text = text.removesuffix(f"/{MANIFEST_NAME}")
        location = Url.parse(text) if "://" in text else Path(text).expanduser()
        if share is not None and not 0 < share <= 1:
            raise ShowonceError(
                f"data: the share of {location} must be over 0 and at most 1, as in @0.25 or @25%."
            )
        return Source(location, share)

    @property
    def absolute(self) -> Location:
        return self.location.resolve() if isinstance(self.location, Path) else self.location


def parse_data(data: Sequence[str]) -> list[Source]:
    """Checks `data=` without reading anything."""
    sources = [Source.parse(str(text)) for text in data]
    if not sources or not all(data):
        raise ShowonceError("data is empty. Give a folder or a URL.")
    places = [source.absolute for source in sources]
    if twice := [place for place in places if places.count(place) > 1]:
        raise ShowonceError(f"data names {twice[0]} twice. To see more of it, give it a share.")
    shares = [source.share for source in sources if source.share is not None]
    if len(shares) == len(sources) and abs(sum(shares) - 1) > _ROUNDING:
        raise ShowonceError(
            f"The shares in data add up to {sum(shares):g}, not 1. "
            "A data set that has no share takes the rest."
        )
    if len(shares) < len(sources) and sum(shares) > 1 - 1e-9:
        raise ShowonceError("The shares in data leave nothing for the data sets that have none.")
    return sources


def absolute_data(data: Sequence[str]) -> list[str]:
    """`data=` in a form that means the same from any working folder."""
    return [f"{s.absolute}{f'@{s.share}' if s.share else ''}" for s in parse_data(data)]


@dataclass(frozen=True)
class DataSet(Source):
    manifest: Manifest
    train_limit: int | None = None  # only so many of the first training samples are used

    def samples(self, split: str) -> int:
        stored = sum(shard.samples for shard in self.manifest.split(split))
        return min(stored, self.train_limit or stored) if split == "train" else stored


def _saved_name(number: int) -> str:
    return f"manifest-{number + 1}.json" if number else MANIFEST_NAME


@dataclass(frozen=True)
class DataSets:
    """Data sets of one kind, with the shards that they had when they were opened."""

    members: tuple[DataSet, ...]

    @staticmethod
    def open(data: Sequence[str], kind: str | None = None, saved: Path | None = None) -> DataSets:
        """With `saved`, the manifests are those that `save` wrote to that folder."""
        sources, members = parse_data(data), []
        if saved and (count := len(list(saved.glob("manifest*.json")))) not in (0, len(sources)):
            raise ShowonceError(f"The run began with {count} data sets. Give as many in data.")
        for number, source in enumerate(sources):
            if saved:
                manifest = read_manifest(saved, kind, _saved_name(number))
            else:
                manifest = read_manifest(source.location, kind)
            kind = manifest.kind
            members.append(DataSet(source.location, source.share, manifest))
        return DataSets(tuple(members))

    def __iter__(self) -> Iterator[DataSet]:
        return iter(self.members)

    def limited(self, train_samples: int | None) -> DataSets:
        """With only the first training samples of each, so a smaller choice is part of a larger."""
        if train_samples is None:
            return self
        if train_samples > (most := max(member.samples("train") for member in self)):
            raise ShowonceError(
                f"loader.train_samples={train_samples}, but data has only {most} training samples."
            )
        return DataSets(tuple(replace(member, train_limit=train_samples) for member in self))

    @property
    def manifests(self) -> list[Manifest]:
        return [member.manifest for member in self]

    @property
    def settings(self) -> dict[str, Any]:
        """How the data was made, for a record: a lone data set's settings, or each one's."""
        if len(self.members) == 1:
            return self.members[0].manifest.settings
        return {"mixed": [manifest.settings for manifest in self.manifests]}

    def save(self, folder: Path) -> None:
        """So that a resumed run keeps to these shards, even if a data set has grown."""
        for number, member in enumerate(self):
            member.manifest.save(folder, _saved_name(number))

    def samples(self, split: str) -> int:
        return sum(member.samples(split) for member in self)

    def shards(self, split: str) -> list[tuple[Location, Shard]]:
        """The shards of a split that must not be empty, in stored order."""
        if not self.samples(split):
            advice = "Let `showonce generate` run for longer."
            if split == "test":
                advice = "Only `showonce import` makes them, from a data set's own splits."
            names = " and ".join(str(member.location / MANIFEST_NAME) for member in self)
            verb = "lists" if len(self.members) == 1 else "list"
            raise ShowonceError(f"{names} {verb} no {split} shards. {advice}")
        return [(m.location, shard) for m in self for shard in m.manifest.split(split)]

    def epoch_samples(self) -> list[int]:
        """How many training samples an epoch takes from each data set.

        It is the shortest epoch that holds every sample and keeps to the shares.
        """
        shares, sizes = self._shares(), [member.samples("train") for member in self]
        total = max(size / share for size, share in zip(sizes, shares, strict=True) if size)
        if total > MAX_EPOCH_SAMPLES:
            raise ShowonceError(
                f"An epoch would hold {math.ceil(total):,} samples, and the limit is "
                f"{MAX_EPOCH_SAMPLES:,}. Raise the smallest share in data, or use fewer samples."
            )
        return [round(total * share) for share in shares]

    def _shares(self) -> list[float]:
        """Those that have none divide the rest by their sizes."""
        self.shards("train")
        free = sum(member.samples("train") for member in self if member.share is None)
        for member in self:
            if not member.samples("train") and (member.share or not free):
                raise ShowonceError(
                    f"{member.location} has no training samples to fill its share of data."
                )
        rest = 1 - sum(member.share or 0 for member in self)
        return [member.share or rest * member.samples("train") / free for member in self]
