"""W&B workspaces: a saved view of the panels that matter for each model, and one for trials."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import wandb
import wandb_workspaces.reports.v2.interface as panels
import wandb_workspaces.workspaces as views
from wandb.sdk.lib.service.service_connection import WandbApiFailedError

from ...configs.loader import CONFIGS
from ...core.errors import ShowonceError
from ..tracking import PROJECT
from .metrics import SUCCESS_RATE, TRIALS, validation_names
from .parameters import Range
from .sweep_file import read_sweep_file

_STEP = "step"  # of the optimiser; W&B's own counts calls of `log`
_LOSS_TERMS = {
    "actions": ("encoder_cross_entropy", "decoder_cross_entropy", "decoder_boundary_alignment"),
    "meta": ("cl", "fcl", "focus"),
}


def make_workspace(model: str, entity: str, project: str) -> Any:
    if model == TRIALS:
        evaluations = views.Metric("JobType") == "evaluate"
        return _workspace(model, entity, project, {"Trials": _trial_panels()}, evaluations)
    losses = [f"train/{name}" for name in ("loss", *_LOSS_TERMS.get(model, ()))]
    sections = {
        "Validation": _curves(validation_names(model)),
        "Predictions": [panels.MediaBrowser(title="predictions", media_keys=["predictions"])],
        "Training": _curves([*losses, "learning_rate"]),
        "Sweep": _sweep_panels(model),
        "Closed loop": _trial_panels(),
    }
    return _workspace(model, entity, project, sections, views.Config("model") == model)


def destination(entity: str | None, project: str | None, may_ask: bool) -> tuple[str, str]:
    """The entity and the project that runs go to, unless they are given."""
    defaults = wandb.setup().settings
    with _explained():
        entity = entity or defaults.entity or (wandb.Api().default_entity if may_ask else None)
    return entity or "", project or defaults.project or PROJECT


def save(workspace: Any) -> str:
    """Adds it as a new view, and returns its address."""
    with _explained():
        return str(workspace.save().url)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (wandb.Error, WandbApiFailedError) as error:
        raise ShowonceError(
            f"W&B refused the workspace: {error}. Check entity= and project=, which must exist."
        ) from error


def describe(workspace: Any) -> str:
    lines = [workspace.name]
    for section in workspace.sections:
        keys = dict.fromkeys(key for panel in section.panels for key in _panel_keys(panel))
        lines.append(f"  {section.name}: {', '.join(keys)}")
    return "\n".join(lines)


def _workspace(name: str, entity: str, project: str, sections: dict[str, Any], runs: Any) -> Any:
    return views.Workspace(
        entity=entity,
        project=project,
        name=f"showonce: {name}",
        sections=[views.Section(title, shown, is_open=True) for title, shown in sections.items()],
        runset_settings=views.RunsetSettings(filters=views.And(runs)),
    )


def _curves(keys: list[str]) -> list[Any]:
    return [panels.LinePlot(title=key, x=_STEP, y=[key]) for key in keys]


def _sweep_panels(model: str) -> list[Any]:
    """Of the settings that the model's shipped sweep varies."""
    sweep = read_sweep_file(CONFIGS / "sweeps" / f"{model}.yaml")
    columns = [
        panels.ParallelCoordinatesPlotColumn(
            panels.Config(key), log=isinstance(each, Range) and "log" in each.distribution
        )
        for key, each in sweep.varied.items()
    ]
    columns.append(panels.ParallelCoordinatesPlotColumn(panels.SummaryMetric(sweep.metric.name)))
    return [
        panels.ParallelCoordinatesPlot(columns=columns),
        panels.ParameterImportancePlot(with_respect_to=sweep.metric.name),
    ]


def _trial_panels() -> list[Any]:
    tables = [panels.WeavePanelSummaryTable(table_name=name) for name in ("summary", "trials")]
    return [panels.BarPlot(title=SUCCESS_RATE, metrics=[SUCCESS_RATE]), *tables]


def _panel_keys(panel: Any) -> list[str]:
    """What a panel shows: logged keys, and settings."""
    keys: Any  # names, or objects that have one
    match panel:
        case panels.LinePlot():
            keys = [*panel.y, panel.x]
        case panels.BarPlot():
            keys = panel.metrics
        case panels.MediaBrowser():
            keys = panel.media_keys
        case panels.ParallelCoordinatesPlot():
            keys = [column.metric for column in panel.columns]
        case panels.ParameterImportancePlot():
            keys = [panel.with_respect_to]
        case _:
            keys = [panel.table_name]
    return [str(getattr(key, "name", key)) for key in keys]
