"""Settings of `showonce import`, apart from the importers so that a typo is reported at once."""

from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ...configs.loader import check_range
from ...core.errors import ShowonceError


@dataclass
class ImportVideosSettings:
    kind: str = "videos"  # or "episodes" or "pairs", which have settings of their own: add --help
    out: Path = MISSING  # a new folder, or that of an import to continue
    labels: Path | None = None  # a CSV file with the columns video, start, end and label
    videos: Path | None = None  # the folder of its videos; default: the CSV file's
    background: str = "background"  # the class of frames in no range
    dataset: Path | None = None  # instead of labels: a folder with features/ and groundTruth/
    split: str | None = None  # which of the data set's splits, such as 1
    features: str | None = None  # tracks (the default), kinetics, xclip, or a folder of .npy files
    backbone: Path | None = None  # S3D weights for kinetics, in place of the download
    rate_hz: float | None = None  # the frame rate of .npy files from elsewhere; default: 15
    val_fraction: float = 0.15  # the share of training videos held out to choose the model
    seed: int = 0  # which ones those are

    def __post_init__(self) -> None:
        check_range("val_fraction", self.val_fraction, 0, 0.9)
        if (self.labels is None) == (self.dataset is None):
            raise ShowonceError("Give either labels=FILE.csv or dataset=DIR (see --help).")
        if self.labels is not None and self.split is not None:
            raise ShowonceError("split= is for dataset=. Give the CSV file a column headed split.")


@dataclass
class ImportEpisodesSettings:
    kind: str = "episodes"
    out: Path = MISSING  # a new folder, or that of an import to continue
    labels: Path = MISSING  # a CSV file with the columns task, demonstrator, files, x and y
    files: Path | None = None  # the folder of its photos and clips; default: the CSV file's
    val_fraction: float = 0.15  # the share of tasks held out; 1 makes a set to score on
    seed: int = 0  # which ones those are

    def __post_init__(self) -> None:
        check_range("val_fraction", self.val_fraction, 0, 1)


@dataclass
class ImportPairsSettings:
    kind: str = "pairs"
    out: Path = MISSING  # a new folder, or that of an import to continue
    labels: Path = MISSING  # a CSV file (photo, object, mask), index.json, or a folder of masks
    photos: Path | None = None  # the folder of the photos; default: the one that holds `labels`
    side_px: int = 320  # the longer side of stored photos; 512 suits preset=gpu
    every_reference: bool = False  # true: pair a photo with each of its object's references
    val_fraction: float = 0.15  # the share of objects held out; 1 makes a set to score on
    seed: int = 0  # which ones those are

    def __post_init__(self) -> None:
        check_range("side_px", self.side_px, 64, 1024)
        check_range("val_fraction", self.val_fraction, 0, 1)
