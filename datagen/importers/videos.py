"""Imports labelled videos into shards, one a video, so that a stopped run loses little."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...core.arrays import Array
from ...core.errors import ShowonceError
from ...core.labelled_videos import KIND, LabelledVideo, encode_labelled_video
from ...core.shards import Manifest, write_shard
from ...perception.features.extractors import FeatureExtractor, feature_extractor
from ...perception.features.precomputed import SLACK_FRAMES, PrecomputedFeatures
from ...perception.settings import FEATURE_KINDS
from ..resuming import open_manifest
from .field_layout import FEATURES, read_field_layout
from .own_videos import read_own_videos
from .settings import ImportVideosSettings
from .sources import Collection, Source
from .splits import SPLIT_ORDER, shuffled


def import_videos(settings: ImportVideosSettings) -> Manifest:
    """Checks all input first, and then makes the features that `out` does not yet hold."""
    collection, extractor = _read(settings)
    sources = _with_validation(collection.sources, settings)
    recorded = {
        "features": extractor.kind,
        "rate_hz": extractor.rate_hz,
        "classes": list(collection.classes),
        "videos_labels_and_splits": _fingerprint(sources),
    }
    manifest = open_manifest(settings.out, KIND, recorded, len(sources))
    finished = {shard.name for shard in manifest.shards}
    for index, source in enumerate(tqdm(sources, unit="video", smoothing=0)):
        split = str(source.split)
        if (name := f"{split}-{index:06d}.tar") in finished:
            continue
        video = LabelledVideo(
            source.name,
            _features(source, extractor),
            source.labels,
            collection.classes,
            extractor.kind,
            extractor.rate_hz,
        )
        sample = (f"{index:06d}", encode_labelled_video(video))
        manifest.shards.append(write_shard(settings.out / name, split, [sample]))
        manifest.save(settings.out)
    return manifest


def _read(settings: ImportVideosSettings) -> tuple[Collection, FeatureExtractor]:
    extractor: FeatureExtractor
    if settings.dataset is not None:
        if settings.videos or settings.backbone or settings.features in FEATURE_KINDS:
            raise ShowonceError(
                "dataset= reads .npy files, not videos. Make them with `showonce features`."
            )
        folder = Path(settings.features or settings.dataset / FEATURES).expanduser()
        collection = read_field_layout(settings.dataset, folder, settings.split)
        extractor = PrecomputedFeatures(folder, settings.rate_hz)
    elif settings.labels is not None:
        kind, folder = settings.features or "tracks", settings.videos or settings.labels.parent
        extractor = feature_extractor(kind, settings.backbone, settings.rate_hz)
        collection = read_own_videos(settings.labels, folder, extractor, settings.background)
    if isinstance(extractor, PrecomputedFeatures):
        extractor.orient_by_frames({s.name: len(s.labels) for s in collection.sources})
    return collection, extractor


def _with_validation(sources: list[Source], settings: ImportVideosSettings) -> list[Source]:
    """Validation videos are drawn from the training ones, unless named. Never from the test."""
    training = [source for source in sources if source.split in (None, "train")]
    named = any(source.split == "val" for source in sources)
    if len(training) < (1 if named else 2):
        raise ShowonceError(
            "Training needs two videos or more besides any test videos: one is held out to "
            "choose the model. Add a video, or cut a long one in two."
        )
    count = 0 if named else max(1, round(settings.val_fraction * len(training)))
    held_out = shuffled((source.name for source in training), settings.seed)[:-1][:count]
    drawn = [replace(s, split="val" if s.name in held_out else s.split or "train") for s in sources]
    return sorted(drawn, key=lambda source: SPLIT_ORDER.index(str(source.split)))


def _fingerprint(sources: list[Source]) -> str:
    """Changes with what is imported, but not with where it lies."""
    digest = hashlib.sha256()
    for source in sources:
        digest.update(repr((source.name, source.split, source.path.stat().st_size)).encode())
        digest.update(source.labels.astype("<i4").tobytes())
    return digest.hexdigest()[:16]


def _features(source: Source, extractor: FeatureExtractor) -> Array:
    """A row for each label: a file's surplus frame or two is dropped, and a lack is filled."""
    if not isinstance(extractor, PrecomputedFeatures):
        return extractor(source.path)
    padded = np.pad(extractor.read(source.name), ((0, SLACK_FRAMES), (0, 0)), "edge")
    return padded[: len(source.labels)]
