"""Submits jobs as a Slurm array, and follows an array to its end."""

import math
import shlex
import sys
import time
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...configs.launching import Needs, SlurmSettings
from ...core.errors import ShowonceError
from ..run_folder import locked
from .cluster import Queued, has_slurm, max_array_tasks, queued
from .request import Request, checked_request, outside_any_job
from .spool import Spool
from .task import Task

_POLL_S = (0.5, 30.0)  # the longer the wait has been, the less often the controller is asked
_LOG_TAIL_BYTES = 2000
_FREE_PORT = "import socket; s = socket.socket(); s.bind(('', 0)); print(s.getsockname()[1])"
# Slurm counts a pre-empted task that saves and exits within its grace time as completed.
_REQUEUE_IF_PREEMPTED = [
    "status=$?",
    "job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}",
    "squeue -h -j $job -t RUNNING -O PreemptTime | grep -q '^[0-9]' && scontrol requeue $job",
    "exit $status",
]


def run_array(
    function: Callable[[Any], Any],
    jobs: Mapping[str, Any],
    slurm: SlurmSettings,
    needs: Needs,
    spool: Spool,
) -> Generator[tuple[str, Any]]:
    request = checked_request(slurm, needs, spool)
    most = min(slurm.max_tasks, max_array_tasks())
    names, count = list(jobs), min(most, math.ceil(len(jobs) / (needs.batch * request.workers)))
    batches = [names[i * len(names) // count : (i + 1) * len(names) // count] for i in range(count)]
    parts = ({name: jobs[name] for name in batch} for batch in batches)
    tasks = [
        Task(function, part, spool, request.workers, needs.fresh, slurm.max_requeues)
        for part in parts
    ]
    with locked(spool.folder):
        spool.open()
        job_id = _submit(tasks, request, slurm.parallelism, spool)
        _say(f"Submitted Slurm job {job_id}, of {count} task(s). Logs: {spool.folder}")
        yield from _follow(spool, set(jobs))


def collect_earlier(spool: Spool, names: set[str]) -> Generator[tuple[str, Any]]:
    """The results of a submission whose command was interrupted. It may still be running."""
    with locked(spool.folder):
        if queue := still_queued(spool):
            _say(f"Waiting for Slurm job {_ids(queue)}, with the settings that it was given.")
            yield from _follow(spool, names)
        else:
            yield from spool.take(names)
            spool.close()


def still_queued(spool: Spool) -> list[Queued]:
    return queued(spool.job_name) if spool.is_open and has_slurm() else []


def _submit(tasks: list[Task], request: Request, parallelism: int, spool: Spool) -> str:
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    options = {name.replace("-", "_"): value for name, value in request.options.items()}
    executor = SlurmExecutor(spool.folder)
    executor.update_parameters(
        additional_parameters=options,
        array_parallelism=parallelism,
        stderr_to_stdout=True,
        wckey=None,
        # The script runs on the node of rank 0.
        setup=[f"export MASTER_PORT=$({shlex.join([sys.executable, '-c', _FREE_PORT])})"],
        teardown=_REQUEUE_IF_PREEMPTED,
        srun_args=[f"--cpus-per-task={request.cpus}", "--kill-on-bad-exit=1", "--export=ALL"],
    )
    try:
        with outside_any_job():
            submitted = executor.submit_array(tasks)
    except FailedJobError as error:
        spool.close()
        raise ShowonceError(
            f"Slurm refused {len(tasks)} task(s): {' '.join(str(error).split())}. "
            "If it limits the jobs in the queue, lower slurm.max_tasks."
        ) from error
    pairs = zip(tasks, submitted, strict=True)
    spool.record_logs({name: job.paths.stdout.name for task, job in pairs for name in task.jobs})
    return submitted[0].job_id.partition("_")[0]


def _follow(spool: Spool, names: set[str]) -> Generator[tuple[str, Any]]:
    """Yields results until the queue holds none of our tasks. Raises if some are then missing."""
    since_s, told = time.monotonic(), set[str]()
    try:
        while True:
            is_over = _is_over(spool, told)
            for named_result in spool.take(names):
                yield named_result
                if not names:  # the tasks are about to end
                    since_s = time.monotonic()
            if is_over:
                break
            time.sleep(min(max(_POLL_S[0], (time.monotonic() - since_s) / 20), _POLL_S[1]))
    except KeyboardInterrupt, SystemExit, GeneratorExit:
        _say(
            f"The Slurm tasks go on. Continue {spool.out} to collect what they do, "
            f"or stop them with: scancel --name={spool.job_name}"
        )
        raise
    failure = _failure(spool, names)
    spool.close()
    if failure:
        raise ShowonceError(failure)


def _is_over(spool: Spool, told: set[str]) -> bool:
    """Also tells, once each, what keeps the user waiting and what has gone wrong."""
    news = [f"A task failed. Its log: {log}" for log in spool.failures()]
    try:
        queue = queued(spool.job_name)
    except ShowonceError as error:  # a busy or restarting controller has not lost the jobs
        is_over, news = False, [f"Still waiting, although {error}"]
    else:
        is_over = not queue
        if all(task.state == "PENDING" for task in queue):
            news += [f"Waiting in the queue: {t.reason}" for t in queue if t.reason != "None"]
    for line in news:
        if not is_over and line not in told:
            told.add(line)
            _say(line)
    return is_over


def _failure(spool: Spool, names: set[str]) -> str | None:
    logs = spool.logs()
    missing = [name for name in logs if name in names]
    if not missing:
        return None
    log, cause = next(iter(spool.failures().items()), (logs[missing[0]], None))
    return (
        f"Slurm left {len(missing)} of {len(logs)} job(s) undone: {cause or _last_words(log)}\n"
        f"Log: {log}\nWhat had finished is kept in {spool.out}, and can be continued."
    )


def _last_words(log: Path) -> str:
    """Slurm notes in the log that it cancelled or killed a task, and why."""
    if not log.exists():
        return "a task was cancelled before its start, or its node cannot write to this folder."
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    lines = [line for line in lines if not line.startswith("submitit ")]
    telling = [line for line in lines if "error" in line.lower()] or lines
    return "a task was stopped. From its log:\n  " + "\n  ".join(telling[-3:])


def _ids(queue: list[Queued]) -> str:
    return ", ".join(sorted({task.job_id for task in queue}))


def _say(line: str) -> None:
    tqdm.write(line, sys.stderr)
