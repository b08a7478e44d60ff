"""The action model's settings. The network's defaults are DiffAct's size for GTEA."""

from dataclasses import dataclass, field

from ...core.errors import ShowonceError
from ..loader import check_choice, check_range
from .optimiser import OptimiserSettings

KIND = "videos"
NOISE_LEVELS = 1000
MASKS = ("none", "all", "boundaries", "class")


@dataclass
class ActionSettings:
    classes: list[str] = field(default_factory=list)  # read from the data set
    feature_kind: str = ""  # likewise
    feature_size: int = 0  # likewise
    rate_hz: float = 0.0  # likewise
    encoder_layers: int = 10  # in all; each layer of a block spaces its window twice as widely
    encoder_blocks: int = 1  # which share the layers, each starting again from adjacent frames
    encoder_width: int = 64
    decoder_layers: int = 8
    decoder_blocks: int = 1
    decoder_width: int = 24
    window: int = 5  # frames that a layer convolves and attends to; odd
    condition_layers: int = 3  # of the encoder, for the decoder: the last, then every second one
    direct_condition: bool = False  # also add it to the decoder's input, which learns faster
    noise_level_width: int = 512  # of the noise level's embedding
    normalisation: str = "instance"  # over a video's frames; or layer, which keeps absolute levels
    encoder_dropout: float = 0.5
    decoder_dropout: float = 0.1
    channel_dropout: float = 0.5  # features left out of a whole training video
    frame_dropout: float = 0.5  # frames whose features are all left out
    label_scale: float = 0.5  # labels are ± this, under noise of variance 1
    steps: int = 25  # of DDIM sampling
    eta: float = 1.0  # 0 adds no fresh noise between steps, 1 as much as DDPM
    temperature: float = 1.0  # scales all sampling noise; 0 tends to the likeliest labelling

    def __post_init__(self) -> None:
        def check(low: float, high: float, *keys: str) -> None:
            for key in keys:
                check_range(f"module.network.{key}", getattr(self, key), low, high)

        check(1, 64, "encoder_layers", "decoder_layers", "condition_layers")
        check(1, self.encoder_layers, "encoder_blocks")
        check(1, self.decoder_layers, "decoder_blocks")
        check(4, 4096, "encoder_width", "decoder_width", "noise_level_width")
        check(0, 0.95, "encoder_dropout", "decoder_dropout", "channel_dropout", "frame_dropout")
        check(3, 63, "window")
        check(0.01, 10, "label_scale")
        check(1, NOISE_LEVELS, "steps")
        check(0, 1, "eta", "temperature")
        check_choice("module.network.normalisation", self.normalisation, ("instance", "layer"))
        if self.window % 2 == 0:
            raise ShowonceError(f"module.network.window={self.window} must be odd.")


@dataclass
class LossSettings:
    cross_entropy: bool = True
    boundary_alignment: bool = True
    temporal_smoothness: bool = True
    boundary_weight: float = 0.2  # beside cross-entropy's 1
    smoothness_weight: float = 0.2

    def __post_init__(self) -> None:
        for key in ("boundary_weight", "smoothness_weight"):
            check_range(f"module.losses.{key}", getattr(self, key), 0, 100)
        if not (self.cross_entropy or self.boundary_alignment or self.temporal_smoothness):
            raise ShowonceError("Every loss is off. Set module.losses.cross_entropy=true.")


@dataclass
class ExampleSettings:
    masks: list[str] = field(default_factory=lambda: [*MASKS, "class"])  # one is drawn per video
    boundary_blur_frames: float = 1.0  # the standard deviation of the boundary signal
    max_stretch: float = 1.0  # a video's length is multiplied or divided by up to this
    max_frames: int | None = None  # a longer training video gives a random part of this length
    swap_share: float = 0.0  # of segments, replaced by one of their class from the same batch

    def __post_init__(self) -> None:
        for mask in self.masks or [""]:
            check_choice("module.examples.masks", mask, MASKS)
        check_range("module.examples.boundary_blur_frames", self.boundary_blur_frames, 0.1, 1000)
        check_range("module.examples.max_stretch", self.max_stretch, 1, 10)
        check_range("module.examples.max_frames", self.max_frames, 2, 10**9)
        check_range("module.examples.swap_share", self.swap_share, 0, 1)


@dataclass
class Settings:
    network: ActionSettings = field(default_factory=ActionSettings)
    losses: LossSettings = field(default_factory=LossSettings)
    examples: ExampleSettings = field(default_factory=ExampleSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)
