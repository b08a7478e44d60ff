"""How the jobs of an evaluation share a machine's cores and its GPU."""

import os
from typing import Protocol

import cv2
import torch

from ..core.machine import fitting_workers

DETECTOR_MEMORY_GB = 4  # of a process that plans from a video
_WORKERS_ON_A_GPU = 8  # each may put a detector there, or train


class _Parallel(Protocol):
    workers: int | None


def workers_that_share_a_gpu(settings: _Parallel, memory_gb: float) -> int | None:
    if settings.workers is None and torch.cuda.is_available():
        return min(_WORKERS_ON_A_GPU, fitting_workers(memory_gb))
    return settings.workers


def use_one_thread(settings: _Parallel) -> None:
    """Sums are then added in one order, whatever the number of cores."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    if settings.workers != 1:
        os.environ["LP_NUM_THREADS"] = "1"  # Mesa's software renderer
