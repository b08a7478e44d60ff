import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import wandb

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
