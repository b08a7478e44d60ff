"""Chooses the points of a sweep. It keeps no state, so a sweep can stop and continue anywhere."""

import math
import random
from collections.abc import Mapping, Sequence
from itertools import islice, product
from typing import Any

from ...core.errors import ShowonceError
from .parameters import MAX_RUNS, Choice, Parameter, Point

RANDOM_STARTS = 5  # runs of method=bayes before it has anything to learn from
Shares = dict[str, float]  # from 0 to 1 for each parameter, which its `at` turns into a value


def grid_points(parameters: Mapping[str, Parameter], run_cap: int | None) -> list[Point]:
    axes = []
    for key, parameter in parameters.items():
        values = parameter.values if isinstance(parameter, Choice) else parameter.steps()
        if values is None:
            raise ShowonceError(f"method=grid needs a list of values for {key}, not a range.")
        axes.append([value for i, value in enumerate(values) if value not in values[:i]])
    if run_cap is None and (size := math.prod(map(len, axes))) > MAX_RUNS:
        raise ShowonceError(f"The grid has {size:,} points, over {MAX_RUNS:,}. Give run_cap.")
    return [dict(zip(parameters, row, strict=True)) for row in islice(product(*axes), run_cap)]


def point_at(parameters: Mapping[str, Parameter], shares: Shares) -> Point:
    return {key: parameter.at(shares[key]) for key, parameter in parameters.items()}


def random_shares(parameters: Mapping[str, Parameter], seed: int, index: int) -> Shares:
    return {key: random.Random(f"{seed} {index} {key}").random() for key in parameters}


def bayes_shares(
    parameters: Mapping[str, Parameter],
    seed: int,
    tried: Sequence[tuple[Shares, float | None]],
    count: int,
) -> list[Shares]:
    """The next points by Optuna's Parzen estimator, from earlier ones and their losses.

    A failed run, whose loss is None, counts as worse than all others.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, Any] = {
        key: optuna.distributions.CategoricalDistribution(_middles(parameter))
        if isinstance(parameter, Choice)
        else optuna.distributions.FloatDistribution(0, 1)
        for key, parameter in parameters.items()
    }
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=0, seed=random.Random(f"{seed} {len(tried)}").getrandbits(32)
    )
    study = optuna.create_study(sampler=sampler)
    for shares, loss in tried:
        given = {key: _snapped(parameter, shares[key]) for key, parameter in parameters.items()}
        value = math.inf if loss is None else loss
        study.add_trial(optuna.trial.create_trial(params=given, distributions=space, value=value))
    seen, chosen = [point_at(parameters, shares) for shares, _ in tried], list[Shares]()
    for index in range(len(tried), len(tried) + count):
        shares = study.ask(space).params
        if point_at(parameters, shares) in seen:  # the same run again would teach nothing
            shares = random_shares(parameters, seed, index)
        seen.append(point_at(parameters, shares))
        chosen.append(shares)
    return chosen


def _middles(choice: Choice) -> list[float]:
    """A share for each value that can be drawn."""
    weights = choice.probabilities or [1.0] * len(choice.values)
    return [(sum(weights[:i]) + w / 2) / sum(weights) for i, w in enumerate(weights) if w]


def _snapped(parameter: Parameter, share: float) -> float:
    if not isinstance(parameter, Choice):
        return share
    return next(each for each in _middles(parameter) if parameter.at(each) == parameter.at(share))
