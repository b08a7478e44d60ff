"""Saves a W&B workspace for each model, and one for trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..configs.loader import check_choice, load_settings
from ..core.errors import ShowonceError
from ..experiments.sweeps.metrics import TRIALS, VALIDATION_METRICS
from ..experiments.tracking import is_online

_VIEWS = [*VALIDATION_METRICS, TRIALS]


@dataclass
class WorkspaceSettings:
    model: list[str] = field(default_factory=lambda: _VIEWS)  # or trials, for evaluate.py's runs
    project: str | None = None  # default: WANDB_PROJECT, or showonce
    entity: str | None = None  # default: WANDB_ENTITY, or your login's
    save: bool = True  # false: only list the panels, which needs no server

    def __post_init__(self) -> None:
        for name in self.model:
            check_choice("model", name, _VIEWS)


def main(argv: Sequence[str]) -> None:
    settings = load_settings(WorkspaceSettings, argv)
    if settings.save and not is_online():
        raise ShowonceError(
            "A workspace is saved on W&B's server, but W&B is offline. Do `wandb login` and set "
            "WANDB_MODE=online, or list the panels with save=false."
        )

    from ..experiments.sweeps import workspace  # slow, so after the refusals

    entity, project = workspace.destination(settings.entity, settings.project, settings.save)
    for name in dict.fromkeys(settings.model):
        view = workspace.make_workspace(name, entity, project)
        print(f"{name}: {workspace.save(view)}" if settings.save else workspace.describe(view))
