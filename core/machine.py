"""The cores and memory that this process may use, which in a container or a job are not all."""

import math
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path("/")
_KEPT_FREE_GB = 1.0  # for the process that starts the workers


def usable_cores(root: Path = _ROOT) -> int:
    """The cores of the affinity mask, or fewer if a cgroup has a quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for group in _cgroups(root, "cpu"):
        quota = _words(group / "cpu.max") or [
            *_words(group / "cpu.cfs_quota_us"),
            *_words(group / "cpu.cfs_period_us"),
        ]
        if quota and quota[0].isdigit():  # not "max" or -1
            cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return cores


def usable_memory_gb(root: Path = _ROOT) -> float:
    """What the system has available, or less if a cgroup has a limit."""
    sizes_bytes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    if "MemAvailable:" in (system := _words(root / "proc/meminfo")):
        sizes_bytes = [int(system[system.index("MemAvailable:") + 1]) * 1024]
    for group in _cgroups(root, "memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            sizes_bytes += [int(word) for word in _words(group / name) if word.isdigit()]
    return min(sizes_bytes) / 2**30


def fitting_workers(memory_gb: float, cores: int = 1, root: Path = _ROOT) -> int:
    """How many processes of this size can run at once. At least one."""
    by_memory = int((usable_memory_gb(root) - _KEPT_FREE_GB) / memory_gb)
    return max(1, min(usable_cores(root) // cores, by_memory))


@cache
def describe_machine() -> str:
    """For a record of results. It asks the driver for the GPUs, since CUDA survives no fork."""
    listed = _ROOT / "proc/cpuinfo"
    names = re.findall(r"model name\s*: (.+)", listed.read_text() if listed.exists() else "")
    parts = [f"{usable_cores()} cores of {names[0] if names else platform.machine()}"]
    if shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") != "":
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True)
        parts += [] if answer.returncode else dict.fromkeys(answer.stdout.splitlines())
    return ", ".join(parts)


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's groups and of their parents, whose limits hold too."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            group = Path(name.lstrip("/"))
            for each in (group, *group.parents):
                yield root / "sys/fs/cgroup" / (controllers and controller) / each


def _words(path: Path) -> list[str]:
    return path.read_text().split() if os.access(path, os.R_OK) else []
