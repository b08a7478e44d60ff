"""Settings of `showonce generate`."""

from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import check_choice, check_range


@dataclass
class Randomisation:
    """What varies between scenes. Each switch is an ablation."""

    lights: bool = True  # off: one even, ambient light
    colours: bool = True  # off: untextured surfaces are grey
    materials: bool = True  # off: everything is matte
    textures: bool = True  # off: objects have plain colours
    backgrounds: bool = True  # off: one grey table, with no walls or robot parts
    distractors: bool = True  # off: the target is alone


@dataclass
class GenerateSettings:
    kind: str = "pairs"
    out: Path = MISSING
    count: int = 2000  # scenes
    seed: int = 0
    renderer: str = "blender"  # or "mujoco"
    meshes: Path | None = None  # a folder of meshes to use in place of procedural objects
    textures: Path | None = None  # a folder of photos to mix with the procedural textures
    width_px: int = 256
    height_px: int = 192
    live_views: int = 3
    samples_per_pixel: int = 2  # before denoising
    val_fraction: float = 0.05
    shard_size: int = 25  # scenes
    workers: int | None = None  # default: one per core
    randomise: Randomisation = field(default_factory=Randomisation)

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("pairs",))
        check_choice("renderer", self.renderer, ("blender", "mujoco"))
        limits = {
            "count": (2, 10_000_000),
            "seed": (0, 2**32),
            "width_px": (32, 4096),
            "height_px": (32, 4096),
            "live_views": (1, 100),
            "samples_per_pixel": (1, 4096),
            "val_fraction": (0.001, 0.5),
            "shard_size": (1, 1000),
            "workers": (1, 1024),
        }
        for key, (low, high) in limits.items():
            check_range(key, getattr(self, key), low, high)
