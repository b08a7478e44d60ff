"""The settings that trials have in the simulator and on a rig alike."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from ..configs.loader import check_choice, check_range
from ..core.errors import ShowonceError
from ..policies.baselines.cloning_settings import BcSettings, RrlSettings
from ..policies.baselines.ctf_settings import CtfSettings
from ..policies.meta.settings import SortSettings
from ..policies.settings import REPLAYS, DomeSettings
from ..policies.video.settings import PlanSettings

VIDEO, META = "video", "meta"
# The baselines that must first learn, each with its groups of settings.
LEARNERS = {"bc": ("bc",), "rrl": ("bc", "rrl"), "ctf": ("ctf",)}
CLONERS = ("bc", "rrl")  # they need the whole task shown from the start


def _servo() -> list[str]:
    return ["servo"]


@dataclass
class TrialSettings:
    policy: list[str] = field(default_factory=_servo)  # also dome dome_h ctf bc rrl video meta
    trials: int = 10  # per policy and task
    seed: int = 0  # decides the starts; in the simulator also the objects, table and noise
    out: Path | None = None  # a new folder; default: runs/evaluate-<time>
    resume: bool = False  # continue the run in `out`, if there is one
    weights: str | None = None  # file, run or wandb://… of the segmenter, video's actions, or meta
    matcher_weights: str | None = None  # the same for the segmenter's matcher
    servoer_weights: str | None = None  # the same for dome's servoer
    learned: list[Path] = field(default_factory=list)  # runs in which ctf, bc or rrl have learned
    replay: str | None = None  # poses or velocities; default: poses, but velocities for dome
    timeout_s: float = 30.0  # of the robot's time, for aligning with one object, or a motion
    video: bool = True  # a video of each trial
    dome: DomeSettings = field(default_factory=DomeSettings)
    ctf: CtfSettings = field(default_factory=CtfSettings)
    bc: BcSettings = field(default_factory=BcSettings)
    rrl: RrlSettings = field(default_factory=RrlSettings)
    plan: PlanSettings = field(default_factory=PlanSettings)
    sort: SortSettings = field(default_factory=SortSettings)

    def __post_init__(self) -> None:
        self.policy = list(dict.fromkeys(self.policy))
        if not self.policy:
            raise ShowonceError("policy is empty. Name at least one.")
        if self.replay is not None:
            check_choice("replay", self.replay, REPLAYS)
        check_range("trials", self.trials, 1, 100_000)
        check_range("seed", self.seed, 0, 2**32 - 1)
        check_range("timeout_s", self.timeout_s, 0.1, 600)
        if self.resume and self.out is None:
            raise ShowonceError("resume=true needs out=DIR, the run to continue.")
        if self.learned and not self.learners:
            raise ShowonceError(f"learned=DIR is for policy={', '.join(LEARNERS)}. Leave it out.")

    @property
    def learners(self) -> list[str]:
        return [name for name in self.policy if name in LEARNERS]

    def folder(self) -> Path:
        return self.out or Path("runs", time.strftime("evaluate-%Y%m%d-%H%M%S"))
