"""The meta-learner's settings. The paper's baselines are other values of them."""

from dataclasses import dataclass, field
from operator import mul

from ...core.errors import ShowonceError
from ...core.pretrained import MOBILENET
from ..loader import check_choice, check_range
from .optimiser import OptimiserSettings

KIND = "episodes"
SIDE_STEP_PX = 32  # pictures' sides are multiples of the coarsest stride


@dataclass
class MetaSettings:
    width_px: int = 256
    height_px: int = 192
    backbone: str | None = MOBILENET  # frozen; it feeds the stem
    stem_stride: int = 8  # 4 or 8: the size of a heat map's cell
    width: int = 48  # channels
    blocks: int = 5  # the paper's n
    decay: float = 1.0  # the paper's d: block k weighs d^(k-1), normalised
    kernel_sizes: list[int] = field(default_factory=lambda: [3, 3, 5])  # of the blocks, in turn
    halving_blocks: list[int] = field(default_factory=lambda: [2])  # counted from 1
    deformable: bool = True
    plain_layers: bool = False  # a block is one convolution with no shortcut, as in DAML
    multi_head: bool = True  # off: only the last block has a head
    kernel_attention: bool = True
    fusion: bool = True  # off: the answer comes from the last head alone
    answers: str = "cl"  # the head that gives the goal: cl or fcl
    target_recognition: bool = False  # the FCL head looks where the CL head sees the target
    adapts: str = "deblocks"  # or "blocks": the blocks and heads too, as in the paper
    focus: bool = True  # the inner loss looks where the object was put; off: everywhere
    inner_rate: float = 1.0  # with no focus the target is a small share of the loss: try 30
    even_step: bool = False  # scales that rate so that n and d leave the step's effect as it is

    def __post_init__(self) -> None:
        for key, low, high in (("width", 4, 1024), ("blocks", 1, 64), ("decay", 1e-3, 1e3)):
            check_range(f"module.network.{key}", getattr(self, key), low, high)
        check_range("module.network.inner_rate", self.inner_rate, 1e-6, 1e4)
        check_choice("module.network.stem_stride", str(self.stem_stride), ("4", "8"))
        check_choice("module.network.answers", self.answers, ("cl", "fcl"))
        check_choice("module.network.adapts", self.adapts, ("deblocks", "blocks"))
        for key in ("width_px", "height_px"):
            check_range(f"module.network.{key}", getattr(self, key), SIDE_STEP_PX, 2048)
            if getattr(self, key) % SIDE_STEP_PX:
                raise ShowonceError(f"module.network.{key} must be a multiple of {SIDE_STEP_PX}.")
        if not self.kernel_sizes or not set(self.kernel_sizes) <= {1, 3, 5, 7}:
            raise ShowonceError("module.network.kernel_sizes must list sizes of 1, 3, 5 or 7.")
        if self.adapts == "blocks" and self.focus:
            raise ShowonceError("module.network.adapts=blocks needs module.network.focus=false.")

    @property
    def head_weights(self) -> list[float]:
        """The paper's λ, for each block that has a head."""
        powers = [self.decay**k for k in range(self.blocks if self.multi_head else 1)]
        return [power / sum(powers) for power in powers]

    @property
    def answer_weights(self) -> list[float]:
        """Each head's share in the answer."""
        return self.head_weights if self.fusion else [0.0] * (len(self.head_weights) - 1) + [1.0]

    @property
    def step_rate(self) -> float:
        """A head's weight counts twice: in the inner loss, and then in the answer."""
        effect = sum(map(mul, self.head_weights, self.answer_weights, strict=True))
        if not self.fusion and self.adapts == "deblocks":  # every head moves the one deblock
            effect = 1.0
        return self.inner_rate / effect if self.even_step else self.inner_rate


@dataclass
class ExampleSettings:
    humans: int = 2  # demonstrations of a task in each step
    robots: int = 2
    queries: int = 1  # further tables; with a focus, the demonstrations' tables are queries too
    absent_share: float = 0.7  # of those tables, that lack the target
    things: int = 8  # with a focus, other bins and objects serve as further targets
    mixtures: int = 4  # ways to weigh the demonstrations, each an adaptation
    domain_weights: str = "random"  # RDAML's a and b; or "fixed" at a half each
    lone_share: float = 0.7  # of random mixtures that hold one demonstration, as at test time
    augmentation: str = "all"  # or "paper": noise, colour and crop; or "none"

    def __post_init__(self) -> None:
        for key, low in (
            ("humans", 0),
            ("robots", 0),
            ("queries", 1),
            ("things", 1),
            ("mixtures", 1),
        ):
            check_range(f"module.examples.{key}", getattr(self, key), low, 64)
        check_range("module.examples.humans + robots", self.humans + self.robots, 1, 128)
        for key in ("absent_share", "lone_share"):
            check_range(f"module.examples.{key}", getattr(self, key), 0, 1)
        check_choice("module.examples.domain_weights", self.domain_weights, ("random", "fixed"))
        check_choice("module.examples.augmentation", self.augmentation, ("all", "paper", "none"))


@dataclass
class LossWeights:
    cl: float = 1.0  # cross-entropy of the heat map; with fcl, this makes DRMA-DAML++
    fcl: float = 1.0  # distance of the regressed point
    focus: float = 1.0  # cross-entropy of where the demonstration put its object
    objects: float = 0.25  # in the CL loss, of a target that is no bin
    fcl_on_all_things: bool = False  # as the CL loss is; off: on the task's own bin alone

    def __post_init__(self) -> None:
        for key in ("cl", "fcl", "focus", "objects"):
            check_range(f"module.losses.{key}", getattr(self, key), 0, 1e6)


@dataclass
class ScoringSettings:
    """Of validation, and of `evaluate.py model=meta`."""

    head: str | None = None  # cl or fcl; default: module.network.answers
    refusals: bool = True  # off: the CL head always gives its best point, as the FCL head does
    feature_maps: bool = False  # adds every head's maps to the pictures, and scores each alone

    def __post_init__(self) -> None:
        if self.head is not None:
            check_choice("module.scoring.head", self.head, ("cl", "fcl"))


@dataclass
class Settings:
    network: MetaSettings = field(default_factory=MetaSettings)
    examples: ExampleSettings = field(default_factory=ExampleSettings)
    losses: LossWeights = field(default_factory=LossWeights)
    scoring: ScoringSettings = field(default_factory=ScoringSettings)
    optimiser: OptimiserSettings = field(default_factory=OptimiserSettings)

    def __post_init__(self) -> None:
        if not self.network.focus:  # nothing else could tell the things of one table apart
            check_range("module.examples.things, without a focus,", self.examples.things, 1, 1)
            check_range("module.examples.mixtures, without a focus,", self.examples.mixtures, 1, 1)
        heads = {"network.answers": self.network.answers, "scoring.head": self.scoring.head}
        for key, head in heads.items():
            if head and not getattr(self.losses, head):
                raise ShowonceError(f"module.{key}={head} needs module.losses.{head} over 0.")
