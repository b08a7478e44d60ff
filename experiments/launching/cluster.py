"""Asks Slurm what it has, and what is in its queue."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from ...core.errors import ShowonceError

_PROGRAMS = ("sbatch", "srun", "squeue", "sinfo", "scontrol")


@dataclass(frozen=True)
class Node:
    """A kind of node, as a partition offers it."""

    partition: str
    is_default: bool
    cpus: int
    memory_mb: int
    gpus: int
    time_min: int | None


@dataclass(frozen=True)
class Queued:
    job_id: str  # an array's, for each of its tasks
    state: str
    reason: str


def has_slurm() -> bool:
    return all(map(shutil.which, _PROGRAMS))


def ask(*command: str) -> str:
    # Users set these to filter what they see, which here would hide jobs and partitions.
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SINFO_"))}
    answer = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=plain
    )
    if answer.returncode:
        raise ShowonceError(f"{command[0]} failed: {' '.join(answer.stderr.split())}")
    return answer.stdout


def nodes_of(partitions: str | None) -> list[Node]:
    """Of these partitions, given with commas, or else of the default one."""
    lines = ask("sinfo", "--all", "--exact", "--noheader", "--format=%P|%c|%m|%G|%l").splitlines()
    nodes = [_node(*line.split("|")) for line in lines]
    known = sorted({node.partition for node in nodes})
    names = partitions.split(",") if partitions else []
    if not set(names) <= set(known):
        raise ShowonceError(f"slurm.partition={partitions} is not one of {', '.join(known)}.")
    chosen = [node for node in nodes if (node.partition in names if names else node.is_default)]
    return chosen or nodes  # with no default, a site's own rules pick the partition


def _node(partition: str, cpus: str, memory_mb: str, gres: str, limit: str) -> Node:
    gpus = sum(map(int, re.findall(r"\bgpu(?::[^:,(]+)?:(\d+)", gres)))
    sizes = (int(size.rstrip("+")) for size in (cpus, memory_mb))
    name = partition.removesuffix("*")
    return Node(name, name != partition, next(sizes), next(sizes), gpus, _minutes(limit))


def _minutes(limit: str) -> int | None:
    """From [[days-]hours:]minutes:seconds, or None for "infinite"."""
    parts = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", limit)
    if parts is None:
        return None
    days, hours, minutes = map(int, parts.groups("0"))
    return (days * 24 + hours) * 60 + minutes


def max_array_tasks() -> int:
    """One where arrays are switched off."""
    config = ask("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize\s*|max_array_tasks)=\s*(\d+)", config)
    return max(1, min(map(int, limits)))


def queued(job_name: str) -> list[Queued]:
    """This user's jobs of that name which have not ended."""
    filters = ("--all", f"--user={os.getuid()}", f"--name={job_name}")
    lines = ask("squeue", *filters, "--noheader", "--format=%F|%T|%r").splitlines()
    return [Queued(*line.split("|", 2)) for line in lines]
