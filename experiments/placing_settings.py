"""The settings of `showonce place`."""

from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import MISSING

from ..policies.meta.settings import SortSettings


@dataclass
class PlaceSettings:
    demo: list[Path] = MISSING  # three photos in order, a folder of three, or a short clip
    image: Path = MISSING  # a photo of the new scene
    out: Path | None = None  # a new or empty folder; default: a new one under runs/places
    rig: Path | None = None  # a rig file whose fixed camera took `image`, to add metres
    weights: Path | None = None  # default: the shipped ones
    sort: SortSettings = field(default_factory=SortSettings)  # with rig: the height of the rims
