import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from showonce.benchmarks.free_flight import Conditions, Flight, painted
from showonce.core.geometry import make_pose
from showonce.core.objects.meshes import find_meshes, load_mesh
from showonce.core.objects.shapes import prism, rectangle, standing_model
from showonce.core.objects.symmetry import ROUND, symmetry_order
from showonce.core.scene import Material


def test_errors_are_counted_modulo_symmetry_and_no_further():
    brick = standing_model("brick", prism(rectangle(0.1, 0.05), 0.03, Material()))
    with closing(Flight(brick, np.random.default_rng(0), Conditions(distractors=0))) as flight:

        def errors(shift_m, turn_deg):
            turned = make_pose(rotvec_rad=(0, 0, np.radians(turn_deg))) @ flight.object_T_goal
            return flight.errors(replace(flight.view, world_T_camera=make_pose(shift_m) @ turned))

        assert errors((0.003, 0, 0.004), 180) == pytest.approx((5, 0), abs=1e-6)
        assert errors((0, 0, 0), 80)[1] == pytest.approx(80)


def test_the_scans_have_the_symmetries_that_their_shapes_do(test_data):
    expected = {"can": ROUND, "bowl": ROUND, "box": 2, "brick": 2, "64GB": 2}
    for path in find_meshes(test_data / "meshes"):
        if path.suffix == ".obj":
            model = painted(load_mesh(path), np.random.default_rng(0))
            order = 2 if "meat" in model.name else expected.get(model.name.split("_")[-1], 1)
            assert symmetry_order(model) == order, model.name


def test_the_benchmark_runs_the_shipped_servo_beside_the_peer_and_continues(command, tmp_path):
    out = tmp_path / "trials.jsonl"
    command("benchmarks/precision.py", "trials=1", "methods=sift", f"out={out}")
    result = command("benchmarks/precision.py", "trials=1", f"out={out}")
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [row["method"] for row in rows] == ["sift", "servo"]
    assert "servo, all: trials=1 within=1 aligned_within=1" in result.stdout
    refused = command("benchmarks/precision.py", "seed=1", f"out={out}", exit_code=2)
    assert "other settings" in refused.stderr
