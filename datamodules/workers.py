"""Has worker processes make groups of batches, and hands them on in order."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import islice, tee

import cv2
import torch
from torch.utils.data import DataLoader

from ..core.errors import ShowonceError
from ..core.machine import usable_cores
from .batches import Batch, BatchMaker, Group

type _Made = Iterator[list[Batch] | ShowonceError]


@dataclass(frozen=True)
class Workers:
    count: int
    for_gpu: bool  # whether the network runs on one, not whether the machine has one


def _start_worker(_worker: int) -> None:
    cv2.setNumThreads(0)
    # Ctrl-C and Slurm signal every process, and a dead worker would keep the run from saving.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(signal, "sigwaitinfo"):  # macOS lacks it
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        threading.Thread(target=_exit_when_parent_terminates_us, daemon=True).start()


def _exit_when_parent_terminates_us() -> None:
    while signal.sigwaitinfo({signal.SIGTERM}).si_pid != os.getppid():
        pass
    os._exit(0)


def _loaded(groups: Iterator[Group], maker: BatchMaker, workers: Workers, ahead: int) -> _Made:
    loader = DataLoader(
        maker,
        sampler=groups,
        batch_size=None,
        collate_fn=copy,  # they are collated already
        num_workers=workers.count,
        prefetch_factor=ahead if workers.count else None,
        worker_init_fn=_start_worker,
        # Python's fork server would import torch anew for each, and would be their parent.
        multiprocessing_context="fork" if workers.count and sys.platform == "linux" else None,
        pin_memory=workers.for_gpu,
        generator=torch.Generator(),  # or starting it would shift the network's dropout
    )
    return iter(loader)


def _between_steps(groups: Iterator[Group], maker: BatchMaker, workers: Workers) -> _Made:
    """This process makes a group whenever the workers do, so they rest while the network runs."""
    (theirs, ours), count = tee(groups), workers.count
    given = (group for number, group in enumerate(theirs) if number % (count + 1) < count)
    own = islice(ours, count, None, count + 1)
    loaded = _loaded(given, maker, workers, ahead=1)
    while made := list(islice(loaded, count)):  # taking these sets the workers going again
        yield from [*made, *(maker[group] for group in islice(own, 1))]


def made_by_workers(groups: Iterator[Group], maker: BatchMaker, workers: Workers) -> _Made:
    # A worker that takes a core from one of the network's threads stalls all of them.
    crowded = torch.get_num_threads() + workers.count > usable_cores() and not workers.for_gpu
    if workers.count and crowded:
        return _between_steps(groups, maker, workers)
    return _loaded(groups, maker, workers, ahead=2)
