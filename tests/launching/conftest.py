"""A real Slurm cluster of two nodes, both on this machine's loopback interface."""

import getpass
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest

PATIENCE_S = 240
NODES = ("127.0.0.1", "127.0.0.2")  # ranks meet at the first node's name, so that must resolve
CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MaxArraySize=3
KillWait=120
MessageTimeout=60
ReturnToService=2
NodeName={nodes[0]} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 RealMemory=8000
NodeName={nodes[1]} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=60 PriorityTier=1 GraceTime=600
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


class Cluster:
    def __init__(self, folder):
        self.folder = folder

    def ask(self, *command):
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (found := condition()):
            if time.monotonic() > deadline_s:
                logs = [f"{log}:\n{log.read_text()[-2000:]}" for log in self.folder.glob("*.log")]
                pytest.fail("\n".join([self.ask("squeue"), *logs]))
            time.sleep(0.2)
        return found

    def jobs(self, *filters):
        return self.ask("squeue", "--noheader", "--array", "--format=%i", *filters).split()

    def clear(self):
        """Kills the jobs that a test has left."""
        for signal in (["--signal=KILL"], []) if self.jobs() else ():
            self.ask("scancel", *signal, f"--user={getpass.getuser()}")
        self.until(lambda: not self.jobs())


def _free_ports(count):
    """Below the range that the system hands out, so that no other test is given one meanwhile."""
    ports = []
    for port in range(10_000 + os.getpid() % 1000 * 4, 15_000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            break
    return ports


@contextmanager
def _daemon(*command):
    """It also ends if the tests are killed."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(["setpriv", "--pdeathsig=TERM", *command], **quiet) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _host_name_is_loopback():
    try:
        return ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback
    except socket.gaierror:  # as in some containers
        return False


def _configure(folder, ports):
    (folder / "state").mkdir()
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    values = {"folder": folder, "user": getpass.getuser(), "nodes": NODES, "ports": ports}
    (folder / "slurm.conf").write_text(CONFIG.format(**values))


def _start(folder, stack):
    cluster, ports = Cluster(folder), _free_ports(3)
    _configure(folder, ports)

    def start(is_ready, *command):
        daemon = stack.enter_context(_daemon(*command))
        cluster.until(lambda: daemon.poll() is not None or is_ready())
        if daemon.poll() is not None:
            logs = " ".join(log.read_text()[-300:] for log in folder.glob("*.log"))
            pytest.skip(f"{command[0]} cannot run here as this user: {logs}")

    munge = folder / "munge.socket"
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
    start(munge.exists, "munged", "--foreground", "--force", f"--socket={munge}", *files)
    start(partial(_listens, ports[0]), "slurmctld", "-D")
    for node, port in zip(NODES, ports[1:], strict=True):
        start(partial(_listens, port), "slurmd", "-D", "-N", node)
    cluster.until(lambda: cluster.ask("sinfo", "-h", "-pmain", "--format=%D %t") == "2 idle")
    stack.callback(cluster.clear)
    return cluster


@pytest.fixture(scope="module")
def cluster():
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
        if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch", "setpriv"))):
            pytest.skip("needs Slurm: apt-get install --no-install-recommends slurm-wlm munge")
        if not _host_name_is_loopback():
            pytest.skip("Slurm listens at the host's name, which here is not a loopback address")
        # Not pytest's folder, whose path can be too long for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
            patch.delenv(name)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        yield _start(folder, stack)


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.clear()
