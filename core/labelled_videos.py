"""The part of a `videos` sample that trains the action model: features and labels per frame."""

import io
import json
from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .errors import ShowonceError
from .shards import Sample

KIND = "videos"
FEATURES_FILE = "features.npy"
LABELS_FILE = "labels.json"


@dataclass(frozen=True, eq=False)
class LabelledVideo:
    name: str
    features: Array  # (frames, feature size)
    labels: Array  # (frames,), indices into `classes`
    classes: tuple[str, ...]
    feature_kind: str  # which extractor made the features
    rate_hz: float  # frames of features per second

    def __post_init__(self) -> None:
        features, labels = self.features, self.labels
        if features.ndim != 2 or not features.size or labels.shape != features.shape[:1]:
            raise ShowonceError(
                f"{self.name} has features of shape {features.shape} and labels of shape "
                f"{labels.shape}. Give one row of features and one label for each frame."
            )
        if not np.isfinite(features).all():
            raise ShowonceError(f"{self.name} has features that are not finite. Make them again.")
        if labels.min() < 0 or labels.max() >= len(self.classes):
            raise ShowonceError(f"{self.name} has labels outside its {len(self.classes)} classes.")


def encode_labelled_video(video: LabelledVideo) -> Sample:
    """Half-precision features stay so. All others are stored in single precision."""
    features, precision = io.BytesIO(), "f2" if video.features.dtype == np.float16 else "f4"
    np.save(features, np.ascontiguousarray(video.features, precision), allow_pickle=False)
    labels = {
        "name": video.name,
        "classes": list(video.classes),
        "feature_kind": video.feature_kind,
        "rate_hz": float(video.rate_hz),
        "labels": video.labels.astype(int).tolist(),
    }
    return {FEATURES_FILE: features.getvalue(), LABELS_FILE: json.dumps(labels).encode()}


def decode_labelled_video(sample: Sample) -> LabelledVideo:
    if FEATURES_FILE not in sample:
        raise ShowonceError(
            "These videos were stored without features. Generate them with features=tracks."
        )
    stored = json.loads(sample[LABELS_FILE])
    try:
        features = np.load(io.BytesIO(sample[FEATURES_FILE]), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ShowonceError(
            f"The {FEATURES_FILE} of {stored['name']} is no array of numbers. Make it again."
        ) from error
    return LabelledVideo(
        stored["name"],
        features.astype(np.float32),
        np.array(stored["labels"], np.int64),
        tuple(stored["classes"]),
        stored["feature_kind"],
        stored["rate_hz"],
    )
