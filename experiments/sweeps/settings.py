"""The settings of `showonce sweep`."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from omegaconf import MISSING

from ...configs.launching import Launching
from ...configs.loader import check_range, load_settings
from .parameters import MAX_RUNS


@dataclass
class SweepSettings(Launching):
    file: Path = MISSING  # in W&B's format. Any key that is not listed here is given to every run
    out: Path | None = None  # a new folder, or a sweep's to continue; default: runs/sweeps/<file>
    run_cap: int | None = None  # in place of the file's; raise it to extend a sweep
    parallel: int = 1  # runs at once on this machine, and in each round of bayes
    search_seed: int = 0  # decides the points of random and bayes
    retry_failed: bool = False  # run the failed ones again, from their checkpoints

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("run_cap", self.run_cap, 1, MAX_RUNS)
        check_range("parallel", self.parallel, 1, 1024)


def read_sweep_settings(argv: Sequence[str]) -> tuple[SweepSettings, dict[str, str]]:
    """The sweep's own settings, and those for its runs."""
    names = [each.name for each in fields(SweepSettings)]
    own, for_runs = [], {}
    for argument in argv:
        key, equals, text = argument.removeprefix("--").partition("=")
        if not equals or difflib.get_close_matches(key.partition(".")[0], names, 1, 0.8):
            own.append(argument)
        else:
            for_runs[key] = text
    return load_settings(SweepSettings, own), for_runs
