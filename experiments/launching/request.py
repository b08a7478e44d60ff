"""Turns settings and needs into a request that the cluster is known to take."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...configs.launching import Needs, SlurmSettings, check_sbatch_text
from ...core.errors import ShowonceError
from .cluster import Node, ask, has_slurm, nodes_of
from .spool import Spool

_DEFAULT_TIME_MIN = 240
# Slurm may signal every process of a task, and this is one that a program ignores by default.
WARNING_SIGNAL = "URG"
_WARNING_S = 30  # Slurm adds up to a minute


@dataclass(frozen=True)
class Request:
    options: dict[str, str | int | bool]  # of sbatch, by name
    cpus: int  # per process
    workers: int  # jobs that a task runs at once


def checked_request(slurm: SlurmSettings, needs: Needs, spool: Spool) -> Request:
    if not has_slurm():
        raise ShowonceError(
            "launcher=slurm needs Slurm's sbatch, srun, squeue, sinfo and scontrol on the PATH. "
            "Run this on a cluster's login node, or set launcher=local."
        )
    check_sbatch_text("out", str(spool.folder.parent))
    if "%" in str(spool.folder):
        raise ShowonceError(f"Slurm reads the % in {spool.folder.parent}. Choose another out.")
    request = _request(slurm, needs, spool.job_name)
    flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in request.options.items()]
    try:
        with outside_any_job():
            ask("sbatch", "--test-only", *flags, "--wrap=true")
    except ShowonceError as error:
        raise ShowonceError(
            f"{error} (asked for {' '.join(flags)}). Nothing was submitted: change slurm.*."
        ) from error
    return request


@contextmanager
def outside_any_job() -> Iterator[None]:
    """Hides the variables of an allocation that we may be in, which a new job would inherit."""
    from submitit.helpers import clean_env

    kept = {k: v for k, v in os.environ.items() if k.startswith(("SLURM_CONF", "SLURM_JWT"))}
    with clean_env(["WANDB_SERVICE"]):  # the address of a W&B process on this machine
        os.environ.update(kept)
        yield


def _request(slurm: SlurmSettings, needs: Needs, job_name: str) -> Request:
    """Defaults shrink to what the partition has; what the user asked for is left as it is."""
    site = {key: os.environ.get(f"SBATCH_{key.upper()}") for key in ("partition", "account", "qos")}
    partition, extra = slurm.partition or site["partition"], slurm.parsed_options()
    nodes = nodes_of(partition)
    gpus = slurm.gpus if slurm.gpus is not None else needs.gpus * any(n.gpus for n in nodes)
    node = max(nodes, key=lambda each: (bool(gpus and each.gpus), each.cpus, each.memory_mb))
    # A job with one of a node's four GPUs leaves the others their share of the rest.
    shares = max(needs.processes, node.gpus // gpus if gpus else 1)
    cpus = slurm.cpus or max(1, min(needs.cores, node.cpus // shares))
    workers = cpus if needs.cores == 1 else 1
    memory_mb = (slurm.memory_gb or needs.memory_gb * workers) * 1024 * needs.processes
    if slurm.memory_gb is None:
        memory_mb = min(memory_mb, node.memory_mb * needs.processes / shares)
    options = {
        "job-name": job_name,
        "partition": partition,
        "account": slurm.account or site["account"],
        "qos": site["qos"],
        "time": _time_min(slurm.time_min, nodes),
        "nodes": needs.nodes,
        "ntasks-per-node": needs.processes,
        "cpus-per-task": cpus,
        "mem": not any(name.startswith("mem-per-") for name in extra)
        and f"{math.ceil(memory_mb)}M",
        "gres": gpus
        and not any(name.startswith("gpus") for name in extra)
        and f"gpu:{gpus * needs.processes}",
        "requeue": True,
        "signal": f"{WARNING_SIGNAL}@{_WARNING_S}",
    }
    return Request({name: value for name, value in options.items() if value} | extra, cpus, workers)


def _time_min(wanted: int | None, nodes: list[Node]) -> int:
    """Slurm would accept a job that is over the limit, and never start it."""
    limit = max(node.time_min or math.inf for node in nodes)
    if wanted is not None and wanted > limit:
        raise ShowonceError(
            f"slurm.time_min={wanted} is over the partition's limit of {limit}. "
            "Leave it out: a task is requeued at its limit, and continues."
        )
    return wanted or int(min(_DEFAULT_TIME_MIN, limit))
