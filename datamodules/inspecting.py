"""Counts and verifies a data set where it is stored, and draws a contact sheet."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..configs.loader import check_choice
from ..core import episodes, labelled_videos, pairs
from ..core.arrays import Image
from ..core.errors import ShowonceError
from ..core.images import write_image
from ..core.shards import Location, Manifest, Sample, read_manifest, read_verified
from .contact_sheet import contact_sheet
from .episode_overview import EpisodeTally, episode_sheet
from .samples import parse_samples
from .video_overview import VideoTally, video_sheet

_SHEETS: dict[str, Callable[[Sequence[Sample]], Image]] = {
    pairs.KIND: lambda samples: contact_sheet([pairs.decode_pairs(sample) for sample in samples]),
    labelled_videos.KIND: video_sheet,
    episodes.KIND: episode_sheet,
}
_TALLIES: dict[str, type[VideoTally | EpisodeTally]] = {
    labelled_videos.KIND: VideoTally,
    episodes.KIND: EpisodeTally,
}


def inspect(folder: Location, sheet: Path, count: int) -> None:
    manifest = read_manifest(folder)
    check_choice(f"{folder}: kind", manifest.kind, list(_SHEETS))
    _print_counts(manifest)
    tally = _TALLIES[manifest.kind]() if manifest.kind in _TALLIES else None
    chosen, faults = _read_all(folder, manifest, count, tally)
    for line in tally.lines() if tally else ():
        print(line)
    print(f"{len(manifest.shards) - len(faults)} of {len(manifest.shards)} shards are intact")
    if chosen:
        write_image(sheet, _SHEETS[manifest.kind](chosen))
        print(f"Contact sheet: {sheet}")
    if faults:
        raise ShowonceError("\n".join(faults))


def _print_counts(manifest: Manifest) -> None:
    print(f"kind={manifest.kind}: {manifest.samples} of {manifest.planned_samples} planned samples")
    if manifest.settings.get("composites"):
        print("These are composites: parts of real photos, on rendered tables.")
    for split in dict.fromkeys(["train", "val", *(shard.split for shard in manifest.shards)]):
        shards = manifest.split(split)
        samples, size_bytes = sum(s.samples for s in shards), sum(s.size_bytes for s in shards)
        print(f"  {split}: {samples} samples in {len(shards)} shards, {size_bytes / 1e6:.1f} MB")


def _read_all(
    folder: Location, manifest: Manifest, count: int, tally: VideoTally | EpisodeTally | None
) -> tuple[list[Sample], list[str]]:
    """`count` samples for the sheet, and what is wrong with each faulty shard."""
    wanted, chosen, faults = _spread(manifest, count), [], []
    for shard in manifest.shards:
        try:
            samples = parse_samples(folder, shard, read_verified(folder, shard))
            for index, sample in enumerate(samples):
                if tally is not None:
                    tally.add(sample)
                if (shard.name, index) in wanted:
                    chosen.append(sample)
        except ShowonceError as error:
            faults.append(str(error))
    return chosen, faults


def _spread(manifest: Manifest, count: int) -> set[tuple[str, int]]:
    """(shard, index) of evenly spaced samples from each series of shards in turn.

    So a few rendered clips are shown even among thousands of synthetic samples.
    """
    series: dict[str, list[tuple[str, int]]] = {}
    for shard in manifest.shards:
        places = series.setdefault(shard.name.partition("-")[0], [])
        places += [(shard.name, index) for index in range(shard.samples)]
    wanted: set[tuple[str, int]] = set()
    for done, places in enumerate(sorted(series.values(), key=len)):
        share = -((len(wanted) - count) // (len(series) - done))
        wanted |= {places[number * len(places) // share] for number in range(share)}
    return wanted
