"""Fills in variables, and so turns a step into a command with all that it needs."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from ...configs.loader import flatten
from ...core.errors import ShowonceError
from ..sweeps.parameters import require_known
from .settings import SCALES
from .study_file import StudyFile

_REFERENCE = re.compile(r"\$(?:(\w+)|\{(\w+)\}|\$)")
PLACEHOLDER = re.compile(r"<(input|step):(\w+)>")  # for a path, which only a plan knows
_SET_BY_THE_STUDY = ("out", "resume", "workers", "trainer.threads", "launcher", "slurm", "rig")


def short_hash(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Request:
    """A command as a study spells it. Several may come to the same run."""

    step: str
    command: str
    settings: tuple[tuple[str, str], ...]  # with placeholders
    needs: tuple[Request, ...]

    @cached_property
    def key(self) -> str:
        return short_hash([self.command, sorted(self.settings, key=lambda pair: pair[0])])

    def lineage(self) -> Iterator[Request]:
        """All that it needs, each after its own needs, and last itself."""
        for need in self.needs:
            yield from need.lineage()
        yield self


@dataclass(frozen=True)
class Scope:
    """The meaning of each `$name` at one place in a study."""

    study: StudyFile
    scale: str
    values: Mapping[str, Any] = field(default_factory=dict)  # which win over the file's
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # further, by step
    used: set[str] = field(
        default_factory=set
    )  # gains the file's variables and settings that count
    _open: tuple[str, ...] = ()  # the names that are being filled in
    _needs: dict[str, Request] | None = None  # those met, while a step is filled in

    def with_values(self, values: Mapping[str, Any]) -> Scope:
        return replace(self, values={**self.values, **values})

    def fill(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [part for item in value for part in as_list(self.fill(item))]
        if not isinstance(value, str):
            return value
        if (alone := _REFERENCE.fullmatch(value)) and alone.lastindex:
            return self._meaning(alone[alone.lastindex])
        return self.label(value)

    def fill_once(self, value: Any) -> Any:
        """For what will be filled in again, when a dollar sign must stay one."""
        return escaped(self.fill(value))

    def label(self, text: Any) -> str:
        def filled(found: re.Match[str]) -> str:
            return _text(self._meaning(found[found.lastindex])) if found.lastindex else "$"

        return _REFERENCE.sub(filled, _text(text))

    def request(self, step: str) -> Request:
        require_known("The list of steps", [step], self.study.steps)
        [(command, own)] = self.study.steps[step].items()
        needs, pairs = dict[str, Request](), list[tuple[str, str]]()
        inner = replace(self._entering(step), _needs=needs)
        further = self.settings.get(step, {})
        written = {**dict(flatten(own)), **further}
        self.used.update(f"{step}.{key}" for key in written if key not in further)
        for key, value in flatten(inner.fill(written)):
            if key in _SET_BY_THE_STUDY or key.partition(".")[0] in _SET_BY_THE_STUDY:
                raise ShowonceError(f"Step {step} cannot set {key}: a study decides where it runs.")
            if key == "config":
                pairs += [(key, str(file)) for file in as_list(value) if file is not None]
            else:
                pairs.append((key, _text(value)))
        return Request(step, command, tuple(pairs), tuple(needs.values()))

    def _entering(self, name: str) -> Scope:
        if name in self._open:
            raise ShowonceError(f"${name} refers to itself: {' → '.join([*self._open, name])}.")
        return replace(self, _open=(*self._open, name))

    def _meaning(self, name: str) -> Any:
        study, variables = self.study, {**self.study.variables, **self.values}
        if name in variables:
            self.used.update({name} - self.values.keys())
            return self._entering(name).fill(self._at_scale(name, variables[name]))
        require_known("The list of variables", [name], [*variables, *study.inputs, *study.steps])
        if self._needs is None:
            raise ShowonceError(f"${name} is a path, which only a step's settings can use.")
        if name in study.inputs:
            return f"<input:{name}>"
        need = self.request(name)
        self._needs[need.key] = need
        return f"<step:{need.key}>"

    def _at_scale(self, name: str, value: Any) -> Any:
        if not (isinstance(value, dict) and value.keys() & SCALES):
            return value
        require_known(f"${name}: the list of scales", value, SCALES)
        if self.scale not in value:
            raise ShowonceError(f"${name} has no value for scale={self.scale}.")
        return value[self.scale]


def combinations(lists: Mapping[str, Any], scope: Scope) -> list[dict[str, Any]]:
    values = [as_list(scope.fill_once(each)) for each in lists.values()]
    return [dict(zip(lists, chosen, strict=True)) for chosen in product(*values)]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def escaped(value: Any) -> Any:
    """What gives the value when it is filled in."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(escaped, value))
    return value.replace("$", "$$") if isinstance(value, str) else value


def _text(value: Any) -> str:
    """As one would type it."""
    if isinstance(value, list):
        return ",".join(map(_text, value)) if value else "[]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
