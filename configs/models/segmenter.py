"""The segmenter's settings."""

from dataclasses import dataclass, field

from ...core.errors import ShowonceError
from ...core.pretrained import RESNET
from ..loader import check_choice, check_range
from .optimiser import OptimiserSettings

KIND = "pairs"
_CONDITIONINGS = ("film", "tiling", "concatenation")


@dataclass
class SegmenterSettings:
    conditioning: str = "film"  # or "tiling", "concatenation"
    encoder: str = RESNET
    pretrained: bool = True  # false: from scratch, as in the paper
    encoder_width: int | None = None  # from scratch: a slimmer encoder, such as 16 for its 64
    crop_reference: bool = True  # false: the whole bottleneck image, as in the paper
    similarity_maps: bool = True  # false: the condition vector alone, as in the paper
    reference_px: int = 64
    image_px: int = 320  # photos are scaled to this long side before they are segmented
    width: int = 16  # decoder channels at the finest level

    def __post_init__(self) -> None:
        check_choice("module.network.conditioning", self.conditioning, _CONDITIONINGS)
        for key, low, high in (
            ("reference_px", 32, 1024),
            ("image_px", 32, 2048),
            ("width", 1, 256),
            ("encoder_width", 8, 128),
        ):
            check_range(f"module.network.{key}", getattr(self, key), low, high)
        if self.encoder_width is not None and (self.pretrained or self.encoder_width % 2):
            raise ShowonceError(
                f"module.network.encoder_width={self.encoder_width} must be even, and needs "
                "module.network.pretrained=false."
            )


@dataclass(frozen=True)
class Augmentation:
    """Variety that training adds, which would undo the `randomise` switch of the same name."""

    lights: bool = True  # uneven light, exposure, white balance and hard shadows
    distractors: bool = True  # objects pasted against others


@dataclass
class Settings:
    network: SegmenterSettings = field(default_factory=SegmenterSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
    augment: Augmentation = field(default_factory=Augmentation)
    fixed_pairs: bool = False  # true: validation seeks the bottleneck's object in each live view
    wrong_references: bool = False  # true: validation swaps examples' references, as a control
    examples_per_scene: int = 3
    window_width_px: int = 192
    window_height_px: int = 160
    min_zoom: float = 0.85
    max_zoom: float = 2.0

    def __post_init__(self) -> None:
        check_range("module.examples_per_scene", self.examples_per_scene, 1, 100)
        for key in ("window_width_px", "window_height_px"):
            check_range(f"module.{key}", getattr(self, key), 32, 4096)
        check_range("module.min_zoom", self.min_zoom, 0.1, 10)
        check_range("module.max_zoom", self.max_zoom, self.min_zoom, 10)
