import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

from showonce.core.shards import Manifest, write_shard

ROOT = Path(__file__).parents[1]
gc.set_threshold(20_000)  # as commands do

# Many tests compare runs bit by bit, which a GPU does not allow. xdist's workers inherit both.
os.environ.setdefault("SHOWONCE_TEST_GPUS", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))
os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture
def with_gpus():
    """The environment for a command that may use the GPU."""
    return os.environ | {"CUDA_VISIBLE_DEVICES": os.environ["SHOWONCE_TEST_GPUS"]}


@pytest.fixture(scope="session", autouse=True)
def offline_wandb(tmp_path_factory):
    """Keeps W&B off the network and out of the home folder, here and in commands that we start."""
    folder = str(tmp_path_factory.mktemp("wandb"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, folder)
        yield


@pytest.fixture(scope="session")
def test_data():
    """The folder of real photos and meshes."""
    folder = os.environ.get("SHOWONCE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set SHOWONCE_TEST_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def command():
    """Runs `showonce ARGS`, or `python train.py ARGS`, and checks its exit code."""

    def run(name, *arguments, exit_code=0, **options):
        program = [ROOT / name] if name.endswith(".py") else ["-m", "showonce", name]
        result = subprocess.run(
            [sys.executable, *program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **options,
        )
        assert result.returncode == exit_code, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture
def numbered_data(tmp_path):
    """Makes a data set of kind `numbers`, with shards of these sizes. Sample n holds n."""

    def make(train, val=(3,), name="data"):
        folder, manifest = tmp_path / name, Manifest("numbers", {}, sum(train) + sum(val))
        folder.mkdir(exist_ok=True)
        for split, sizes, first in (("train", train, 0), ("val", val, 1000)):
            for index, size in enumerate(sizes):
                numbers = range(first + sum(sizes[:index]), first + sum(sizes[:index]) + size)
                samples = ((f"{n:06}", {"txt": b"%d" % n}) for n in numbers)
                manifest.shards.append(write_shard(folder / f"{split}{index}.tar", split, samples))
        manifest.save(folder)
        return folder

    return make
