"""Reads a study's YAML file with those that it includes, and checks its keys and their types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...configs.loader import check_choice, read_yaml
from ...core.errors import ShowonceError
from ..sweeps.parameters import require_known

COMMANDS = ("generate", "import", "train", "evaluate")
RELATIONS = ("above", "below", "at_least", "at_most", "about")
_SHARED = ("variables", "inputs", "steps")

# The type of each key's value. Where a variable may stand, it is checked once that is filled in.
_FILE_KEYS = {"title": str, "about": str, "include": list, "findings": list, "reference": object}
_FILE_KEYS |= dict.fromkeys(
    (*_SHARED, "cell", "rows", "columns", "paper", "plot", "pictures"), dict
)
ADDED_UP: dict[str, type] = dict.fromkeys(("with", "settings", "where", "over"), dict)
_CELL_KEYS = ADDED_UP | {"pool": bool, "exact": bool, "from": str, "unit": str, "statistic": str}
_CELL_KEYS |= dict.fromkeys(("step", "value", "hits", "out_of", "by", "times", "digits"), object)
LINE_KEYS = {"each": dict, "scales": list, "x": object, "series": object, "cells": dict}
_PICTURE_KEYS = {"step": str, "with": dict, "settings": dict, "files": str}
_PLOT_KEYS = {"columns": list, "x_label": str, "y_label": str, "log_x": bool, "log_y": bool}
_FINDING_KEYS = dict.fromkeys(("claim", "row", "column", "within", *RELATIONS), object)
_TYPE_NAMES = {dict: "`key: value` pairs", list: "a list", str: "text", bool: "true or false"}


@dataclass(frozen=True)
class StudyFile:
    """As it is written, with no variable filled in."""

    name: str
    title: str
    about: str = ""
    variables: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    steps: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    cell: dict[str, Any] = field(default_factory=dict)
    rows: dict[Any, dict[str, Any]] = field(default_factory=dict)
    columns: dict[Any, dict[str, Any]] = field(default_factory=dict)
    reference: Any = None
    paper: dict[Any, dict[Any, Any]] = field(default_factory=dict)
    findings: list[dict[str, Any]] = field(default_factory=list)
    plot: dict[str, Any] = field(default_factory=dict)
    pictures: dict[Any, dict[str, Any]] = field(default_factory=dict)

    def takes(self, key: str) -> bool:
        """Whether the key is one of its variables, or a setting of one of its steps."""
        step, dot, _ = key.partition(".")
        return step in self.steps if dot else key in ("seeds", *self.variables)


def read_study_file(path: Path, name: str) -> StudyFile:
    content: dict[str, Any] = {"title": name} | _with_includes(path, ())
    try:
        study = StudyFile(name, **content)
        _check_steps(study)
        _check_table(study)
    except ShowonceError as error:
        raise ShowonceError(f"{path}: {error}") from error
    return study


def _with_includes(path: Path, including: Sequence[Path]) -> dict[str, Any]:
    if path in including:
        raise ShowonceError(f"{path} includes itself.")
    if not path.is_file():
        raise ShowonceError(f"{including[-1]} includes {path}, which is not a file.")
    content = read_yaml(path, resolve=False)
    check_keys(str(path), content, _FILE_KEYS)
    others = [(path.parent / str(name)).resolve() for name in content.pop("include", [])]
    parts = [*(_with_includes(other, [*including, path]) for other in others), content]
    for key in _SHARED:
        content[key] = {name: v for part in parts for name, v in part.get(key, {}).items()}
    return content


def check_keys(
    where: str, given: Any, known: Mapping[str, type] | None = None, required: Sequence[str] = ()
) -> None:
    if not isinstance(given, dict):
        raise ShowonceError(f"{where} must hold {_TYPE_NAMES[dict]}, or be {{}}.")
    if known is not None:
        require_known(where, given, known)
        for key, value in given.items():
            if not isinstance(value, known[key]):
                raise ShowonceError(f"{where}: {key} must be {_TYPE_NAMES[known[key]]}.")
    for key in required:
        if key not in given:
            raise ShowonceError(f"{where} needs `{key}`.")


def _check_steps(study: StudyFile) -> None:
    names = ["seed", *study.variables, *study.inputs, *study.steps]
    for name in names:
        if names.count(name) > 1:
            raise ShowonceError(f"${name} would have two meanings. Rename one.")
        if not str(name).isidentifier():
            raise ShowonceError(f"The name {name} may have only letters, digits and _.")
    for name, each in study.inputs.items():
        check_keys(f"Input {name}", each, {"about": str, "default": object}, ["about"])
    for name, step in study.steps.items():
        check_keys(f"Step {name}", step, dict.fromkeys(COMMANDS, dict))
        if len(step) != 1:
            raise ShowonceError(f"Step {name} must have one of {', '.join(COMMANDS)}.")
    if not study.steps:
        raise ShowonceError("A study needs steps.")


def _check_cell(where: str, cell: Any, known: Mapping[str, type], study: StudyFile) -> None:
    check_keys(where, cell, known)
    for step, settings in cell.get("settings", {}).items():
        require_known(f"{where}: the list of steps", [step], study.steps)
        check_keys(f"{where}: settings.{step}", settings)
    check_choice(f"{where}: statistic", cell.get("statistic", "mean"), ("mean", "median", "sum"))
    for column, keys in cell.get("cells", {}).items():
        _check_cell(f"{where}, column {column}", keys, _CELL_KEYS, study)


def _check_table(study: StudyFile) -> None:
    if bool(study.rows) != bool(study.columns) or not (study.rows or study.pictures):
        raise ShowonceError("A study needs rows and columns, or pictures.")
    _check_cell("cell", study.cell, _CELL_KEYS, study)
    for label, row in study.rows.items():
        _check_cell(f"Row {label}", row, _CELL_KEYS | LINE_KEYS, study)
    column_keys = _CELL_KEYS | {key: kind for key, kind in LINE_KEYS.items() if key != "cells"}
    for label, column in study.columns.items():
        _check_cell(f"Column {label}", column, column_keys, study)
    for label, picture in study.pictures.items():
        _check_cell(f"Picture {label}", picture, _PICTURE_KEYS, study)
        check_keys(f"Picture {label}", picture, required=["step", "files"])
    for label, figures in study.paper.items():
        check_keys(f"paper: {label}", figures)
        for column, figure in figures.items():
            if type(figure) not in (int, float, str):
                raise ShowonceError(f"paper: {label}, {column} must be a number or text.")
    check_keys("plot", study.plot, _PLOT_KEYS)
    for number, finding in enumerate(study.findings, 1):
        check_keys(f"Finding {number}", finding, _FINDING_KEYS, ["claim", "row"])
        if len(finding.keys() & RELATIONS) != 1:
            raise ShowonceError(f"Finding {number} must have one of {', '.join(RELATIONS)}.")
        if ("about" in finding) != ("within" in finding):
            raise ShowonceError(f"Finding {number}: `about` and `within` go together.")
