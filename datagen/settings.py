"""Settings of `showonce generate`."""

from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import MISSING

from ..configs.launching import Launching
from ..configs.loader import check_choice, check_range
from ..core.errors import ShowonceError
from ..perception.settings import FEATURE_KINDS, TRACKS

type Limits = dict[str, tuple[float, float]]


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
class GenerateSettings(Launching):
    """What every kind of data has."""

    kind: str = "pairs"  # or "videos" or "episodes", with settings of their own: add --help
    out: Path = MISSING
    count: int = 2000  # scenes
    seed: int = 0
    renderer: str = "blender"  # or "mujoco"
    meshes: Path | None = None  # a folder of meshes to use in place of procedural objects
    textures: Path | None = None  # a folder of photos to mix with the procedural textures
    width_px: int = 256
    height_px: int = 192
    samples_per_pixel: int = 2  # before denoising
    val_fraction: float = 0.05
    shard_size: int = 25  # scenes
    workers: int | None = None  # default: one per core, as far as the memory allows

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("renderer", self.renderer, ("blender", "mujoco"))
        for key, (low, high) in self._limits().items():
            check_range(key, getattr(self, key), low, high)

    def _limits(self) -> Limits:
        return {
            "count": (2, 10_000_000),
            "seed": (0, 2**32),
            "width_px": (32, 4096),
            "height_px": (32, 4096),
            "samples_per_pixel": (1, 4096),
            "val_fraction": (0.001, 0.5),
            "shard_size": (1, 1000),
            "workers": (1, 1024),
        }


@dataclass
class PairSettings(GenerateSettings):
    randomise: Randomisation = field(default_factory=Randomisation)
    live_views: int = 3
    lone_bottleneck: bool = False  # true: never a distractor in the bottleneck view, as in DOME

    def _limits(self) -> Limits:
        return super()._limits() | {"live_views": (1, 100)}


@dataclass
class VideoSettings(GenerateSettings):
    kind: str = "videos"  # or "pairs" or "episodes"
    count: int = 100  # rendered clips
    width_px: int = 640
    height_px: int = 480
    samples_per_pixel: int = 1  # before denoising
    val_fraction: float = 0.1  # of the rendered clips; up to 1 if there are synthetic samples
    shard_size: int = 4  # rendered clips
    features: str = TRACKS  # or "kinetics", "xclip", or "none" for clips and truth only
    synthetic: int = 0  # further training samples, of noisy tracks that need no rendering
    cut_share: float = 0.05  # of clips, that start or end in mid-carry
    scenes: str = "varied"  # or "paper": five objects, one of which is moved twice
    min_duration_s: float = 0.0  # a shorter performance is slowed down to last this long
    randomise: Randomisation = field(default_factory=Randomisation)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("scenes", self.scenes, ("varied", "paper"))
        check_range("min_duration_s", self.min_duration_s, 0, 60)
        check_choice("features", self.features, (*FEATURE_KINDS, "none"))
        if self.synthetic and self.features != TRACKS:
            raise ShowonceError(
                f"synthetic={self.synthetic} makes tracks, so it needs features=tracks, "
                f"not features={self.features}."
            )
        if self.width_px % 2 or self.height_px % 2:
            raise ShowonceError("width_px and height_px must be even numbers, as H.264 requires.")

    def _limits(self) -> Limits:
        limits = super()._limits() | {"synthetic": (0, 10_000_000), "cut_share": (0, 1)}
        if self.synthetic > 0:  # then training needs no rendered clip
            limits |= {"count": (1, 10_000_000), "val_fraction": (0.001, 1)}
        return limits


@dataclass
class EpisodeSettings(GenerateSettings):
    kind: str = "episodes"  # or "pairs" or "videos"
    count: int = 1000  # tasks
    samples_per_pixel: int = 1  # before denoising
    val_fraction: float = 0.05  # 1 makes a test set
    shard_size: int = 25  # tasks
    humans: int = 5  # demonstrations by a person, per task
    robots: int = 5  # demonstrations by a robot, whose first pictures are the queries
    background: str = "both"  # or "plain" or "complex"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("background", self.background, ("both", "plain", "complex"))
        check_range("width_px / height_px", self.width_px / self.height_px, 0.5, 2)

    def _limits(self) -> Limits:
        counts: Limits = {"count": (1, 10_000_000), "humans": (1, 20), "robots": (1, 20)}
        return super()._limits() | counts | {"val_fraction": (0.001, 1)}


SETTINGS_BY_KIND: dict[str, type[GenerateSettings]] = {
    "pairs": PairSettings,
    "videos": VideoSettings,
    "episodes": EpisodeSettings,
}
