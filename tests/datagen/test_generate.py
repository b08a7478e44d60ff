import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from showonce.core.errors import ShowonceError
from showonce.core.geometry import make_pose
from showonce.core.pairs import centroid_px, decode_pairs, encode_pairs
from showonce.core.shards import read_manifest
from showonce.datagen.assets import Assets, assets_by_split
from showonce.datagen.generate import generate
from showonce.datagen.pair_scenes import sample_pair_scene
from showonce.datagen.settings import PairSettings, Randomisation
from showonce.experiments.launching.jobs import run_jobs
from showonce.sim.scene_renderer import MujocoRenderer

SMALL = {"renderer": "mujoco", "count": 3, "shard_size": 1, "width_px": 48, "height_px": 32}
ARGUMENTS = [f"{key}={value}" for key, value in SMALL.items()]
SETTINGS = PairSettings(out=Path("unused"), live_views=1)


def checksums(folder):
    return {shard.name: shard.sha256 for shard in read_manifest(folder).shards}


def test_a_killed_run_continues_to_the_same_data(tmp_path):
    def run(out, **changes):
        generate(PairSettings(out=out, **SMALL | changes), run_jobs)

    whole, killed = tmp_path / "whole", tmp_path / "killed"
    run(whole, workers=2)
    line = [sys.executable, "-m", "showonce", "generate", *ARGUMENTS, f"out={killed}", "workers=1"]
    with subprocess.Popen(line, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while not ((killed / "manifest.json").exists() and checksums(killed)):
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    assert len(checksums(killed)) < len(checksums(whole))
    first = killed / next(iter(checksums(killed)))
    written = first.stat().st_mtime_ns
    run(killed)
    assert checksums(killed) == checksums(whole)
    assert first.stat().st_mtime_ns == written

    first.write_bytes(first.read_bytes()[:100])
    run(killed)
    assert first.read_bytes() == (whole / first.name).read_bytes()

    for change, key in (({"seed": 1}, "seed"), ({"count": 2}, "count")):
        with pytest.raises(ShowonceError, match=key):
            run(killed, **change)
    assert checksums(killed) == checksums(whole)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "val-000000.tar").write_text("mine")
    with pytest.raises(ShowonceError, match="not empty"):
        generate(PairSettings(out=tmp_path, **SMALL), run_jobs)
    assert (tmp_path / "val-000000.tar").read_text() == "mine"


def test_no_mesh_is_in_both_splits(test_data):
    assets = assets_by_split(replace(SETTINGS, meshes=test_data / "meshes", val_fraction=0.3))
    train, val = (set(assets[split].meshes) for split in ("train", "val"))
    assert train and val and not train & val


def test_each_switch_removes_its_variety():
    def scene(**switches):
        settings = replace(SETTINGS, randomise=Randomisation(**switches))
        return sample_pair_scene(settings, Assets(), "train", 0)

    def materials(of):
        return [part.material for model in of.models[: of.object_count] for part in model.parts]

    measures = {
        "distractors": lambda of: of.object_count - 1,
        "lights": lambda of: len(of.views[0].lights),
        "textures": lambda of: sum(each.texture is not None for each in materials(of)),
        "colours": lambda of: len({each.colour for each in materials(of)}) - 1,
        "materials": lambda of: len({each.roughness for each in materials(of)}) - 1,
        "backgrounds": lambda of: len(of.models[of.object_count].parts) - 1,
    }
    varied = scene()
    for switch, measure in measures.items():
        assert measure(varied) > 0 == measure(scene(**{switch: False})), switch


@pytest.mark.parametrize("turn_rad", [-2.0, 0.6])
def test_the_stored_turn_is_the_one_that_the_pictures_show(turn_rad):
    scene = sample_pair_scene(
        replace(SETTINGS, randomise=Randomisation(distractors=False, backgrounds=False)),
        Assets(),
        "train",
        0,
    )
    first = scene.views[0]
    live = replace(
        first, world_T_camera=first.world_T_camera @ make_pose(rotvec_rad=(0, 0, -turn_rad))
    )
    scene = replace(scene, views=(first, live))
    sample = encode_pairs(scene, MujocoRenderer().render(scene))
    pairs = decode_pairs(sample)
    error = pairs.live[0].servo_error
    assert error.e_r_rad == pytest.approx(turn_rad)
    warp = cv2.getRotationMatrix2D(scene.K[:2, 2].tolist(), -np.degrees(error.e_r_rad), 1)
    turned = cv2.warpAffine(pairs.bottleneck.mask.astype(np.uint8), warp, (256, 192)) > 0
    assert (turned & pairs.live[0].mask).sum() > 0.9 * (turned | pairs.live[0].mask).sum()
    assert error.e_xy_px == pytest.approx(
        centroid_px(turned) - centroid_px(pairs.bottleneck.mask), abs=1
    )
