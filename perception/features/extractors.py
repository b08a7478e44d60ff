"""The one interface to features. No model is imported until a video is given."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ...core.actions import ACTION_RATE_HZ
from ...core.arrays import Array
from ...core.errors import ShowonceError
from ...core.pretrained import S3D_SHA256_START
from ...core.provenance import file_sha256
from ...core.video import MAX_DURATION_S, MAX_PLAN_DURATION_S
from ..settings import FEATURE_KINDS, TRACKS
from .precomputed import PrecomputedFeatures

if TYPE_CHECKING:
    from ...networks.video_encoders import VideoEncoder


class FeatureExtractor(Protocol):
    @property
    def kind(self) -> str:
        """Stored with data and weights. Features of one kind can stand in for each other."""

    @property
    def rate_hz(self) -> float: ...

    @property
    def max_duration_s(self) -> float: ...

    def __call__(self, path: str | Path) -> Array:
        """A video's (frames, size) float32 features. Row k is for the time k / rate_hz."""


class TrackFeatures:
    """How hands and objects move, with nothing of how they look."""

    kind = TRACKS
    rate_hz = ACTION_RATE_HZ
    max_duration_s = MAX_PLAN_DURATION_S  # tracking keeps the frames in a temporary file

    def __call__(self, path: str | Path) -> Array:
        """By the code that planning uses."""
        from ..detector import Detector
        from ..video.observing import watch

        return watch(Path(path), Detector())[1]


@dataclass
class KineticsFeatures:
    """A Kinetics-trained network's view of the picture and of its optical flow."""

    network: str
    backbone: Path | None
    rate_hz = ACTION_RATE_HZ
    max_duration_s = MAX_DURATION_S

    @cached_property
    def kind(self) -> str:
        digest = file_sha256(self.backbone)[:8] if self.backbone else S3D_SHA256_START
        return self.network if digest == S3D_SHA256_START else f"{self.network}:{digest}"

    @cached_property
    def _encoder(self) -> VideoEncoder:
        import torch

        from ...networks.video_encoders import S3dEncoder, XclipEncoder

        encoder = XclipEncoder() if self.network == "xclip" else S3dEncoder(self.backbone)
        return encoder.eval().to("cuda" if torch.cuda.is_available() else "cpu")

    def __call__(self, path: str | Path) -> Array:
        from .two_streams import two_stream_features

        return two_stream_features(path, self.rate_hz, self._encoder)


def feature_extractor(
    kind: str, backbone: Path | None = None, rate_hz: float | None = None
) -> FeatureExtractor:
    """`kind` is one of FEATURE_KINDS, or a folder of .npy files that were made at `rate_hz`.

    `backbone` is a file of S3D weights for `kinetics`, in place of the download.
    """
    if backbone is not None and kind != "kinetics":
        raise ShowonceError(f"backbone= is for kinetics features, not for {kind}. Leave it out.")
    if backbone is not None and not backbone.is_file():
        raise ShowonceError(f"backbone={backbone} is not a file.")
    if kind in FEATURE_KINDS:
        if rate_hz not in (None, ACTION_RATE_HZ):
            raise ShowonceError(
                f"{kind} features are made at {ACTION_RATE_HZ:g} Hz. Leave out rate_hz."
            )
        return TrackFeatures() if kind == TRACKS else KineticsFeatures(kind, backbone)
    if kind and (folder := Path(kind).expanduser()).is_dir():
        return PrecomputedFeatures(folder, rate_hz)
    raise ShowonceError(
        f"features={kind} is not one of {', '.join(FEATURE_KINDS)}, nor a folder of .npy files."
    )
