"""Launching on this machine, and what is refused before any cluster is asked."""

import fcntl
import os
import subprocess
import sys
import time

import pytest

from showonce.commands import generate
from showonce.configs.launching import Launching, Needs, SlurmSettings
from showonce.configs.loader import load_settings
from showonce.core.errors import ShowonceError
from showonce.core.machine import fitting_workers, usable_cores, usable_memory_gb
from showonce.experiments.launching import request
from showonce.experiments.launching.cluster import _node
from showonce.experiments.launching.jobs import run_jobs
from showonce.experiments.launching.spool import Spool

GB = 2**30


def run(function, jobs, out, **needs):
    return run_jobs(function, jobs, Launching(), Needs(0.1, **needs), out)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/lab/job",
            "sys/fs/cgroup/lab/cpu.max": "550000 100000",
            "sys/fs/cgroup/lab/job/cpu.max": "max 100000",
            "sys/fs/cgroup/lab/memory.max": "max",
            "sys/fs/cgroup/lab/job/memory.max": 9 * GB,
        },
        {  # a container of version 1, which sees its own group as the root
            "proc/self/cgroup": "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n1:name=systemd:/",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": 600000,
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": 100000,
            "sys/fs/cgroup/memory/memory.limit_in_bytes": 9 * GB,
        },
    ],
)
def test_workers_fit_the_affinity_the_quota_and_the_memory(files, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(40)))
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text(f"MemTotal: 1 kB\nMemAvailable: {200 * 2**20} kB\n")
    assert fitting_workers(2, root=tmp_path) == 40
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert (usable_cores(tmp_path), usable_memory_gb(tmp_path)) == (6, 9)
    assert [fitting_workers(gb, root=tmp_path) for gb in (1, 2, 50)] == [6, 4, 1]


def test_by_default_every_core_has_a_job_at_once(tmp_path):
    cores = fitting_workers(0.1)
    meet = "touch {0}/{1}; until [ $(ls {0} | wc -l) = {2} ]; do sleep 0.1; done; echo $PPID"
    jobs = {str(n): meet.format(tmp_path, n, cores) for n in range(cores)}
    assert len(set(dict(run(subprocess.getoutput, jobs, tmp_path)).values())) == cores


def test_a_failure_keeps_the_job_under_way(tmp_path):
    lines = {"slow": "until [ -e go ]; do sleep 0.1; done; sleep 0.3", "bad": "touch go; exit 3"}
    jobs = {name: ["sh", "-c", f"cd {tmp_path}; {line}"] for name, line in lines.items()}
    results = run(subprocess.check_call, jobs, tmp_path, workers=2)
    assert next(results) == ("slow", 0)
    with pytest.raises(subprocess.CalledProcessError):
        next(results)


def test_a_worker_that_dies_is_explained(tmp_path):
    with pytest.raises(ShowonceError, match="worker process died"):
        list(run(os._exit, {"one": 1}, tmp_path, fresh=True))


def test_workers_end_with_a_parent_that_is_killed(tmp_path):
    lock = tmp_path / "lock"
    job = f"import fcntl, time; f = open({str(lock)!r}, 'w'); fcntl.flock(f, fcntl.LOCK_EX)"
    job += "; print(flush=True); time.sleep(3600)"
    script = "from showonce.experiments.launching.local import run_locally"
    script += f"; list(run_locally(exec, {{'a': {job!r}}}, 1, True))"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        parent.kill()
    with lock.open() as file:
        for _ in range(1200):
            try:
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.1)
    pytest.fail("the worker outlived its parent")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("launcher=sbatch", "not one of local, slurm"),
        ("slurm.time=60", "nearest is slurm.time_min"),
        ("slurm.time_min=1:00:00", "slurm.time_min"),
        ("slurm.memory_gb=16G", "slurm.memory_gb"),
        ("slurm.parallelism=0", "slurm.parallelism"),
        ("slurm.account=lab\ntouch x", "line break"),
        ("slurm.options=-q long", "as --name=value"),
        ("slurm.options=--comment='a", "closing quotation"),
        ("slurm.options=--mem=4G", "use slurm.memory_gb"),
        ("slurm.options=--output=x", "could not follow"),
    ],
)
def test_bad_settings_are_named(setting, message):
    with pytest.raises(ShowonceError, match=message):
        load_settings(Launching, [setting])


def test_without_slurm_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ShowonceError, match=r"sbatch.*launcher=local"):
        generate.main([f"out={tmp_path / 'out'}", "launcher=slurm"])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"gres": "gpu:2", "cpus-per-task": 6, "mem": "30000M", "time": 240}),
        ({"gpus": 0, "memory_gb": 1}, {"gres": None, "cpus-per-task": 8, "mem": "2048M"}),
        ({"options": "--gres=gpu:a100:2 --mem-per-gpu=9G"}, {"gres": "gpu:a100:2", "mem": None}),
        ({"time_min": 2 * 24 * 60}, {"time": 2880, "account": "lab", "nodes": 3}),
    ],
)
def test_training_asks_for_its_share_of_a_gpu_node(given, expected, tmp_path, monkeypatch):
    line = "gpu*|24|60000|gpu:a100:4(S:0-1)|2-00:00:00"  # as sinfo prints it
    monkeypatch.setattr(request, "nodes_of", lambda _: [_node(*line.split("|"))])
    monkeypatch.setenv("SBATCH_ACCOUNT", "lab")
    needs = Needs(16, cores=8, gpus=1, nodes=3, processes=2)
    options = request._request(SlurmSettings(**given), needs, Spool(tmp_path).job_name).options
    assert {name: options.get(name) for name in expected} == expected
