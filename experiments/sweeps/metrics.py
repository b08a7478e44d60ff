"""The metrics that runs log, by name, and their values in a finished run's folder."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...configs.loader import peek, read_yaml
from ...core.weights_files import RECIPE_NAME
from ...trials.counts import IMITATION_COUNTS, count_metrics
from ..trial_settings import VIDEO
from .closed_loop import trials_folder

SUCCESS_RATE = "success_rate"
_COSTS = ("samples", "collection_min", "training_min")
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
    def names(policy: str) -> Sequence[str]:
        return (SUCCESS_RATE, "median_error_mm", *_COSTS, *IMITATION_COUNTS * (policy == VIDEO))

    return [SUCCESS_RATE, *(f"{p}/{t}/{n}" for p in policies for t in tasks for n in names(p))]


def trial_metrics(summary: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """From the rows of an evaluation's summary.json."""
    metrics = {
        SUCCESS_RATE: sum(row["successes"] for row in summary) / sum(r["trials"] for r in summary)
    }
    for row in summary:
        prefix = f"{row['policy']}/{row['task']}/"
        metrics |= {prefix + name: row.get(name, 0.0) for name in _COSTS}
        metrics |= count_metrics(row.get("counts", {}), prefix)
        metrics[prefix + SUCCESS_RATE] = row["successes"] / row["trials"]
        if row["median_error_mm"] is not None:
            metrics[f"{prefix}median_error_mm"] = row["median_error_mm"]
    return metrics


def read_metrics(command: str, argv: Sequence[str], folder: Path) -> dict[str, float]:
    """What a command that has finished in `folder` left as its W&B run's summary."""
    if command == "generate":
        return {}
    if command == "train":
        return _training_metrics(folder)
    summary = json.loads((folder / "summary.json").read_bytes())
    is_scored = peek(argv, "model") or peek(argv, "clips")
    return summary[0]["metrics"] if is_scored else trial_metrics(summary)


def _training_metrics(folder: Path) -> dict[str, float]:
    with (folder / "metrics.csv").open(newline="") as file:
        cells = (cell for row in csv.DictReader(file) for cell in row.items())
        metrics = {name: float(text) for name, text in cells if text and name.startswith("train")}
    recipe = read_yaml(folder / RECIPE_NAME)
    metrics |= recipe["metrics"]
    if (trials := trials_folder(folder, recipe["weights_sha256"])).is_dir():
        metrics |= read_metrics("evaluate", [], trials)
    return metrics
