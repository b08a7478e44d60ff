"""The `videos` samples that `generate` stores: filmed ones, and synthetic ones with no pixels."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from ...core.actions import ACTIONS
from ...core.arrays import Array
from ...core.labelled_videos import LabelledVideo, encode_labelled_video
from ...core.scene import Renderer
from ...core.shards import Sample
from ...core.video_truth import CLIP_FILE, TRUTH_FILE, VideoTruth, encode_truth
from ...perception.features.extractors import FeatureExtractor, TrackFeatures
from ..assets import Assets
from ..settings import VideoSettings
from .backdrop import random_backdrop
from .filming import film
from .paper_scenes import paper_performance
from .sampling import random_performance
from .script import Performance
from .truth import truth_of

_STREAMS = {"train": 7002, "val": 7003, "synthetic": 7004}  # apart from those of the trials


def _begin(settings: VideoSettings, assets: Assets, key: str) -> tuple[Generator, Performance]:
    """The key, such as `val-00000003`, decides the sample, whichever process makes it."""
    series, index = key.split("-")
    rng = np.random.default_rng([_STREAMS[series], settings.seed, int(index)])
    if settings.scenes == "paper":
        return rng, paper_performance(rng, assets, settings, int(index))
    size_px = settings.width_px, settings.height_px
    return rng, random_performance(
        rng, assets, *size_px, settings.cut_share, settings.randomise, settings.min_duration_s
    )


def _labelled(key: str, features: Array, kind: str, truth: VideoTruth) -> Sample:
    video = LabelledVideo(key, features, truth.actions, ACTIONS, kind, truth.rate_hz)
    return encode_labelled_video(video)


def filmed_sample(
    settings: VideoSettings,
    assets: Assets,
    renderer: Renderer,
    extractor: FeatureExtractor | None,
    scratch: Path,
    key: str,
) -> Sample:
    """Its features come from the stored clip, through the code that reads real ones."""
    rng, performance = _begin(settings, assets, key)
    truth, path = truth_of(performance), scratch / f"{key}.mp4"
    backdrop = random_backdrop(rng, assets, performance.table, settings.randomise)
    film(performance, backdrop, renderer, rng, path)
    sample = {CLIP_FILE: path.read_bytes(), TRUTH_FILE: encode_truth(truth)}
    if extractor is None:
        return sample
    return sample | _labelled(key, extractor(path), extractor.kind, truth)


def synthetic_sample(settings: VideoSettings, assets: Assets, key: str) -> Sample:
    from ..synthetic_tracks import synthetic_features

    rng, performance = _begin(settings, assets, key)
    truth = truth_of(performance)
    return _labelled(key, synthetic_features(truth, rng), TrackFeatures.kind, truth)
