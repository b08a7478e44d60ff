"""Small data sets, and a second process that starts once and joins many runs."""

import gc
import json
import os
import shutil
import socket
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Timer

import cv2
import numpy as np
import pytest

from showonce.commands.main import dispatch
from showonce.core import episodes, labelled_videos, pairs
from showonce.core.actions import ACTIONS
from showonce.core.images import encode_jpeg
from showonce.core.shards import Manifest, write_shard

PARTNER = """
import gc, json, os, sys
from showonce.commands.main import main
answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    variables, sys.argv[1:] = json.loads(line)
    os.environ.update(variables)
    try:
        code = main()
    except SystemExit as stop:
        code = stop.code
    for name in variables:
        del os.environ[name]
    gc.collect()
    print(code, file=answers, flush=True)
"""


def table(rng, colours):
    """A picture of discs, the number of the disc at each pixel, and the discs' centres."""
    centres = rng.permutation([[18, 18], [46, 18], [18, 46], [46, 46]])[:3]
    centres, numbers = centres + rng.integers(-4, 5, (3, 2)), np.zeros((64, 64), np.uint8)
    for number, centre in enumerate(centres, start=1):
        cv2.circle(numbers, centre.tolist(), 10, number, -1)
    return colours[numbers], numbers, centres


def pairs_sample(rng, colours):
    tables = [table(rng, colours) for _ in range(3)]
    sample = pairs.encode_photos([(encode_jpeg(t[0]), t[1]) for t in tables], list("abc"))
    labels = json.loads(sample["json"]) | {"K": np.eye(3).tolist()}
    for view, (*_, centres) in zip(labels["views"], tables, strict=True):
        shift_px = (centres[0] - tables[0][2][0]).tolist()
        view["servo_error"] = {"e_xy_px": shift_px, "e_s": 1.0, "e_r_rad": rng.normal()}
        view["world_T_camera"] = np.eye(4).tolist()
        view["world_T_objects"] = [np.eye(4).tolist()] * 3
    return sample | {"json": json.dumps(labels).encode()}


def video_sample(rng, colours):
    labels = rng.integers(3, size=rng.integers(2, 6)).repeat(rng.integers(4, 12))
    features = colours[labels] + rng.normal(0, 9, (len(labels), 3))
    video = labelled_videos.LabelledVideo("clip", features, labels, ACTIONS, "colours", 15.0)
    return labelled_videos.encode_labelled_video(video)


def episodes_sample(rng, colours):
    shown = []
    for kind in ("human", "human", "robot", "robot", "robot"):
        image, _, centres = table(rng, colours)
        box = np.array([[-9, -9], [9, -9], [9, 9], [-9, 9]])
        things = [episodes.Thing(n, True, at, at + box) for n, at in enumerate(centres)]
        shown.append(episodes.episode_of(kind, [image] * 3, things))
    return episodes.encode_task(episodes.PlacingTask(tuple(shown)))


@pytest.fixture
def small_data(tmp_path):
    """Makes a data set for a model, whose validation batches two processes share unevenly."""

    def make(model):
        kinds = {"actions": (labelled_videos, video_sample), "meta": (episodes, episodes_sample)}
        module, sample = kinds.get(model, (pairs, pairs_sample))
        rng, manifest = np.random.default_rng(0), Manifest(module.KIND, {}, 14)
        (folder := tmp_path / "data").mkdir()
        for number, (split, count) in enumerate([("train", 1), ("train", 7), ("val", 6)]):
            palettes = rng.integers(256, size=(count, 4, 3), dtype=np.uint8)
            samples = [(f"{number}-{n}", sample(rng, each)) for n, each in enumerate(palettes)]
            manifest.shards.append(write_shard(folder / f"{number}.tar", split, samples))
        manifest.save(folder)
        return folder

    return make


@contextmanager
def as_torchrun():
    """Each rank's variables, and the store that torchrun keeps for them."""
    from torch.distributed import TCPStore

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    shared = {"WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": store.port}
    shared["TORCHELASTIC_USE_AGENT_STORE"] = True
    yield [shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in (0, 1)]


@contextmanager
def as_srun_on_two_nodes():
    with socket.socket() as reserved:  # bound but not listening, so only a server can share it
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        step = {"STEP_NUM_TASKS": 2, "STEP_NUM_NODES": 2, "STEP_NODELIST": "127.0.0.[1-2]"}
        step |= {"JOB_ID": 7, "STEP_ID": 0, "LOCALID": 0}
        shared = {f"SLURM_{name}": value for name, value in step.items()}
        shared |= {"MASTER_PORT": reserved.getsockname()[1], "GLOO_SOCKET_IFNAME": "lo"}
        yield [shared | {"SLURM_PROCID": rank} for rank in (0, 1)]


def let_go(error):
    """Drops a failed run's objects, and so its sockets, as the end of its process would."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
    gc.collect()


class Pair:
    """Runs `showonce train` as rank 0 here, and as rank 1 in the partner."""

    def __init__(self, partner):
        self.partner, self.partner_code = partner, None

    def train(self, *argv, nodes=1):
        sizes = [f"trainer.devices={2 // nodes}", f"trainer.num_nodes={nodes}", "trainer.threads=1"]
        argv = ["train", *map(str, argv), *sizes]
        launch = as_torchrun() if nodes == 1 else as_srun_on_two_nodes()
        watchdog = Timer(300, self.partner.kill)  # so that a hang fails
        watchdog.start()
        with launch as ranks, pytest.MonkeyPatch.context() as patch:
            mine, theirs = ({name: str(value) for name, value in r.items()} for r in ranks)
            print(json.dumps([theirs, argv]), file=self.partner.stdin, flush=True)
            for name, value in mine.items():
                patch.setenv(name, value)
            try:
                dispatch(argv)
            except BaseException as error:
                let_go(error)
                raise
            finally:
                self.partner_code = int(self.partner.stdout.readline())
                watchdog.cancel()
        assert self.partner_code == 0


@pytest.fixture(scope="module")
def pair():
    options = {"stdin": PIPE, "stdout": PIPE, "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    with Popen([sys.executable, "-c", PARTNER], text=True, **options) as partner:
        yield Pair(partner)
        partner.kill()


@pytest.fixture(autouse=True)
def own_threads():
    """trainer.threads holds for the rest of the process."""
    import torch

    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


@pytest.fixture
def killed_copies():
    """Copies a run's folder as SIGKILL would leave it, just before each file gets its name."""

    @contextmanager
    def watch(out, wanted=lambda path: True):
        copies, rename = [], Path.replace

        def copy_then_rename(partial, path):
            if Path(path).is_relative_to(out) and wanted(Path(path)):
                copy = out.with_name(f"{out.name}-before-{len(copies):02}-{Path(path).name}")
                copies.append(shutil.copytree(out, copy, ignore=shutil.ignore_patterns("wandb")))
            return rename(partial, path)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Path, "replace", copy_then_rename)
            yield copies

    return watch
