"""The choice of GPU, by the real Cycles and BlenderProc, from a faked list of devices."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from showonce.datagen import worker
from showonce.datagen.blender.environment import blender_python
from showonce.datagen.blender.process import INSIDE
from showonce.datagen.settings import PairSettings

IN_BLENDER = """
import json, os, sys
from stage import bpy, choose_device, gpus
import _cycles

def choice(machine, turn):
    devices = [(name, kind, name, False, False, oidn, False) for name, kind, oidn in machine]
    _cycles.available_devices = lambda kind: [d for d in devices if d[1] in (kind, "CPU")]
    count = len(gpus())
    choose_device(turn)
    preferences = bpy.context.preferences.addons["cycles"].preferences
    cycles = bpy.context.scene.cycles
    used = [device.name for device in preferences.devices if device.use]
    return count, cycles.device, preferences.compute_device_type, used, cycles.denoising_use_gpu

print(json.dumps([choice(*case) for case in json.loads(sys.argv[1])]), file=sys.stderr, flush=True)
os._exit(0)
"""
CPU = [("cpu", "CPU", True)]
CUDA = [*CPU, ("cuda0", "CUDA", True), ("cuda1", "CUDA", False)]
OPTIX = [*CUDA, ("optix0", "OPTIX", True), ("optix1", "OPTIX", True)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other types of device")
def test_shards_take_the_gpus_in_turn_and_leave_the_cpu_out():
    cases = [
        ((CPU, 0), [0, "CPU", "NONE", [], False]),
        ((CUDA, 0), [2, "GPU", "CUDA", ["cuda0"], True]),
        ((CUDA, 1), [2, "GPU", "CUDA", ["cuda1"], False]),
        ((OPTIX, 4), [2, "GPU", "OPTIX", ["optix0"], True]),
        (([*CPU, ("radeon", "HIP", True)], 3), [1, "GPU", "HIP", ["radeon"], True]),
    ]
    line = [blender_python(), "-c", IN_BLENDER, json.dumps([given for given, _ in cases])]
    printed = subprocess.run(line, cwd=INSIDE, check=True, capture_output=True, text=True).stderr
    assert json.loads(printed.splitlines()[-1]) == [expected for _, expected in cases]


@pytest.mark.parametrize(
    ("gpus", "changes", "expected"),
    [
        (0, {}, 32),
        (2, {}, 8),
        (16, {}, 32),
        (2, {"workers": 32}, 32),
        (2, {"renderer": "mujoco"}, 32),
    ],
)
def test_a_gpu_is_not_given_a_worker_for_every_core(monkeypatch, gpus, changes, expected):
    monkeypatch.setattr(worker, "count_gpus", lambda: gpus)
    assert worker.most_workers(PairSettings(out=Path("unused"), **changes), 32) == expected
