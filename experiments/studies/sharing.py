"""Decides which runs start next, and how the cores are shared among those that are running."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from .plan import Run

# A run of many jobs keeps them in its own process if each core has this many times as much to do.
_BACKLOG = 8


def by_urgency(runs: Sequence[Run]) -> list[Run]:
    """Those first that begin the longest chain. Each of `runs` comes after those that it needs."""
    chains_s = {run: run.step.effort.seconds for run in runs}
    for run in reversed(runs):
        for need in filter(chains_s.__contains__, run.needs):
            chains_s[need] = max(chains_s[need], need.step.effort.seconds + chains_s[run])
    return sorted(runs, key=lambda run: -chains_s[run])


def _seconds(runs: Iterable[Run]) -> float:
    return sum(run.step.effort.seconds for run in runs)


def fair_share(run: Run, unfinished: Collection[Run], cores: int) -> int:
    """Its part of the cores, by its part of the work that is left."""
    effort = run.step.effort
    share = max(1, int(cores * effort.seconds / _seconds(unfinished)))
    if effort.takes == "trainer.threads":
        return share
    return min(effort.most_processes, max(share, min(effort.long_jobs, cores // 2)))


def may_grow(run: Run, unfinished: Collection[Run], cores: int) -> bool:
    """Whether it is worth the start of further processes, which then follow its allowance."""
    effort = run.step.effort
    is_long = _BACKLOG * cores * effort.seconds > _seconds(unfinished)
    return cores > 1 and effort.most_processes > 1 and is_long


def allowances(shares: Mapping[Run, int], growing: Collection[Run], cores: int) -> dict[Run, int]:
    """The shares, with each spare core given to the run that has the most work for each of its."""
    allowed = dict(shares)
    for _ in range(cores - sum(shares.values())):
        if open_runs := [run for run in growing if allowed[run] < run.step.effort.most_processes]:
            allowed[max(open_runs, key=lambda run: run.step.effort.seconds / allowed[run])] += 1
    return allowed
