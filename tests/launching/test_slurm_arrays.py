"""Job arrays on a real Slurm. The jobs are shell lines, so that a test decides when each ends."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from showonce.configs.launching import Launching, Needs, SlurmSettings
from showonce.core.errors import ShowonceError
from showonce.experiments.launching.jobs import check_launcher, run_jobs

WAIT = "echo >> starts; until [ -e go ]; do sleep 0.1; done"
WAIT_IN_A_FORK = """
import os, signal, time
if not os.fork():  # as a loader's worker does
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.system("echo >> starts")
    time.sleep(3600)
os.wait()
raise OSError("cut short")
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def submit(jobs, out, function=subprocess.getoutput, batch=1, **settings):
    launching = Launching("slurm", SlurmSettings(**settings))
    return run_jobs(function, jobs, launching, Needs(0.1, batch=batch), out)


def starts(folder):
    return (folder / "starts").read_text().count("\n") if (folder / "starts").exists() else 0


def test_jobs_are_batched_within_the_array_limit_and_text_stays_text(slurm, tmp_path):
    out, text = tmp_path / "it's $(touch a) #1", 'a "b" $(touch b); #c'
    line = "echo $SLURM_ARRAY_TASK_ID $(squeue -h -o %k -j $SLURM_ARRAY_JOB_ID | head -1)"
    jobs = {f"job{n}": line for n in range(9)}
    results = dict(submit(jobs, out, batch=2, options=f"--comment='{text}'"))
    assert results == {f"job{n}": f"{n // 3} {text}" for n in range(9)}  # MaxArraySize is 3
    assert list(tmp_path.iterdir()) == [out]
    assert {path.suffix for path in (out / "slurm").glob("[!.]*")} == {".sh", ".out"}


def test_a_failed_task_names_its_log_and_the_others_count(slurm, tmp_path):
    results = submit({"bad": ["ls", "nowhere"], "good": ["true"]}, tmp_path, subprocess.check_call)
    assert next(results) == ("good", 0)
    with pytest.raises(ShowonceError, match=r"1 of 2.*exit status 2") as failure:
        next(results)
    (log,) = tmp_path.glob("slurm/*_0_0_log.out")
    assert str(log) in str(failure.value) and "nowhere" in log.read_text()


def test_tasks_outlive_their_command_and_the_next_collects_them(slurm, tmp_path, capsys):
    jobs = {"quick": "echo 1", "slow": f"{WAIT}; echo 2"}
    first = submit(jobs, tmp_path)
    assert next(first) == ("quick", "1")
    with pytest.raises(KeyboardInterrupt):
        first.throw(KeyboardInterrupt)
    assert "scancel --name=showonce-" in capsys.readouterr().err and slurm.jobs()
    second = run_jobs(
        subprocess.getoutput, jobs | {"new": "echo 3"}, Launching(), Needs(1), tmp_path
    )
    assert next(second) == ("quick", "1")
    (tmp_path / "go").touch()
    assert dict(second) == {"slow": "2", "new": "3"}
    assert starts(tmp_path) == 1


def test_a_task_continues_after_preemption_and_its_time_limit_until_cancelled(slurm, tmp_path):
    jobs = {"first": "import os; os.system('echo >> firsts')", "second": WAIT_IN_A_FORK}
    with ThreadPoolExecutor(1) as pool:
        try:
            ended = pool.submit(list, submit(jobs, tmp_path, exec, 2, max_requeues=1))
            slurm.until(lambda: starts(tmp_path) == 1)
            (job,) = slurm.jobs()
            slurm.ask("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--wrap=true")
            slurm.until(lambda: starts(tmp_path) == 2)
            slurm.ask("scancel", "--signal=URG", job)  # Slurm's warning, without the wait for it
            slurm.until(lambda: starts(tmp_path) == 3)
            slurm.ask("scancel", "--signal=URG", job)
            log = tmp_path / f"slurm/{job}_0_log.out"
            slurm.until(lambda: "Not requeued again" in log.read_text())
        finally:
            slurm.ask("scancel", *slurm.jobs())
    with pytest.raises(ShowonceError, match=r"(?s)1 of 2.*CANCELLED"):
        ended.result()
    assert (
        log.read_text().count("Near the time limit") == log.read_text().count("Not requeued") == 1
    )
    assert (tmp_path / "firsts").read_text() == "\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"partition": "gpu"}, "not one of main, urgent"),
        ({"time_min": 61}, "limit of 60"),
        ({"cpus": 3}, "cpus-per-task=3.*Nothing was submitted"),
        ({"options": "--qso=long"}, "unrecognized option"),
    ],
)
def test_what_the_cluster_cannot_give_is_refused_at_once(settings, message, slurm, tmp_path):
    with pytest.raises(ShowonceError, match=message):
        check_launcher(Launching("slurm", SlurmSettings(**settings)), Needs(1), tmp_path)
    assert not slurm.jobs() and not list(tmp_path.iterdir())
