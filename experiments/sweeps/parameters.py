"""The `parameters` of a sweep file, with W&B's meaning of each distribution."""

import difflib
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from ...core.errors import ShowonceError

type Numbers = Mapping[str, float]
type Point = dict[str, Any]  # a value for each parameter

MAX_RUNS = 100_000


def _between(low: float, high: float, share: float) -> float:
    return low + share * (high - low)


def _log_between(low: float, high: float, share: float) -> float:
    return min(max(math.exp(_between(math.log(low), math.log(high), share)), low), high)


def _normal(n: Numbers, share: float) -> float:
    return n["mu"] + n["sigma"] * NormalDist().inv_cdf(share)


def _beta(n: Numbers, share: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(n["a"], n["b"], share))


# Each takes a share from 0 to 1 to the value that has so much probability below it.
_QUANTILES: dict[str, Callable[[Numbers, float], float]] = {
    "int_uniform": lambda n, share: math.floor(_between(n["min"], n["max"] + 1, share)),
    "uniform": lambda n, share: _between(n["min"], n["max"], share),
    "log_uniform": lambda n, share: math.exp(_between(n["min"], n["max"], share)),
    "log_uniform_values": lambda n, share: _log_between(n["min"], n["max"], share),
    "inv_log_uniform": lambda n, share: math.exp(-_between(n["max"], n["min"], share)),
    "inv_log_uniform_values": lambda n, share: _log_between(n["min"], n["max"], share),
    "normal": _normal,
    "log_normal": lambda n, share: math.exp(_normal(n, share)),
    "beta": _beta,
}
_ROUNDED = ("uniform", "log_uniform", "log_uniform_values", "normal", "log_normal", "beta")
_DISTRIBUTIONS = [*_QUANTILES, *(f"q_{name}" for name in _ROUNDED)]
_DEFAULTS = {"mu": 0, "sigma": 1, "a": 1, "b": 1, "q": 1}


@dataclass(frozen=True)
class Choice:
    """One of a list of values. A constant is a list of one."""

    values: list[Any]
    probabilities: list[float] | None = None

    def at(self, share: float) -> Any:
        weights = self.probabilities or [1.0] * len(self.values)
        left = share * sum(weights)
        for value, weight in zip(self.values, weights, strict=True):
            if (left := left - weight) < 0:
                return value
        return self.values[-1]

    def examples(self) -> list[Any]:
        return self.values


@dataclass(frozen=True)
class Range:
    distribution: str
    numbers: dict[str, float]

    def at(self, share: float) -> float:
        inside = min(max(share, 1e-9), 1 - 1e-9)
        value = _QUANTILES[self.distribution.removeprefix("q_")](self.numbers, inside)
        if "q" in self.numbers:
            value = round(value / self.numbers["q"]) * self.numbers["q"]
        return value if isinstance(value, int) else float(f"{value:.6g}")

    def examples(self) -> list[Any]:
        """Its ends, if it has any."""
        return [self.at(share) for share in ((0, 1) if "min" in self.numbers else (0.5,))]

    def steps(self) -> list[Any] | None:
        """Its values, if a grid can list them."""
        if self.distribution not in ("int_uniform", "q_uniform"):
            return None
        low, high, step = self.numbers["min"], self.numbers["max"], self.numbers.get("q", 1)
        count = math.floor((high - low) / step + 1e-9) + 1
        return None if count > MAX_RUNS else [round(low + i * step, 12) for i in range(count)]


type Parameter = Choice | Range


def require_known(where: str, given: Collection[Any], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            nearest = difflib.get_close_matches(str(key).lower(), known, 1, 0)[0]
            raise ShowonceError(f"{where} has no {key}. The nearest is {nearest}.")


def read_parameters(tree: Any, prefix: str = "") -> Iterator[tuple[str, Parameter]]:
    """By dotted key, whether the file nests them or not."""
    if not isinstance(tree, dict) or not tree:
        raise ShowonceError(
            f"{prefix}parameters must hold lines such as `seed: {{values: [1, 2]}}`."
        )
    for name, spec in tree.items():
        key = f"{prefix}{name}"
        if not isinstance(spec, dict) or not spec:
            word = "values" if isinstance(spec, list) else "value"
            raise ShowonceError(f"Write the parameter {key} as `{name}: {{{word}: {spec}}}`.")
        if "parameters" in spec:
            require_known(f"The group {key}", spec, ["parameters"])
            yield from read_parameters(spec["parameters"], f"{key}.")
        else:
            words = ["value", "values", "probabilities", "distribution", "min", "max", "parameters"]
            require_known(f"A parameter such as {key}", spec, [*words, *_DEFAULTS])
            listed = "value" in spec or "values" in spec
            yield key, _choice(key, spec) if listed else _range(key, spec)


def _choice(key: str, spec: dict[str, Any]) -> Choice:
    if "value" in spec:
        require_known(f"The constant {key}", spec, ["value", "distribution"])
        return Choice([spec["value"]])
    require_known(f"The list {key}", spec, ["values", "probabilities", "distribution"])
    values, probabilities = spec["values"], spec.get("probabilities")
    if not str(spec.get("distribution", "categorical")).startswith("categorical"):
        raise ShowonceError(f"{key} lists its values, so leave out its distribution.")
    if not isinstance(values, list) or not values:
        raise ShowonceError(f"The values of {key} must be a list, such as [1, 2].")
    if probabilities is not None and not (
        isinstance(probabilities, list)
        and len(probabilities) == len(values)
        and all(is_number(each) and each >= 0 for each in probabilities)
        and math.isclose(sum(probabilities), 1, abs_tol=1e-3)
    ):
        raise ShowonceError(f"{key} needs a probability for each value, and they must sum to 1.")
    return Choice(values, probabilities)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _range(key: str, spec: dict[str, Any]) -> Range:
    numbers = {word: value for word, value in spec.items() if word != "distribution"}
    whole = all(isinstance(value, int) for value in numbers.values())
    name = str(spec.get("distribution", "int_uniform" if whole else "uniform"))
    require_known(f"For {key}, W&B's list of distributions", [name], _DISTRIBUTIONS)
    words = (
        ["mu", "sigma"] if "normal" in name else ["a", "b"] if "beta" in name else ["min", "max"]
    )
    words += ["q"] if name.startswith("q_") else []
    require_known(f"For {key}, the distribution {name}", numbers, words)
    numbers = {word: numbers.get(word, _DEFAULTS.get(word)) for word in words}
    for word, value in numbers.items():
        positive = word in ("sigma", "a", "b", "q") or name.endswith("_values")
        if not is_number(value) or (positive and value <= 0):
            raise ShowonceError(f"The {word} of {key} must be a number{' above 0' * positive}.")
    if numbers.get("min", 0) > numbers.get("max", 0):
        raise ShowonceError(f"The min of {key} is above its max.")
    if name == "int_uniform" and not whole:
        raise ShowonceError(f"{key} is int_uniform, so its min and max must be whole numbers.")
    if name.endswith("log_uniform") and max(-numbers["min"], numbers["max"]) > 700:
        raise ShowonceError(
            f"The min and max of {name} are exponents. For {key} use {name}_values."
        )
    return Range(name, numbers)
