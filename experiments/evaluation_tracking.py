"""Sends an evaluation's table, trials and report to W&B."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import wandb

from ..trials.results import (
    TrialResult,
    comparison_cells,
    cost_cells,
    count_cells,
    summarise,
    table_cells,
)
from .baselines.records import LEARNED
from .sweeps.metrics import trial_metrics

_COLUMNS = ["policy", "task", "trial", "success", "outcome", "reason", "error_mm", "error_deg"]
_COLUMNS += ["aborted", "note", "simulated"]


def _trials_table(out: Path, results: Sequence[TrialResult]) -> wandb.Table:
    rows = [
        [
            *(getattr(result, column) for column in _COLUMNS),
            result.video and wandb.Video(str(out / result.video), format="mp4"),
            result.picture and wandb.Image(str(out / result.picture)),
        ]
        for result in results
    ]
    return wandb.Table([*_COLUMNS, "video", "picture"], rows)


def log_evaluation(run: wandb.Run, out: Path, results: Sequence[TrialResult]) -> None:
    header, *rows = table_cells(results)
    logged: dict[str, object] = {
        "summary": wandb.Table([*header], rows),
        "trials": _trials_table(out, results),
    }
    optional = {"comparisons": comparison_cells, "costs": cost_cells, "counts": count_cells}
    for name, make in optional.items():
        if cells := make(results):
            logged[name] = wandb.Table([*cells[0]], cells[1:])
    for row in summarise(results):
        name = f"{row.policy}/{row.task}"
        own = [r for r in results if (r.policy, r.task) == (row.policy, row.task) and r.curve]
        if own:
            logged[f"{name}/error_mm"] = wandb.plot.line_series(
                [[time_s for time_s, _, _ in result.curve] for result in own],
                [[error_mm for _, error_mm, _ in result.curve] for result in own],
                keys=[f"trial {result.trial}" for result in own],
                title=f"{name}: mm from the demonstrated pose",
                xname="s",
            )
    run.log(logged | trial_metrics([asdict(row) for row in summarise(results)]))
    report = wandb.Artifact(f"report-{run.id}", "report")
    files = [out / name for name in ("report.html", "summary.json", "trials.jsonl")]
    files += out.glob(f"{LEARNED}/*/*/[!.]*.*")
    for path in (*files, *out.glob("demonstration*/**/*.*"), *out.glob("trials/*")):
        report.add_file(str(path), path.relative_to(out).as_posix())
    run.log_artifact(report)
