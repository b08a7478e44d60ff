"""Starts the processes of one training run, or joins those that srun or torchrun started.

Lightning's own launcher reruns `sys.argv`, which inside a sweep or a Slurm job is another command,
and it joins the processes too late for them to agree on the data set.
"""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from threading import Thread
from typing import Any, TypeVar, cast

import torch
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment
from torch import distributed
from torch._C._distributed_c10d import PrefixStore, Store, TCPStore
from torch.distributed.rendezvous import rendezvous

from ..core.errors import ShowonceError
from ..core.machine import usable_cores
from .hardware import chosen_device
from .hardware_settings import ParallelSettings

T = TypeVar("T")

_LOOPBACK = "127.0.0.1"
_FOLLOWER_VARIABLE = "SHOWONCE_FOLLOWER"
# The others wait while rank 0 checks every shard. A process that has died is noticed at once.
_PATIENCE = timedelta(days=1)
_PEER_LOST = re.compile(r"(closed|reset) by peer|Broken pipe")


@dataclass(frozen=True)
class Team:
    """This process's place in the run. Rank 0 leads: it alone checks the input and writes."""

    rank: int = 0
    local_rank: int = 0
    size: int = 1
    group: Any = None  # for messages, which stay on the CPU so that no GPU has to wait for them

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def from_leader(self, value: T) -> T:
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box, 0, self.group)
        return box[0]

    def largest(self, *numbers: int) -> list[int]:
        """Each number's maximum over the processes."""
        if self.size == 1:
            return list(numbers)
        values = torch.tensor(numbers, dtype=torch.int64, device="cpu")
        distributed.all_reduce(values, distributed.ReduceOp.MAX, self.group)
        return cast(list[int], values.tolist())


@dataclass(frozen=True)
class _Meeting:
    team: Team
    address: str = _LOOPBACK
    port: int = 0  # 0: all are on this machine, and any free port will do
    followers: int = 0  # how many processes this one has to start


@contextmanager
def joined(settings: ParallelSettings, argv: Sequence[str]) -> Iterator[Team]:
    """Connects the run's processes. Those that it starts run `showonce train` with `argv`."""
    device, meeting = chosen_device(settings), _meeting(settings)
    if meeting.team.size == 1:
        yield meeting.team
        return
    if device == "cuda" and settings.devices > (found := torch.cuda.device_count()):
        raise ShowonceError(f"trainer.devices={settings.devices}, but torch finds {found} GPUs.")
    if _FOLLOWER_VARIABLE in os.environ:
        Thread(target=_end_with_parent, daemon=True).start()
    followers: list[subprocess.Popen[bytes]] = []
    with ExitStack() as stack:
        if settings.num_nodes == 1 and "GLOO_SOCKET_IFNAME" not in os.environ:
            os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)  # the loopback interface
            stack.callback(os.environ.pop, "GLOO_SOCKET_IFNAME")
        if meeting.followers and "OMP_NUM_THREADS" not in os.environ:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(
                max(1, min(torch.get_num_threads(), usable_cores()) // settings.devices)
            )
        with _ended_together(followers, device):
            yield _connect(meeting, _open_store(meeting, argv, followers), device)


def _meeting(settings: ParallelSettings) -> _Meeting:
    variables, size = os.environ, settings.processes
    if {"RANK", "LOCAL_RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"} <= set(variables):
        started = int(variables["WORLD_SIZE"])
        here = int(variables.get("LOCAL_WORLD_SIZE", settings.devices))
        if (started, here) != (size, settings.devices):
            raise _mismatch("torchrun", started, max(1, started // here))
        team = Team(int(variables["RANK"]), int(variables["LOCAL_RANK"]), size)
        return _Meeting(team, variables["MASTER_ADDR"], int(variables["MASTER_PORT"]))
    if size > 1 and (tasks := int(variables.get("SLURM_STEP_NUM_TASKS", 1))) > 1:
        return _slurm_meeting(settings, tasks)
    if settings.num_nodes > 1:
        raise ShowonceError(
            f"trainer.num_nodes={settings.num_nodes} needs a process on each machine. "
            "Add launcher=slurm, or start the command with srun or torchrun."
        )
    return _Meeting(Team(size=size), followers=size - 1)


def _slurm_meeting(settings: ParallelSettings, tasks: int) -> _Meeting:
    """With a task per process, or a task per node that starts the node's other processes."""
    variables, size = os.environ, settings.processes
    nodes = int(variables["SLURM_STEP_NUM_NODES"])
    if nodes != settings.num_nodes or tasks not in (nodes, size):
        raise _mismatch("srun", tasks, nodes)
    share = size // tasks
    team = Team(int(variables["SLURM_PROCID"]) * share, int(variables["SLURM_LOCALID"]), size)
    first = SLURMEnvironment.resolve_root_node_address(variables["SLURM_STEP_NODELIST"])
    address = variables.get("MASTER_ADDR", first if nodes > 1 else _LOOPBACK)
    step = 16 * int(variables["SLURM_JOB_ID"]) + int(variables["SLURM_STEP_ID"])
    return _Meeting(
        team, address, int(variables.get("MASTER_PORT", 15000 + step % 16000)), share - 1
    )


def _mismatch(launcher: str, processes: int, nodes: int) -> ShowonceError:
    return ShowonceError(
        f"{launcher} started {processes} processes on {nodes} machines. "
        f"Give trainer.devices={processes // nodes} trainer.num_nodes={nodes}."
    )


def _open_store(
    meeting: _Meeting, argv: Sequence[str], followers: list[subprocess.Popen[bytes]]
) -> Store:
    """Where the processes find each other. Those that it starts are added to `followers`."""
    team = meeting.team
    store: Store | None = None
    by_torchrun = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"  # which has a store
    if team.leads and meeting.address == _LOOPBACK and not by_torchrun:
        listener = socket.create_server((_LOOPBACK, meeting.port))  # torch's is open to the network
        meeting = replace(meeting, port=listener.getsockname()[1])
        store = TCPStore(
            _LOOPBACK,
            meeting.port,
            is_master=True,
            wait_for_workers=False,
            master_listen_fd=listener.detach(),
        )
    followers.extend(_start(meeting, n, argv) for n in range(1, meeting.followers + 1))
    if store is None:
        url = f"tcp://{meeting.address}:{meeting.port}"
        store = next(rendezvous(url, team.rank, team.size))[0]
    store = PrefixStore(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"), store)
    store.set(f"arrived {team.rank}", "")
    for rank, follower in enumerate(followers, start=team.rank + 1):
        while not store.check([f"arrived {rank}"]):
            if follower.poll() is not None:
                raise ShowonceError(f"Process {rank} could not start: its message is above.")
            time.sleep(0.05)
    return store


def _start(meeting: _Meeting, local_rank: int, argv: Sequence[str]) -> subprocess.Popen[bytes]:
    variables = {
        "RANK": meeting.team.rank + local_rank,
        "LOCAL_RANK": local_rank,
        "WORLD_SIZE": meeting.team.size,
        "LOCAL_WORLD_SIZE": meeting.followers + 1,
        "MASTER_ADDR": meeting.address,
        "MASTER_PORT": meeting.port,
        "OMP_NUM_THREADS": torch.get_num_threads(),
        _FOLLOWER_VARIABLE: 1,
    }
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-m", "showonce", "train", *argv, "launcher=local"]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE)


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, even by SIGKILL
    os._exit(1)


def _connect(meeting: _Meeting, store: Store, device: str) -> Team:
    team = meeting.team
    if device == "cuda":
        torch.cuda.set_device(team.local_rank)
    backend = "nccl" if device == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=team.rank, world_size=team.size)
    return replace(team, group=distributed.new_group(backend="gloo", timeout=_PATIENCE))


@contextmanager
def _ended_together(followers: list[subprocess.Popen[bytes]], device: str) -> Iterator[None]:
    try:
        yield
        distributed.destroy_process_group()
        for follower in followers:
            follower.wait()
    except RuntimeError as error:
        if not _PEER_LOST.search(str(error)):
            raise
        raise ShowonceError(
            "Another process of this run has failed or been killed. `resume=` continues the run."
        ) from error
    finally:
        for follower in followers:
            follower.kill()
            follower.communicate()
        # After a failure, closing NCCL would wait for the others. The process's exit closes it.
        if device == "cpu" and distributed.is_initialized():
            distributed.destroy_process_group()
