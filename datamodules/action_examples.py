"""Turns labelled videos into the action model's examples, with their noise and masks."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ..configs.models.actions import NOISE_LEVELS, ActionSettings, ExampleSettings
from ..core.actions import segments_of
from ..core.arrays import Array
from ..core.errors import ShowonceError
from ..core.labelled_videos import LabelledVideo, decode_labelled_video
from ..core.shards import Sample
from .shards import Example

_NEAR_BOUNDARY = 0.3  # of the blurred boundary signal, whose peak is 1


def for_videos_like(network: ActionSettings, video: LabelledVideo) -> ActionSettings:
    """Fills in what the data set decides, unless weights or an earlier run already have."""
    filled = replace(
        network,
        classes=network.classes or list(video.classes),
        feature_kind=network.feature_kind or video.feature_kind,
        feature_size=network.feature_size or video.features.shape[1],
        rate_hz=network.rate_hz or video.rate_hz,
    )
    _network_labels(filled, video)
    return filled


def _network_labels(network: ActionSettings, video: LabelledVideo) -> Array:
    """The video's labels in the network's numbering, if the video suits the network."""
    own = (video.features.shape[1], video.feature_kind, video.rate_hz)
    needed = (network.feature_size, network.feature_kind, network.rate_hz)
    if own != needed:
        has, needs = ("{} features of kind {} at {:g} Hz".format(*form) for form in (own, needed))
        raise ShowonceError(
            f"The video {video.name} has {has}, but the network takes {needs}. "
            "Make the data set with such features, or train new weights."
        )
    if unknown := [name for name in video.classes if name not in network.classes]:
        raise ShowonceError(
            f"The video {video.name} has the class {unknown[0]}, but the network knows only "
            f"{', '.join(network.classes)}. Rename the class, or train new weights."
        )
    return np.array([network.classes.index(name) for name in video.classes])[video.labels]


def boundary_signal(labels: Array, blur_frames: float) -> Array:
    """Per frame, 1 where its label differs from the one before, and a Gaussian fall around that."""
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    if not len(changes):
        return np.zeros(len(labels), np.float32)
    frames = np.arange(len(labels))
    nearest = changes[np.searchsorted((changes[1:] + changes[:-1]) / 2, frames)]
    distances = np.abs(frames - nearest) / blur_frames
    return np.asarray(np.exp(-(np.minimum(distances, 8) ** 2) / 2), np.float32)


def _visible(mask: str, labels: Array, boundary: Array, rng: Generator) -> Array:
    """The frames at which the decoder gets its condition."""
    if mask == "boundaries":
        return boundary < _NEAR_BOUNDARY
    if mask == "class":
        return np.asarray(labels != rng.choice(np.unique(labels)))
    return np.full(len(labels), mask == "none")


@dataclass(frozen=True)
class ActionExamples:
    """The noise and the mask are drawn here, per video, so that they cannot depend on the batch."""

    network: ActionSettings
    settings: ExampleSettings

    def __call__(self, sample: Sample, rng: Generator, training: bool) -> list[Example]:
        video = decode_labelled_video(sample)
        features, labels = video.features, _network_labels(self.network, video)
        if not training:
            return [{"features": features, "labels": labels, "length": np.array(len(labels))}]
        frames = self._frames(len(labels), rng)
        return [{"features": features[frames], **self.targets(labels[frames], rng)}]

    def name_of(self, sample: Sample) -> str:
        return decode_labelled_video(sample).name

    def mixed(self, examples: list[Example], rng: Generator) -> list[Example]:
        """Swaps segments between videos, so that a few videos cannot be learned by heart."""
        if not self.settings.swap_share:
            return examples
        videos = [
            [
                (s.label, example["features"][s.start : s.end])
                for s in segments_of(example["labels"])
            ]
            for example in examples
        ]
        donors = defaultdict(list)
        for label, features in (segment for video in videos for segment in video):
            donors[label].append(features)

        def drawn(label: int, own: Array) -> Array:
            swapped = rng.random() < self.settings.swap_share
            return donors[label][rng.integers(len(donors[label]))] if swapped else own

        def remade(video: list[tuple[int, Array]]) -> Example:
            parts, kept = [drawn(*segment) for segment in video], slice(self.settings.max_frames)
            labels = np.repeat([label for label, _ in video], [len(part) for part in parts])
            return {"features": np.concatenate(parts)[kept], **self.targets(labels[kept], rng)}

        return [remade(video) for video in videos]

    def targets(self, labels: Array, rng: Generator) -> Example:
        """All of a training example but its features."""
        boundary = boundary_signal(labels, self.settings.boundary_blur_frames)
        return {
            "labels": labels,
            "length": np.array(len(labels)),
            "boundary": boundary,
            "visible": _visible(rng.choice(self.settings.masks), labels, boundary, rng),
            "level": np.array(rng.integers(NOISE_LEVELS)),
            "noise": rng.standard_normal((len(labels), len(self.network.classes)), np.float32),
        }

    def _frames(self, length: int, rng: Generator) -> Array:
        """Which frames make up the video once it is stretched and cropped."""
        count = max(1, round(length * self.settings.max_stretch ** rng.uniform(-1, 1)))
        kept = min(count, self.settings.max_frames or count)
        places = rng.integers(count - kept + 1) + np.arange(kept) + rng.uniform(0.01, 0.99)
        return (places * length / count).astype(int)
