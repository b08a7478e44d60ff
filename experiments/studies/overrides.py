"""What the command line says of a study's variables, inputs and steps."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import yaml

from ...core.errors import ShowonceError
from ..sweeps.parameters import require_known
from .settings import StudySettings
from .study_file import StudyFile

_OWN = ["config", *(each.name for each in fields(StudySettings))]


def split_arguments(
    argv: Sequence[str], studies: Sequence[StudyFile]
) -> tuple[list[str], dict[str, str]]:
    """Those for the command itself, and by key those for the studies."""
    names = {"seeds", *(name for s in studies for name in (*s.variables, *s.inputs))}
    steps = {step for study in studies for step in study.steps}
    own, theirs = [], {}
    for argument in argv:
        key, equals, text = argument.removeprefix("--").partition("=")
        first, dot, _ = key.partition(".")
        if not (studies and equals) or first in _OWN:
            own.append(argument)
        elif any(study.takes(key) or key in study.inputs for study in studies):
            theirs[key] = text
        elif first in steps:
            raise ShowonceError(f"{key} is a step. Give one of its settings, as {key}.KEY=VALUE.")
        else:
            known = [*_OWN, *sorted(names), *(sorted(steps) if dot else [])]
            require_known("The list of settings, variables and inputs", [first], known)
            raise ShowonceError(f"{first} has no settings of its own. Give {first}=VALUE.")
    return own, theirs


def format_overrides(studies: Sequence[StudyFile]) -> str:
    inputs = {name: each["about"] for study in studies for name, each in study.inputs.items()}
    variables = {name: value for study in studies for name, value in study.variables.items()}
    steps = dict.fromkeys(step for study in studies for step in study.steps)
    lines = ["Inputs and variables, as NAME=VALUE:"]
    lines += [f"  {name:<24} {value}" for name, value in (inputs | variables).items()]
    return "\n".join([*lines, f"Steps, whose settings are STEP.KEY=VALUE: {', '.join(steps)}"])


def overridden(study: StudyFile, given: Mapping[str, str]) -> StudyFile:
    """With these variables, and settings of steps. It ignores what is for other studies."""
    variables, steps = dict(study.variables), dict(study.steps)
    for key, text in given.items():
        step, _, setting = key.partition(".")
        if study.takes(key) and not setting:
            is_list = _is_list(study.variables.get(key))
            items = [item for item in text.strip("[]").split(",") if item.strip()]
            variables[key] = [_value(item.strip()) for item in items] if is_list else _value(text)
        elif study.takes(key):
            [(command, settings)] = steps[step].items()
            steps[step] = {command: settings | {setting: text}}
    return replace(study, variables=variables, steps=steps)


def _is_list(value: Any) -> bool:
    return any(map(_is_list, value.values())) if isinstance(value, dict) else type(value) is list


def _value(text: str) -> Any:
    """A number, a switch or null if it is spelled as one, so that labels and `where` match."""
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        return text
    is_plain = isinstance(value, bool | int | float) and str(value).lower() == text.lower()
    return value if is_plain or text == "null" else text
