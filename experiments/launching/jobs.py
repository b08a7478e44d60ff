"""The one way to run many jobs, whatever the launcher."""

from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ...configs.launching import Launching, Needs
from .arrays import collect_earlier, run_array
from .local import run_locally
from .request import checked_request
from .spool import Spool

Job = TypeVar("Job")


def check_launcher(launching: Launching, needs: Needs, out: Path) -> None:
    """Raises if Slurm would not take such jobs. Call it before anything is written."""
    if launching.launcher == "slurm":
        checked_request(launching.slurm, needs, Spool(out))


def run_jobs[Job](
    function: Callable[[Job], Any],
    jobs: Mapping[str, Job],
    launching: Launching,
    needs: Needs,
    out: Path,
) -> Generator[tuple[str, Any]]:
    """Yields each job's name and `function(job)` as it ends. If one fails, raises after the rest.

    The function and the jobs must be picklable, and the results fit for JSON. A name must be fit
    for a file and always mean the same work in `out`: what Slurm finished while nobody waited is
    found by it. A job that is pre-empted is called again.
    """
    spool, left = Spool(out), dict(jobs)
    if spool.is_open:
        for name, result in collect_earlier(spool, set(left)):
            del left[name]
            yield name, result
    if left and launching.launcher == "slurm":
        yield from run_array(function, left, launching.slurm, needs, spool)
    elif left:
        yield from run_locally(function, left, needs.local_workers(len(left)), needs.fresh)
