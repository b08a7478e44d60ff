"""A sweep with no server: it chooses points, has them run, and ranks them."""

import os
import secrets
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...configs.loader import find_file, plain
from ...core.errors import ShowonceError
from ..launching.jobs import check_launcher
from ..run_folder import locked, require_unused
from .arguments import DEFAULT_PARENT
from .checking import check_sweep
from .parameters import Choice, Point
from .runner import (
    Command,
    Outcome,
    forget_failure,
    needs_of,
    outcome_of,
    run_commands,
)
from .search import RANDOM_STARTS, bayes_shares, grid_points, point_at, random_shares
from .settings import SweepSettings
from .state import read_state, write_state
from .sweep_file import SweepFile, read_sweep_file
from .table import Row, write_ranking

STATE_FILE, TABLE_FILE = "sweep.json", "results.csv"


class Sweep:
    """Making one checks everything, and writes nothing."""

    def __init__(self, settings: SweepSettings, for_runs: Mapping[str, str]) -> None:
        os.environ.setdefault("WANDB_MODE", "offline")
        path = find_file(str(settings.file), "file")
        self.file, out = _overridden(read_sweep_file(path), for_runs)
        self.out = settings.out or out or DEFAULT_PARENT / path.stem
        self._settings, self._cap = settings, settings.run_cap or self.file.run_cap
        if self.file.method != "grid" and self._cap is None:
            raise ShowonceError(f"method={self.file.method} never ends. Give run_cap=N.")
        is_grid = self.file.method == "grid"
        self._grid = grid_points(self.file.parameters, self._cap) if is_grid else []
        check_sweep(self.file)
        check_launcher(settings, needs_of(self.file.command), self.out)
        self._state = self._read_state()
        self._rows: dict[str, Row] = {}

    @property
    def rows(self) -> list[Row]:
        """Of the runs that have ended, in the order in which they were chosen."""
        return sorted(self._rows.values(), key=lambda row: int(row.name))

    def run(self, report: Callable[[Row], None]) -> None:
        """Runs whatever is left, and reports each run as it ends."""
        with locked(self.out):
            self._state = self._read_state()  # another process may have held it until now
            while True:
                points = self._points()
                write_state(self.out / STATE_FILE, self._state)
                if not self._run_points(points, report):
                    return

    def _read_state(self) -> dict[str, Any]:
        file = self.file
        identity = {
            "program": [file.command, *file.arguments],
            "method": file.method,
            "metric": [file.metric.name, file.metric.maximise],
            "search_seed": self._settings.search_seed,
            **{f"parameter {key}": asdict(each) for key, each in file.parameters.items()},
        }
        if not (self.out / STATE_FILE).is_file():
            require_unused(self.out)
            group = f"{self.out.resolve().name}-{secrets.token_hex(2)}"
            return {"identity": identity, "group": group, "shares": []}
        state = read_state(self.out / STATE_FILE)
        for key in [*identity, *state["identity"]]:
            if state["identity"].get(key) != plain(identity.get(key)):
                raise ShowonceError(
                    f"out={self.out} holds a sweep with another {key}. "
                    "Give the same to continue it, or choose another out."
                )
        return state

    def _points(self) -> list[Point]:
        """All that can be chosen so far. Bayes adds a round once its earlier runs have ended."""
        if self._grid:
            return self._grid
        parameters, seed = self.file.parameters, self._settings.search_seed
        shares, cap, parallel = self._state["shares"], self._cap or 0, self._settings.parallel
        blind = cap if self.file.method == "random" else min(cap, RANDOM_STARTS)
        if len(shares) < blind:
            shares += [random_shares(parameters, seed, i) for i in range(len(shares), blind)]
        elif len(self._rows) == len(shares) < cap:
            losses = [row.loss(self.file.metric) for row in self.rows]
            tried = list(zip(shares, losses, strict=True))
            shares += bayes_shares(parameters, seed, tried, min(parallel, cap - len(shares)))
        return [point_at(parameters, each) for each in shares[:cap]]

    def _run_points(self, points: list[Point], report: Callable[[Row], None]) -> bool:
        """Whether there may be more to choose."""
        by_name, left = {f"{number:03}": point for number, point in enumerate(points, 1)}, []
        for name in (name for name in by_name if name not in self._rows):
            command = self._command(name, by_name[name])
            if self._settings.retry_failed:
                forget_failure(command)
            if outcome := outcome_of(command):
                self._add(name, by_name[name], outcome)
            else:
                left.append(command)
        if self._has_ended():
            return False
        with closing(run_commands(left, self._settings.parallel, self._settings)) as ended:
            for command, outcome in ended:
                name = command.folder.name
                report(self._add(name, by_name[name], outcome))
                if self._has_ended():
                    return False
        return not self._grid and len(points) < (self._cap or 0)

    def _command(self, name: str, point: Point) -> Command:
        file, group = self.file, self._state["group"]
        environment = {key: os.environ.get(key, text) for key, text in file.environment.items()}
        return Command(file.command, file.argv(point), self.out / name, group, environment)

    def _add(self, name: str, point: Point, outcome: Outcome) -> Row:
        self._rows[name] = Row(name, {key: point[key] for key in self.file.varied}, outcome)
        return self._rows[name]

    def _has_ended(self) -> bool:
        """Writes the table, and says whether a run has reached the metric's target."""
        metric, rows = self.file.metric, self.rows
        if rows:
            write_ranking(self.out / TABLE_FILE, rows, metric)
        losses = [loss for row in rows if (loss := row.loss(metric)) is not None]
        logged = [row.outcome.metrics for row in rows if not row.outcome.error]
        if logged and not losses and not metric.name.endswith("median_error_mm"):
            raise ShowonceError(f"The runs log no {metric.name}, only {', '.join(logged[0])}.")
        return metric.target is not None and any(x <= metric.loss(metric.target) for x in losses)


def _overridden(file: SweepFile, for_runs: Mapping[str, str]) -> tuple[SweepFile, Path | None]:
    """The sweep with these settings held fixed, and the folder that its file names."""
    parameters = file.parameters | {key: Choice([text]) for key, text in for_runs.items()}
    out = parameters.pop("out", None)
    folder = None if out is None else Path(str(out.examples()[0])).expanduser()
    return replace(file, parameters=parameters), folder
