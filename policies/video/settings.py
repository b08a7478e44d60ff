"""Settings of planning from a video."""

from dataclasses import dataclass

from ...configs.loader import check_range
from ...core.pretrained import DEFAULT_DETECTOR


@dataclass
class PlanSettings:
    detector: str = DEFAULT_DETECTOR  # any zero-shot detector's name or folder
    prompts: list[str] | None = None  # what the objects may be called; default: everyday things
    steps: int | None = None  # of diffusion; default: those stored with the weights

    def __post_init__(self) -> None:
        check_range("steps", self.steps, 1, 1000)
