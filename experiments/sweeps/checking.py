"""Finds the mistakes in a sweep before any of its runs has started."""

import random
from collections.abc import Sequence
from typing import Any

from ...configs.loader import load_settings, peek
from ...core.errors import ShowonceError
from ...datamodules.data_sets import DataSets
from ..artifacts import local_weights
from ..evaluation_settings import EvaluateSettings
from ..score_settings import read_score_settings
from ..train_settings import read_train_settings
from .closed_loop import trial_settings
from .metrics import SUCCESS_RATE, VALIDATION_METRICS, trial_names, validation_names
from .parameters import Point, require_known
from .search import point_at, random_shares
from .sweep_file import SweepFile

_MAX_VALUES = 50  # of a parameter that are tried
_MAX_SURROUNDINGS = 12  # settings of the other parameters, in which a value may prove valid


def check_sweep(sweep: SweepFile) -> None:
    """Reads each value into the command's real settings.

    A value that is wrong only beside certain others is left to fail in its own run.
    """
    keys = sweep.parameters
    first = {key: parameter.examples()[0] for key, parameter in keys.items()}
    surroundings = [first]
    surroundings += [point_at(keys, random_shares(keys, 0, i)) for i in range(_MAX_SURROUNDINGS)]
    _check_somewhere(sweep, surroundings)
    for key, parameter in sweep.varied.items():
        values = parameter.examples()
        for value in random.Random(0).sample(values, min(len(values), _MAX_VALUES)):
            _check_somewhere(sweep, [point | {key: value} for point in surroundings])


def _check_somewhere(sweep: SweepFile, points: Sequence[Point]) -> None:
    errors = []
    for argv in dict.fromkeys(tuple(sweep.argv(point)) for point in points):
        try:
            return _check(sweep, [*argv, "out=unused"])
        except ShowonceError as error:
            errors.append(error)
            if "There is no setting" in str(error) and "model" not in sweep.varied:
                break  # which no other value would mend
    raise errors[0]


def _check(sweep: SweepFile, argv: Sequence[str]) -> None:
    for key in ("rig", "resume", "trainer.num_nodes"):
        if peek(argv, key) is not None:
            raise ShowonceError(f"A sweep's runs are new, simulated and on one node: remove {key}.")
    if sweep.command == "evaluate" and not peek(argv, "model"):
        trials = load_settings(EvaluateSettings, argv)
        return _require_logged(sweep, _trial_names(trials))
    read: Any = read_train_settings if sweep.command == "train" else read_score_settings
    model, settings = read(argv)
    DataSets.open(settings.data, model.file.KIND)
    names = validation_names(model.name) if model.name in VALIDATION_METRICS else []
    if sweep.command == "train" and settings.closed_loop.trials:
        weights = local_weights("shipped", model.name)
        names += _trial_names(trial_settings(model.name, settings.closed_loop, weights))
    elif sweep.metric.name.endswith(SUCCESS_RATE):
        raise ShowonceError(f"{sweep.metric.name} needs trials: train with closed_loop.trials=N.")
    if names and not (sweep.command == "train" and sweep.metric.name.startswith("train/")):
        _require_logged(sweep, names)
    return None


def _trial_names(settings: EvaluateSettings) -> list[str]:
    return trial_names(settings.policy, settings.task)


def _require_logged(sweep: SweepFile, names: Sequence[str]) -> None:
    require_known("The list of metrics that these runs log", [sweep.metric.name], names)
