"""Counts and verifies a data set, and draws a contact sheet with the labels on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import check_choice, check_range, load_settings
from ..core import pairs
from ..core.errors import ShowonceError
from ..core.images import write_image
from ..core.shards import Manifest, Sample, read_manifest
from ..datamodules.contact_sheet import contact_sheet
from ..datamodules.samples import read_samples


@dataclass
class InspectSettings:
    data: Path = MISSING  # may also be given bare: showonce inspect DIR
    sheet: Path | None = None  # a .png or .jpg file; default: contact_sheet.png in the data set
    count: int = 8  # scenes on the sheet, spread over the shards

    def __post_init__(self) -> None:
        check_range("count", self.count, 1, 100)
        if self.sheet is not None:
            check_choice("sheet's suffix", self.sheet.suffix.lower(), (".png", ".jpg", ".jpeg"))


def main(argv: Sequence[str]) -> None:
    if argv and (Path(argv[0]).is_dir() or not ("=" in argv[0] or argv[0].startswith("-"))):
        argv = [f"data={argv[0]}", *argv[1:]]
    settings = load_settings(InspectSettings, argv)
    manifest = read_manifest(settings.data, pairs.KIND)
    _print_counts(manifest)
    chosen, faults = _read_all(settings.data, manifest, settings.count)
    print(f"{len(manifest.shards) - len(faults)} of {len(manifest.shards)} shards are intact")
    if chosen:
        sheet = settings.sheet or settings.data / "contact_sheet.png"
        write_image(sheet, contact_sheet([pairs.decode_pairs(sample) for sample in chosen]))
        print(f"Contact sheet: {sheet}")
    if faults:
        raise ShowonceError("\n".join(faults))


def _print_counts(manifest: Manifest) -> None:
    print(f"kind={manifest.kind}: {manifest.samples} of {manifest.planned_samples} planned samples")
    for split in ("train", "val"):
        shards = manifest.split(split)
        samples, size_bytes = sum(s.samples for s in shards), sum(s.size_bytes for s in shards)
        print(f"  {split}: {samples} samples in {len(shards)} shards, {size_bytes / 1e6:.1f} MB")


def _read_all(folder: Path, manifest: Manifest, count: int) -> tuple[list[Sample], list[str]]:
    """`count` evenly spaced samples, and what is wrong with each faulty shard."""
    wanted = {number * manifest.samples // count for number in range(count)}
    chosen, faults, position = [], [], 0
    for shard in manifest.shards:
        try:
            samples = enumerate(read_samples(folder, shard), start=position)
            chosen += [sample for index, sample in samples if index in wanted]
        except ShowonceError as error:
            faults.append(str(error))
        position += shard.samples
    return chosen, faults
