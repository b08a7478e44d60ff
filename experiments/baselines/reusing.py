"""`learned=RUN`: takes over what another run has learned from the same demonstration."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Image
from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...core.weights_files import weights_file
from ...networks.weights import load_weights
from ...policies.demonstration import Demonstration, Trajectory
from ...policies.demonstration_files import load_demonstration
from ..trial_settings import CLONERS, TrialSettings
from .learning import own_settings
from .records import LEARNED, RECORD_FILE, learned_folder, read_record, write_record

# By which two machines' recordings of one scripted demonstration may differ.
_SAME_LEVELS, _SAME_M = 6.0, 0.002


def find_learned(name: str, shown: Demonstration, settings: TrialSettings, simulated: bool) -> Path:
    """The folder in one of the runs of `settings.learned`. Raises if there is none."""
    problems = []
    for run in settings.learned:
        if not run.is_dir():
            raise ShowonceError(f"learned={run} is not a folder. Give the out of an earlier run.")
        for path in sorted(run.glob(f"{LEARNED}/*/{name}/{RECORD_FILE}")):
            record = read_record(folder := path.parent)
            problem = _difference(name, load_demonstration(run / record.demonstration), shown)
            if record.simulated != simulated:
                problem = "in a simulation" if record.simulated else "on a real robot"
            if problem is None:
                load_weights(folder, name)  # so that a bad file fails early
                _warn_of_other_settings(name, record.settings, settings)
                return folder
            problems.append(f" {folder} was learned {problem}.")
    raise ShowonceError(
        f"learned={','.join(map(str, settings.learned))} holds no {name} for this demonstration"
        f"{_named(shown)}.{''.join(problems[:3])} Name a run that does, or leave out learned."
    )


def take_over(source: Path, out: Path, demonstration: str) -> None:
    """Copies it, so that the run does not depend on the other."""
    record = replace(read_record(source), demonstration=demonstration)
    folder = learned_folder(out, demonstration, source.name)
    folder.mkdir(parents=True, exist_ok=True)
    weights = weights_file(source, source.name)
    write_atomically(folder / weights.name, weights.read_bytes())
    write_record(folder, record)


def _named(shown: Demonstration) -> str:
    origin = shown.origin
    keys = [key for key in ("task", "seed", "mesh", "taught") if origin.get(key) is not None]
    return f" ({', '.join(f'{key} {origin[key]}' for key in keys)})" if keys else ""


def _difference(name: str, then: Demonstration, now: Demonstration) -> str | None:
    if then.origin != now.origin or len(then.stages) != len(now.stages):
        return f"from another{_named(then)}"
    if not _same_picture(then.stages[0].image, now.stages[0].image):
        return "from another picture, or one of another size"
    if not _same_motion(then.stages[0].trajectory, now.stages[0].trajectory):
        return "from another motion"
    if name in CLONERS and not (
        then.from_start
        and now.from_start
        and _same_motion(then.from_start.trajectory, now.from_start.trajectory)
    ):
        return "from another showing from the start"
    return None


def _same_picture(one: Image, other: Image) -> bool:
    return one.shape == other.shape and bool(np.abs(one - other.astype(int)).mean() < _SAME_LEVELS)


def _same_motion(one: Trajectory, other: Trajectory) -> bool:
    return (
        len(one.times_s) == len(other.times_s)
        and np.allclose(one.bottleneck_T_tools, other.bottleneck_T_tools, atol=_SAME_M)
        and np.allclose(one.openings_m, other.openings_m, atol=_SAME_M, equal_nan=True)
    )


def _warn_of_other_settings(name: str, then: dict[str, object], settings: TrialSettings) -> None:
    defaults = own_settings(name, TrialSettings())
    for key, value in own_settings(name, settings).items():
        if value not in (defaults[key], then.get(key, value)):
            print(
                f"warning: {name} was learned with {key}={then[key]}, and does not learn again.",
                file=sys.stderr,
            )
