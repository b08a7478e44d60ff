"""Settings of `evaluate.py clips=…`. Reading them loads no heavy library."""

from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import MISSING

from ...configs.launching import Launching
from ...configs.loader import check_choice, check_range
from ...core.errors import ShowonceError
from ...policies.video.settings import PlanSettings
from ..artifacts import SHIPPED


@dataclass
class DetectionSettings:
    frames: int = 0  # random frames of each clip on which the detector alone is scored
    prompts: list[str] | None = None  # default: plan.prompts
    synonyms: list[str] = field(default_factory=list)  # as in "bowl:red plate", for a mesh's name

    def __post_init__(self) -> None:
        check_range("detection.frames", self.frames, 0, 10_000)
        if not all(word and prompt for word, prompt in self.synonym_pairs()):
            raise ShowonceError(
                f"detection.synonyms={self.synonyms} must each be a word of an object's name, "
                'a colon and a prompt, as in "bowl:red plate".'
            )

    def synonym_pairs(self) -> list[tuple[str, str]]:
        parts = (each.lower().partition(":") for each in self.synonyms)
        return [(word.strip(), prompt.strip()) for word, _, prompt in parts]


@dataclass
class ClipSettings(Launching):
    clips: Path = MISSING  # a data set from `generate kind=videos`
    out: Path = MISSING  # a new or empty folder
    split: str | None = None  # val or train; default: every filmed clip
    weights: str = SHIPPED  # of the action model: a file, a run's folder or wandb://…
    reuse: Path | None = None  # a run on these clips, whose tracks and positions are kept
    resume: bool = False  # continue the run in `out`, if there is one
    workers: int | None = None  # processes; default: one per core. Results do not depend on it
    plan: PlanSettings = field(default_factory=PlanSettings)
    detection: DetectionSettings = field(default_factory=DetectionSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("workers", self.workers, 1, 256)
        if self.split is not None:
            check_choice("split", self.split, ("val", "train"))
