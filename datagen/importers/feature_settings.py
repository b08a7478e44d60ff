"""The settings of `showonce features`."""

from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ...configs.loader import check_choice
from ...perception.settings import FEATURE_KINDS


@dataclass
class FeatureSettings:
    videos: Path = MISSING  # a video, or a folder of them
    out: Path = MISSING  # gets features/NAME.npy; files that are there are kept
    features: str = "tracks"  # or kinetics, or xclip
    backbone: Path | None = None  # S3D weights for kinetics, in place of the download
    labels: Path | None = None  # a CSV file of time ranges, to write groundTruth/ and mapping.txt
    background: str = "background"  # the class of frames in no range

    def __post_init__(self) -> None:
        check_choice("features", self.features, FEATURE_KINDS)
