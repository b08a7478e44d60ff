"""The servoer's settings."""

from dataclasses import dataclass, field

from ..loader import check_choice, check_range
from .optimiser import OptimiserSettings

KIND = "pairs"


@dataclass
class ServoerSettings:
    image_px: int = 64
    width: int = 16

    def __post_init__(self) -> None:
        check_choice("module.network.image_px", str(self.image_px), ("32", "64", "128", "256"))
        check_range("module.network.width", self.width, 1, 256)


@dataclass
class Settings:
    network: ServoerSettings = field(default_factory=ServoerSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
    examples_per_scene: int = 4

    def __post_init__(self) -> None:
        check_range("module.examples_per_scene", self.examples_per_scene, 1, 100)
