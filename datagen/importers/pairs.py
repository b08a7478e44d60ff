"""Imports photos with masks of named objects, as pairs for the segmenter and the matcher."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tqdm import tqdm

from ...core.errors import ShowonceError
from ...core.images import PHOTO_SUFFIXES
from ...core.pairs import FIRST_BYSTANDER_ID, KIND, encode_photos
from ...core.shards import Manifest, Sample
from ...core.spreadsheets import refuse_rows
from .mask_files import MaskEntry, list_masks
from .masked_photos import MaskedPhoto, read_masked_photo
from .settings import ImportPairsSettings
from .splits import SPLIT_ORDER, held_out, shuffled
from .video_files import locate, name_key, spellings_in
from .writing import fingerprint, write_splits

MAX_MASKS = 20_000  # all are held in memory, so that nothing is written before all is checked


@dataclass
class _Object:
    name: str
    split: str | None = None
    photos: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)

    def add(self, photo: str, entry: MaskEntry) -> None:
        if entry.split and self.split not in (None, entry.split):
            raise ShowonceError(f"{self.name!r} is in both {self.split} and {entry.split}.")
        self.split = self.split or entry.split
        self.photos.append(photo)
        self.references += [photo] * entry.is_reference


def import_pairs(settings: ImportPairsSettings) -> Manifest:
    """Reads and checks every mask, and then writes the shards that `out` does not yet hold."""
    photos, objects = _read(settings)
    # What is in one photo alone cannot be sought in another, but is an object all the same.
    targets = {key: objects[key] for key in sorted(objects) if len(objects[key].photos) > 1}
    if len(targets) < (1 if settings.val_fraction == 1 else 2):
        raise ShowonceError(
            f"{settings.labels} needs two objects that are each outlined in two photos or more: "
            "one is held out to choose the model. To score on one, give val_fraction=1."
        )
    named = {key: target.split for key, target in targets.items()}
    splits = held_out(named, settings.val_fraction, settings.seed)
    samples: dict[str, list[Sample]] = {split: [] for split in SPLIT_ORDER}
    names: dict[str, list[str]] = {}
    for split in SPLIT_ORDER:
        sought = {key: target for key, target in targets.items() if splits[key] == split}
        every = settings.every_reference
        lives = [(key, views) for key in sought for views in _views(key, sought, photos, every)]
        order = {f"{key} {views[:2] if every else views[1]}": (key, views) for key, views in lives}
        for key, views in map(order.__getitem__, shuffled(order, settings.seed)):
            samples[split].append(_sample(key, [photos[view] for view in views], sought))
        names |= {split: [target.name for target in sought.values()]} if sought else {}
    recorded = {"photos": True, "masks_and_splits": fingerprint(samples), "objects": names}
    return write_splits(settings.out, KIND, recorded, samples)


def _read(settings: ImportPairsSettings) -> tuple[dict[str, MaskedPhoto], dict[str, _Object]]:
    """Photos by their path from the folder, so that nothing depends on where that lies."""
    folder = settings.photos or settings.labels.absolute().parent
    by_photo, problems = _by_photo(settings.labels, folder)
    photos: dict[str, MaskedPhoto] = {}
    objects: dict[str, _Object] = {}
    for path, entries in tqdm(sorted(by_photo.items()), unit="photo", smoothing=0):
        name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        try:
            photos[name] = read_masked_photo(path, entries, settings.side_px)
            for entry in entries:
                if (key := name_key(entry.name)) in photos[name].keys:
                    objects.setdefault(key, _Object(entry.name)).add(name, entry)
        except ShowonceError as error:
            problems.append(f"{entries[0].where}, photo {name}: {error}")
    refuse_rows(settings.labels, problems)
    return photos, objects


def _by_photo(labels: Path, folder: Path) -> tuple[dict[Path, list[MaskEntry]], list[str]]:
    entries = list_masks(labels)
    if len(entries) > MAX_MASKS:
        raise ShowonceError(f"{labels} has more than {MAX_MASKS:,} masks. Import it in parts.")
    by_photo, problems, listing = defaultdict(list), [], cache(spellings_in)
    for entry in entries:
        try:
            by_photo[locate(entry.photo, folder, PHOTO_SUFFIXES, "photo", listing)].append(entry)
        except ShowonceError as error:
            problems.append(f"{entry.where}: {error}")
    return by_photo, problems


def _views(
    key: str, sought: dict[str, _Object], photos: dict[str, MaskedPhoto], every_reference: bool
) -> list[list[str]]:
    """For each further photo of the object: a reference, or each in turn, and that photo.

    Every other sample adds a photo that lacks it. In all, it would teach mostly to find nothing.
    """
    target = sought[key]
    references = target.references or target.photos[:1]
    lacking = shuffled(
        (
            name
            for name, photo in photos.items()
            if key not in photo.keys
            and (not photo.keys or not sought.keys().isdisjoint(photo.keys))
        ),
        key,
    )
    views = []
    for index, live in enumerate(target.photos):
        if others := [name for name in references if name != live]:
            third = [lacking[index // 2 % len(lacking)]] if lacking and index % 2 else []
            chosen = others if every_reference else [others[index % len(others)]]
            views += [[reference, live, *third] for reference in chosen]
    return views


def _sample(key: str, photos: list[MaskedPhoto], sought: dict[str, _Object]) -> Sample:
    keys = dict.fromkeys([key, *(other for photo in photos for other in photo.keys)])
    shared = [other for other in keys if other in sought]
    numbers = {other: number for number, other in enumerate(shared, start=1)}
    views = []
    for photo in photos:
        bystanders = {other: FIRST_BYSTANDER_ID + place for place, other in enumerate(photo.keys)}
        views.append(photo.renumbered(bystanders | numbers))
    return encode_photos(views, [sought[other].name for other in shared])
