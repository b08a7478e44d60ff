"""The record of a trial, counts of successes with their intervals, and paired comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.stats import binomtest

from ..core.columns import aligned
from .counts import Counts, count_rows, summed

FORMAT_VERSION = 3  # 1 lacked what an operator adds; 2 the costs, counts and times of aligning


@dataclass(frozen=True)
class Costs:
    """What a policy needed to learn after its demonstration, as in DOME's Table II."""

    samples: int = 0
    collection_min: float = 0.0  # of the robot's time
    training_min: float = 0.0  # of wall time

    def __str__(self) -> str:
        return (
            f"{self.samples} samples, {self.collection_min:.2f} min of collection, "
            f"{self.training_min:.2f} min of training"
        )


@dataclass(frozen=True)
class TrialResult:
    """A line of trials.jsonl. Paths are relative to the run's folder."""

    policy: str
    task: str
    trial: int  # policies that have the same number for a task had the same start
    demonstration: str
    success: bool
    outcome: str  # how the policy ended
    reason: str  # why the trial failed; empty on success
    duration_s: float
    error_mm: (
        float | None
    )  # when aligning ended, in the worst stage; or the worst object at the end
    error_deg: float | None
    curve: list[tuple[float, float, float]] = field(default_factory=list)  # s, mm, degrees
    video: str | None = None
    picture: str | None = None  # of a failure
    cause: str = ""  # of a failure to imitate a video
    clip: str | None = None  # the person's video
    plan: str | None = None  # what was made of it, in words
    simulated: bool = True
    aborted: bool = False  # it got no verdict of success or failure, and counts as a failure
    note: str = ""  # the operator's
    started: str | None = None  # date and time, with an operator
    commands: str | None = None  # the log of what was asked of the robot, and what was sent
    align_s: float | None = None  # spent aligning, if that led to a replay; in the simulator
    limited_s: float | None = None  # for which the limits changed the commands; likewise
    true_masks: str = ""  # the noise on the simulator's masks, if they stood in for the segmenter
    samples: int = 0  # this and the next two are the Costs of learning from the demonstration
    collection_min: float = 0.0
    training_min: float = 0.0
    counts: Counts = field(default_factory=dict)  # of a simulated imitation's plan and grasps
    format_version: int = FORMAT_VERSION

    @property
    def key(self) -> tuple[str, str, int]:
        return self.policy, self.task, self.trial

    @property
    def verdict(self) -> str:
        return "success" if self.success else "aborted" if self.aborted else "failure"


@dataclass(frozen=True)
class Comparison:
    """One policy against another, on the starts that both have tried."""

    other: str
    pairs: int
    wins: int  # starts on which only this policy succeeded
    losses: int  # and only the other
    p_value: float


@dataclass(frozen=True)
class Summary:
    """A row of summary.json, before the run's provenance is added."""

    policy: str
    task: str
    successes: int
    trials: int
    interval: tuple[float, float]
    median_error_mm: float | None  # over all trials, failures included
    median_error_deg: float | None
    simulated: bool
    aborted: int  # of the trials
    comparisons: list[Comparison]
    true_masks: str = ""
    samples: float = 0.0  # this and the next two are means over the demonstrations
    collection_min: float = 0.0
    training_min: float = 0.0
    counts: Counts = field(default_factory=dict)  # summed over the trials
    format_version: int = FORMAT_VERSION


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a success rate."""
    interval = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def _median(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(float(np.median(known)), 3) if known else None


def mcnemar_p_value(wins: int, losses: int) -> float:
    """McNemar's exact test, two-sided: pairs that differ are fair coins if the two are alike."""
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def _comparison(own: Sequence[TrialResult], others: Sequence[TrialResult]) -> Comparison:
    theirs = {result.trial: result.success for result in others}
    leads = [result.success - theirs[result.trial] for result in own if result.trial in theirs]
    wins, losses = leads.count(1), leads.count(-1)
    return Comparison(others[0].policy, len(leads), wins, losses, mcnemar_p_value(wins, losses))


def _mean_cost(results: Sequence[TrialResult], name: str) -> float:
    by_demonstration = {result.demonstration: getattr(result, name) for result in results}
    return round(float(np.mean(list(by_demonstration.values()))), 3)


def _summary(
    task: str, results: Sequence[TrialResult], rivals: Sequence[Sequence[TrialResult]] = ()
) -> Summary:
    successes = sum(result.success for result in results)
    return Summary(
        results[0].policy,
        task,
        successes,
        len(results),
        wilson_interval(successes, len(results)),
        _median([result.error_mm for result in results]),
        _median([result.error_deg for result in results]),
        results[0].simulated,
        sum(result.aborted for result in results),
        [_comparison(results, others) for others in rivals],
        true_masks=results[0].true_masks,
        samples=_mean_cost(results, "samples"),
        collection_min=_mean_cost(results, "collection_min"),
        training_min=_mean_cost(results, "training_min"),
        counts=summed(result.counts for result in results),
    )


def _grouped(results: Sequence[TrialResult], *names: str) -> list[list[TrialResult]]:
    """Those that agree in these fields. Simulated and real trials never share a group."""
    groups: dict[tuple[object, ...], list[TrialResult]] = {}
    for result in results:
        key = (result.simulated, *(getattr(result, name) for name in names))
        groups.setdefault(key, []).append(result)
    return list(groups.values())


def summarise(results: Sequence[TrialResult]) -> list[Summary]:
    """One row per policy and task, in the order in which they were tried."""
    rows = []
    for of_task in _grouped(results, "task"):
        groups = _grouped(of_task, "policy")
        rows += [_summary(own[0].task, own, [g for g in groups if g is not own]) for own in groups]
    return rows


def _robot(row: TrialResult | Summary) -> str:
    masks = f", true masks ({row.true_masks})" if row.true_masks else ""
    return f"simulated{masks}" if row.simulated else "real"


def comparison_cells(results: Sequence[TrialResult]) -> list[list[str]]:
    """A header and a row for each two policies on a task; nothing if there are no such."""
    cells = []
    for of_task in _grouped(results, "task"):
        for own, others in combinations(_grouped(of_task, "policy"), 2):
            first, found = own[0], _comparison(own, others)
            names, counts = f"{first.policy} : {found.other}", f"{found.wins} : {found.losses}"
            p_value, robot = f"{found.p_value:.3g}", _robot(first)
            cells.append([names, first.task, str(found.pairs), counts, p_value, robot])
    header = ["policies", "task", "matched starts", "sole successes", "McNemar's p", "robot"]
    return cells and [header, *cells]


def table_cells(results: Sequence[TrialResult]) -> list[list[str]]:
    """A header, the summary, and each policy's total if it has tried several tasks."""
    rows = summarise(results)
    for own in _grouped(results, "policy"):
        if len({result.task for result in own}) > 1:
            rows.append(_summary("total", own))
    cells = [["policy", "task", "successes", "95% interval", "median error", "robot"]]
    for row in rows:
        error = "-"
        if row.median_error_mm is not None:
            error = f"{row.median_error_mm:.2f} mm, {row.median_error_deg:.2f}°"
        count, interval = f"{row.successes}/{row.trials}", "{:.0%} to {:.0%}".format(*row.interval)
        count += f" ({row.aborted} aborted)" if row.aborted else ""
        cells.append([row.policy, row.task, count, interval, error, _robot(row)])
    return cells


def cost_cells(results: Sequence[TrialResult]) -> list[list[str]]:
    """A header and a row for each policy; nothing if none had to learn."""
    cells = [["policy", "samples", "collection (min)", "training (min)", "robot"]]
    for row in (_summary("total", own) for own in _grouped(results, "policy")):
        minutes = f"{row.collection_min:.2f}", f"{row.training_min:.2f}"
        cells.append([row.policy, f"{row.samples:.0f}", *minutes, _robot(row)])
    return cells if any(result.samples for result in results) else []


def count_cells(results: Sequence[TrialResult]) -> list[list[str]]:
    """A header and a row for each count of each policy; nothing if there are none."""
    cells = [
        [own[0].policy, *row, _robot(own[0])]
        for own in _grouped(results, "policy")
        for row in count_rows(summed(result.counts for result in own))
    ]
    return cells and [["policy", "measure", "count", "share", "robot"], *cells]


def format_table(results: Sequence[TrialResult]) -> str:
    tables = (make(results) for make in (table_cells, comparison_cells, cost_cells, count_cells))
    return "\n\n".join(aligned(cells) for cells in tables if cells)
