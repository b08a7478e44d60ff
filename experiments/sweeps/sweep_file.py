"""Reads a sweep file in W&B's format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...configs.loader import check_choice, read_yaml
from ...core.errors import ShowonceError
from .parameters import Choice, Parameter, Point, is_number, read_parameters, require_known

_KEYS = ["program", "command", "method", "metric", "parameters", "run_cap", "name", "description"]
_KEYS += ["project", "entity", "controller", "apiVersion", "kind"]
_SERVER_ONLY = ["early_terminate", "scheduler", "metrics", "job", "image_uri"]
_PROGRAMS = {"train.py": "train", "evaluate.py": "evaluate"}
_PREAMBLE = {"${env}", "${interpreter}", "python", "python3", "-m", "showonce"}
_ARGUMENTS = {"${args}", "${args_no_hyphens}"}


@dataclass(frozen=True)
class Metric:
    name: str
    maximise: bool
    target: float | None  # the sweep ends once a run reaches it

    def loss(self, value: float) -> float:
        """Lower is better."""
        return -value if self.maximise else value


@dataclass(frozen=True)
class SweepFile:
    command: str  # train or evaluate
    arguments: list[str]  # that the file's `command` gives every run
    method: str
    metric: Metric
    parameters: dict[str, Parameter]
    run_cap: int | None
    environment: dict[str, str]  # the project and entity, as W&B's variables

    @property
    def varied(self) -> dict[str, Parameter]:
        return {
            key: parameter
            for key, parameter in self.parameters.items()
            if not isinstance(parameter, Choice) or len(parameter.values) > 1
        }

    def argv(self, point: Point) -> list[str]:
        """As `wandb agent` writes them."""
        return [*self.arguments, *(f"--{key}={value}" for key, value in point.items())]


def read_sweep_file(path: Path) -> SweepFile:
    content = read_yaml(path, resolve=False)
    try:
        return _sweep(content)
    except ShowonceError as error:
        raise ShowonceError(f"{path}: {error}") from error


def _sweep(content: dict[str, Any]) -> SweepFile:
    require_known("A sweep file", content, [*_KEYS, *_SERVER_ONLY])
    for key in _SERVER_ONLY:
        if key in content:
            raise ShowonceError(f"{key} needs W&B's server. Remove it, or use `wandb sweep`.")
    check_choice("method", content.get("method"), ("grid", "random", "bayes"))
    run_cap = content.get("run_cap")
    if run_cap is not None and not (type(run_cap) is int and run_cap > 0):
        raise ShowonceError(f"run_cap must be a whole number above 0, not {run_cap!r}.")
    names = {f"WANDB_{key.upper()}": content.get(key) for key in ("project", "entity")}
    return SweepFile(
        *_command(content.get("program"), content.get("command", ["${program}", "${args}"])),
        content["method"],
        _metric(content.get("metric")),
        dict(read_parameters(content.get("parameters"))),
        run_cap,
        {name: str(value) for name, value in names.items() if value},
    )


def _command(program: Any, words: Any) -> tuple[str, list[str]]:
    if not isinstance(words, list) or _ARGUMENTS.isdisjoint(map(str, words)):
        raise ShowonceError("command must be a list that holds ${args}. It may be left out.")
    rest = [str(word) for word in words if str(word) not in _PREAMBLE | _ARGUMENTS]
    first, *arguments = rest or [""]
    first = str(program) if first == "${program}" else first
    command = _PROGRAMS.get(Path(first).name, first)
    if command not in _PROGRAMS.values():
        raise ShowonceError(f"program must be {' or '.join(_PROGRAMS)}, not {first}.")
    for word in arguments:
        if "=" not in word or "${" in word:
            raise ShowonceError(f"command may add only key=value settings, not {word}.")
    return command, arguments


def _metric(spec: Any) -> Metric:
    if not isinstance(spec, dict):
        raise ShowonceError("Runs are ranked by a metric: `metric: {name: …, goal: maximize}`.")
    require_known("metric", spec, ["name", "goal", "target", "impute", "impute_while_running"])
    goal, target = spec.get("goal", "minimize"), spec.get("target")
    check_choice("metric.goal", goal, ("minimize", "maximize"))
    check_choice("metric.impute", spec.get("impute", "worst"), ("worst",))
    if not isinstance(spec.get("name"), str):
        raise ShowonceError("metric needs a name, such as val/loss or success_rate.")
    if target is not None and not is_number(target):
        raise ShowonceError(f"metric.target must be a number, not {target!r}.")
    return Metric(spec["name"], goal == "maximize", target)
