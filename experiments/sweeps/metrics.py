"""The metrics that runs log, by name, and their values in a finished run's folder."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...configs.loader import peek, read_yaml
from ...core.weights_files import RECIPE_NAME
from .closed_loop import trials_folder

SUCCESS_RATE = "success_rate"
TRIALS = "trials"  # where a model's name could stand, it means the runs of evaluate.py
# Each model's validation metrics. The first chooses its best weights.
VALIDATION_METRICS = {
    "segmenter": ("mean_iou", "target_iou", "object_iou", "empty_when_absent"),
    "matcher": ("loss", "picks_right", "accepts_right", "rejects_all_wrong"),
    "servoer": ("loss", "e_xy_error_percent", "e_s_error_percent", "e_r_within_10_deg"),
    "actions": ("segment_score", "accuracy", "edit", "f1_10", "f1_25", "f1_50"),
    "meta": (
        *("success", "located", "unadapted", "chance", "focused", "refuses_absent"),
        *("set1", "set2", "set3", "set2_and_3"),  # those by background depend on the data
    ),
}


def validation_names(model: str) -> list[str]:
    return [f"val/{name}" for name in VALIDATION_METRICS[model]]


def trial_names(policies: Sequence[str], tasks: Sequence[str]) -> list[str]:
    names = (SUCCESS_RATE, "median_error_mm")
    return [SUCCESS_RATE, *(f"{p}/{t}/{name}" for p in policies for t in tasks for name in names)]


def trial_metrics(summary: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """From the rows of an evaluation's summary.json."""
    metrics = {
        SUCCESS_RATE: sum(row["successes"] for row in summary) / sum(r["trials"] for r in summary)
    }
    for row in summary:
        _, rate, error = trial_names([row["policy"]], [row["task"]])
        metrics[rate] = row["successes"] / row["trials"]
        if row["median_error_mm"] is not None:
            metrics[error] = row["median_error_mm"]
    return metrics


def read_metrics(command: str, argv: Sequence[str], folder: Path) -> dict[str, float]:
    """What a command that has finished in `folder` left as its W&B run's summary."""
    if command == "generate":
        return {}
    if command == "train":
        return _training_metrics(folder)
    summary = json.loads((folder / "summary.json").read_bytes())
    return summary[0]["metrics"] if peek(argv, "model") else trial_metrics(summary)


def _training_metrics(folder: Path) -> dict[str, float]:
    with (folder / "metrics.csv").open(newline="") as file:
        cells = (cell for row in csv.DictReader(file) for cell in row.items())
        metrics = {name: float(text) for name, text in cells if text and name.startswith("train")}
    recipe = read_yaml(folder / RECIPE_NAME)
    metrics |= recipe["metrics"]
    if (trials := trials_folder(folder, recipe["weights_sha256"])).is_dir():
        metrics |= read_metrics("evaluate", [], trials)
    return metrics
