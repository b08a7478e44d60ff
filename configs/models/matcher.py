"""The matcher's settings."""

from dataclasses import dataclass, field

from ...core.pretrained import DINO, RESNET
from ..loader import check_range
from .optimiser import OptimiserSettings

KIND = "pairs"


@dataclass
class MatcherSettings:
    transformer: str = DINO
    encoder: str = RESNET
    width: int = 384
    dropout: float = 0.5


@dataclass
class Settings:
    network: MatcherSettings = field(default_factory=MatcherSettings)
    optimiser: OptimiserSettings = field(default_factory=lambda: OptimiserSettings(1e-3, 1.0))
    objects_per_scene: int = 6
    # The frozen cues cost far more than the rest, so each step also reuses earlier scenes' cues.
    remembered_scenes: int = 4000
    replayed_scenes: int = 32

    def __post_init__(self) -> None:
        check_range("module.objects_per_scene", self.objects_per_scene, 1, 100)
        for key in ("remembered_scenes", "replayed_scenes"):
            check_range(f"module.{key}", getattr(self, key), 0, 1_000_000)
