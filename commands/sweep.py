"""Runs a W&B sweep file with no server. Repeat the command to continue a sweep that was stopped."""

import shlex
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..core.errors import ShowonceError
from ..experiments.sweeps.settings import read_sweep_settings
from ..experiments.termination import Termination
from .arguments import name_bare_argument

if TYPE_CHECKING:
    from ..experiments.sweeps.table import Row

_ADVICE = "Repeat the command to continue the sweep."


def main(argv: Sequence[str]) -> None:
    settings, for_runs = read_sweep_settings(name_bare_argument(argv, "file"))

    from ..experiments.sweeps.sweep import TABLE_FILE, Sweep  # slow, so after the refusals
    from ..experiments.sweeps.table import format_ranking

    sweep = Sweep(settings, for_runs)
    print(f"Each run's output is in {sweep.out / 'logs'}", file=sys.stderr)
    termination = Termination()
    try:
        with termination.handled(), termination.announced(lambda: _ADVICE):
            sweep.run(partial(_report, sweep.file.metric.name))
    finally:
        if sweep.rows:
            print(format_ranking(sweep.rows, sweep.file.metric))
            print(f"Table: {sweep.out / TABLE_FILE}")
    if any(sweep.out.glob("*/wandb/offline-run-*")):
        print(f"To upload: wandb sync {shlex.quote(str(sweep.out))}/*/wandb/offline-run-*")
    if all(row.outcome.error for row in sweep.rows):
        raise ShowonceError("Every run failed. Once that is mended, add retry_failed=true.")


def _report(metric: str, row: Row) -> None:
    value = row.outcome.metrics.get(metric, float("nan"))
    result = f"failed: {row.outcome.error}" if row.outcome.error else f"{metric} {value:.4g}"
    print(f"Run {row.name}: {result}", file=sys.stderr)
