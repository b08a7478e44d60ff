"""What runs on a node: some jobs in turn, until they are done or Slurm wants the node back."""

import os
import signal
import subprocess
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...core.errors import ShowonceError
from ..termination import Terminated
from .local import run_locally
from .request import WARNING_SIGNAL
from .spool import Spool


@dataclass
class Task:
    function: Callable[[Any], Any]
    jobs: dict[str, Any]
    spool: Spool
    workers: int
    fresh: bool
    max_requeues: int
    _stopping: bool = False

    def __call__(self) -> None:
        from submitit import JobEnvironment

        place = JobEnvironment()
        signal.signal(signal.SIGTERM, self._stop)  # submitit ignores it, so nothing would save
        if place.global_rank == 0:
            warning = signal.Signals[f"SIG{WARNING_SIGNAL}"]
            signal.signal(warning, partial(self._requeue, os.getpid()))
        self.spool.forget_failure(place.paths.stdout)  # from before a requeue
        _export_place(place.num_tasks, place.node)
        try:
            self._work(reports=place.global_rank == 0)
        except (Exception, SystemExit) as error:
            if isinstance(error, Terminated) or self._is_being_stopped():
                print("Stopped by SIGTERM, with work left.", flush=True)
                return  # after a failure, srun would kill the ranks that are still saving
            known = isinstance(error, ShowonceError | OSError)
            message = str(error) if known else traceback.format_exception_only(error)[-1].strip()
            self.spool.put_failure(place.paths.stdout, message)
            raise

    def _work(self, reports: bool) -> None:
        left = {name: job for name, job in self.jobs.items() if not self.spool.is_done(name)}
        with closing(run_locally(self.function, left, self.workers, self.fresh)) as results:
            for name, result in results:
                if self._stopping:  # it may have been cut short
                    raise Terminated
                if reports:
                    self.spool.put(name, result)

    def _is_being_stopped(self) -> bool:
        if not self._stopping:
            time.sleep(1)  # Slurm's signal may have reached a child first
        return self._stopping

    def _stop(self, *_: object) -> None:
        """Passes SIGTERM on, since with cgroups Slurm sends it to this process alone."""
        if not self._stopping:
            self._stopping = True
            os.killpg(0, signal.SIGTERM)

    def _requeue(self, task_pid: int, *_: object) -> None:
        """Slurm then sends SIGTERM and starts the task again, as it does after pre-emption."""
        from submitit import JobEnvironment

        if os.getpid() != task_pid:  # a forked loader worker has this handler too
            return
        job_id = JobEnvironment().job_id
        if self.spool.count_timeout(job_id) > self.max_requeues:
            print(f"Not requeued again: slurm.max_requeues={self.max_requeues}.", flush=True)
        else:
            print("Near the time limit: requeueing.", flush=True)
            subprocess.Popen(["scontrol", "requeue", job_id])  # not awaited: SIGTERM may end it too


def _export_place(tasks: int, node: int) -> None:
    """What torchrun would set. The sbatch script has chosen MASTER_PORT."""
    from submitit.helpers import TorchDistributedEnvironment

    if tasks > 1:
        TorchDistributedEnvironment().export(set_cuda_visible_devices=False, overwrite=True)
        os.environ["NODE_RANK"] = str(node)
