"""The runs that some studies need. Commands that would give the same results are one run."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import ShowonceError
from .inputs import Input, find_input
from .layout import Study
from .steps import Step, read_step
from .variables import PLACEHOLDER, Request, short_hash


@dataclass(eq=False)
class Run:
    name: str  # its kind, and a hash of all that decides its results
    label: str  # the first study and step to ask for it
    command: str
    argv: list[str]
    folder: Path
    step: Step
    needs: list[Run]
    is_shown: bool = False  # whether a study shows its results, or only other runs need it
    shown_files: set[str] = field(default_factory=set)  # patterns


class Plan:
    """Making one checks every step's settings, and writes nothing."""

    def __init__(self, studies: Sequence[Study], given: Mapping[str, str], folder: Path) -> None:
        self.runs: dict[str, Run] = {}  # by name, each after those that it needs
        self.by_study: dict[str, dict[str, Run]] = {}  # and then by the request's key
        self._given, self._folder = given, folder
        self._steps: dict[tuple[str, ...], Step] = {}  # reading settings is slow
        for study in studies:
            own = self.by_study[study.name] = {}
            for request in study.requests():
                try:
                    own[request.key] = self._run(study, request, own)
                except ShowonceError as error:
                    where = f"Study {study.name}, step {request.step}"
                    raise ShowonceError(f"{where}: {error}") from error
            for request, files in study.wanted():
                own[request.key].is_shown = True
                own[request.key].shown_files |= {files} if files else set()

    def _run(self, study: Study, request: Request, known: Mapping[str, Run]) -> Run:
        found = (each for _, text in request.settings for each in PLACEHOLDER.findall(text))
        names = [name for kind, name in found if kind == "input"]
        inputs = {name: find_input(study.file, name, self._given) for name in names}
        needs = list(dict.fromkeys(known[need.key] for need in request.needs))
        portable = _argv(request, inputs, lambda key: f"<{known[key].name}>")
        if (spelled := (request.command, *portable)) not in self._steps:
            earlier = {f"<{need.name}>": need.step for need in needs}
            self._steps[spelled] = read_step(request.command, portable, earlier)
        step = self._steps[spelled]
        name = f"{step.kind}-{short_hash(_by_content(step, inputs))}"
        argv = _argv(request, inputs, lambda key: str(known[key].folder))
        label = f"{study.name}, {request.step}"
        run = Run(name, label, request.command, argv, self._folder / name, step, needs)
        return self.runs.setdefault(name, run)


def _argv(request: Request, inputs: Mapping[str, Input], folder: Callable[[str], str]) -> list[str]:
    def path(found: re.Match[str]) -> str:
        kind, name = found.groups()
        text = folder(name) if kind == "step" else inputs[name].text
        if text is None and found[0] != found.string:
            raise ShowonceError(f"Give {name}=…, which is part of a longer setting here.")
        return text or "null"

    pairs = [(key, PLACEHOLDER.sub(path, text)) for key, text in request.settings]
    return [f"{key}={text}" for key, text in pairs if (key, text) != ("config", "null")]


def _by_content(step: Step, inputs: Mapping[str, Input]) -> object:
    """Its settings, with each input's fingerprint in place of its path."""
    text = json.dumps(step.settings)
    for each in sorted(inputs.values(), key=lambda each: -len(each.text or "")):
        if each.fingerprint:
            text = text.replace(json.dumps(each.text)[1:-1], f"<{each.fingerprint}>")
    return json.loads(text)
