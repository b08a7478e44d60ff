import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
import wandb

from showonce.experiments.termination import Terminated
from showonce.experiments.tracking import end_service, tracked_run


@pytest.fixture
def server():
    """A loopback port that stands in for W&B's, should a run wrongly go online."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


def test_with_no_login_the_run_is_offline_and_nothing_is_asked(tmp_path, server):
    env = {name: value for name, value in os.environ.items() if not name.startswith("WANDB_")}
    env |= {"HOME": str(tmp_path), "NETRC": str(tmp_path / "netrc")}
    env |= {"WANDB_BASE_URL": f"http://127.0.0.1:{server.getsockname()[1]}"}
    env |= {"WANDB_ERROR_REPORTING": "false"}
    code = (
        "from pathlib import Path\n"
        "from showonce.experiments.tracking import tracked_run\n"
        "with tracked_run(Path('out'), 'test', {'data': Path('d')}) as run:\n"
        "    print(run.offline, run.project, run.config['data'])"
    )
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=env,
        cwd=tmp_path,
        input="",
        capture_output=True,
        text=True,
    )
    assert (result.stdout, result.stderr) == ("True showonce d\n", "")
    with pytest.raises(BlockingIOError):
        server.accept()


def test_with_a_login_but_no_server_the_run_is_offline(tmp_path, monkeypatch, capsys):
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))  # and it does not listen
        patch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("WANDB_API_KEY", "0" * 40)
        patch.setenv("WANDB_MODE", "online")
        patch.setenv("NETRC", str(tmp_path / "netrc"))
        wandb.teardown()  # so that W&B reads its variables again
        try:
            with tracked_run(tmp_path / "out", "test", {}) as run:
                assert run.offline
        finally:
            wandb.teardown()
    assert "does not answer" in capsys.readouterr().err


def test_a_relative_folder_follows_a_change_of_the_working_one(tmp_path, monkeypatch):
    for name in "ab":  # W&B's own process stays where it began
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        with tracked_run(Path("run"), "train", {}):
            pass
    end_service()
    for name in "ab":
        assert len(list(tmp_path.glob(f"{name}/run/wandb/offline-*/*.wandb"))) == 1


def dies_at_once(service):
    service.kill()
    while service.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.01)


def dies_while_it_is_awaited(service):
    service.suspend()
    threading.Timer(0.5, service.kill).start()


@pytest.mark.parametrize("fate", [dies_at_once, dies_while_it_is_awaited])
@pytest.mark.parametrize("cause", [Terminated, MemoryError])
def test_the_death_of_wandbs_process_does_not_hide_why_a_run_ended(tmp_path, fate, cause):
    end_service()
    before = psutil.Process().children()
    with pytest.raises(cause), tracked_run(tmp_path / "cut", "train", {}):
        [service] = [child for child in psutil.Process().children() if child not in before]
        fate(service)
        raise cause
    with tracked_run(tmp_path / "next", "train", {}):  # with a new process
        pass
    end_service()
    assert len(list(tmp_path.glob("next/wandb/offline-*/*.wandb"))) == 1
