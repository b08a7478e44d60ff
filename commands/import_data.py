"""Turns a user's recordings into shards. Repeat the command to continue a run that was stopped."""

from collections.abc import Sequence
from pathlib import Path

from ..configs.loader import check_choice, load_settings, peek
from ..core.shards import Manifest
from ..datagen.importers.settings import (
    ImportEpisodesSettings,
    ImportPairsSettings,
    ImportVideosSettings,
)


def _report(manifest: Manifest, noun: str, out: Path) -> None:
    train, val, test = (
        sum(shard.samples for shard in manifest.split(split)) for split in ("train", "val", "test")
    )
    print(f"Imported {manifest.samples} {noun} into {out}")
    print(f"  train: {train}\n  val:   {val}, which choose the model")
    if test:
        print(f"  test:  {test}, which training never reads")


def _videos(argv: Sequence[str]) -> None:
    settings = load_settings(ImportVideosSettings, argv)
    from ..datagen.importers.videos import import_videos

    manifest = import_videos(settings)
    _report(manifest, "videos", settings.out)
    print(f"  classes: {', '.join(manifest.settings['classes'])}")


def _episodes(argv: Sequence[str]) -> None:
    settings = load_settings(ImportEpisodesSettings, argv)
    from ..datagen.importers.episodes import import_episodes

    _report(import_episodes(settings), "tasks", settings.out)


def _pairs(argv: Sequence[str]) -> None:
    settings = load_settings(ImportPairsSettings, argv)
    from ..datagen.importers.pairs import import_pairs

    manifest = import_pairs(settings)
    _report(manifest, "pairs of photos", settings.out)
    for split, names in manifest.settings["objects"].items():
        print(f"  {split} objects: {', '.join(names)}")


_IMPORTERS = {
    ImportVideosSettings.kind: _videos,
    ImportEpisodesSettings.kind: _episodes,
    ImportPairsSettings.kind: _pairs,
}


def main(argv: Sequence[str]) -> None:
    kind = peek(argv, "kind") or ImportVideosSettings.kind
    check_choice("kind", kind, list(_IMPORTERS))
    _IMPORTERS[kind](argv)
