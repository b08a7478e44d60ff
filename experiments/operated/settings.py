"""The settings of `evaluate.py rig=…` and of `showonce teach`."""

from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import MISSING

from ...configs.loader import check_choice, check_range
from ...core.errors import ShowonceError
from ...policies.video.settings import PlanSettings
from ...trials.operator.settings import PreviewSettings
from ...trials.operator.starts import StartSettings
from ..trial_settings import LEARNERS, META, VIDEO, TrialSettings

_MAX_TRIALS, _MAX_NAME = 1000, 100


@dataclass
class OperatedSettings(TrialSettings):
    rig: Path = MISSING  # the rig file
    demo: Path = MISSING  # a folder from `showonce teach`; or a clip, or a folder of keyframes
    task: str | None = None  # any name for it; default: that of the demonstration
    criterion: str = ""  # what counts as a success; stored first, and shown at each verdict
    blind: bool = False  # do not tell the operator which policy is running
    dry_run: bool = False  # show what would be sent; send and record nothing
    starts: StartSettings = field(default_factory=StartSettings)
    preview: PreviewSettings = field(default_factory=PreviewSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("trials", self.trials, 1, _MAX_TRIALS)
        if len(self.policy) > 1 and {VIDEO, META} & set(self.policy):
            raise ShowonceError(
                f"policy={','.join(self.policy)} cannot share a demonstration. "
                f"Give {VIDEO} and {META} a run each."
            )
        self.task = (self.task or self.demo.resolve().stem).strip()
        if not (0 < len(self.task) <= _MAX_NAME and self.task.isprintable()):
            raise ShowonceError(f"task must be a name on one line, of 1 to {_MAX_NAME} characters.")


@dataclass
class TeachSettings:
    rig: Path = MISSING  # the rig file
    out: Path = MISSING  # a new folder for the demonstration
    policy: str = "servo"  # video or meta film your hand; bc and rrl add a showing from the start
    by: str | None = None  # hand (free-drive) or keys; default: hand, if the arm has free-drive
    max_pause_s: float = 1.0  # a longer pause in the motion is cut to this
    resume: bool = False  # add stages to `out`, or go on there after a stop
    weights: Path | None = None  # file or run folder of the segmenter, or of video's actions
    plan: PlanSettings = field(default_factory=PlanSettings)
    preview: PreviewSettings = field(default_factory=PreviewSettings)

    def __post_init__(self) -> None:
        check_choice("policy", self.policy, ("servo", "dome", "dome_h", *LEARNERS, VIDEO, META))
        if self.by is not None:
            check_choice("by", self.by, ("hand", "keys"))
        if self.policy == META and self.weights is not None:
            raise ShowonceError(f"Teaching policy={META} uses no weights. Leave them out.")
        check_range("max_pause_s", self.max_pause_s, 0.5, 3600)
