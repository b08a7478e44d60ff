"""evaluate.py with policy=meta, and `showonce place`, from pixels with the shipped weights."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from showonce import evaluate
from showonce.commands.main import dispatch
from showonce.core.errors import ShowonceError
from showonce.core.images import read_image, resize, write_image
from showonce.experiments.evaluation_settings import EvaluateSettings
from showonce.robot.rig import load_rig, save_rig
from showonce.sim.settings import Imperfections
from showonce.sim.sorting.sort import GOAL
from showonce.trials.origins import read_origin
from showonce.trials.sorting import KEYFRAME_FILES, SortStaging

SETTINGS = ["policy=meta", "task=all", "trials=2", "seed=0", "workers=1", "resume=true"]
FOLDER = "demonstrations/sort-1"  # no other bin there looks like the right one


def trials(out):
    return [json.loads(line) for line in (out / "trials.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("sort")
    evaluate.main([*SETTINGS, f"out={out}"])
    return out


@pytest.fixture(scope="module")
def table(run):
    """A new picture of the demonstration's things, its staging, and where the right bin is."""
    staging = SortStaging(read_origin(run / FOLDER), Imperfections())
    with closing(staging.trial_world(np.random.default_rng(0))) as world:
        image = world.scene.image(world.camera_view(world.snapshot()))
        return image, staging, world.physics.pose(GOAL)


def place(demo, image, out, *settings):
    write_image(photo := out.with_suffix(".png"), image)
    dispatch(["place", f"demo={demo}", f"image={photo}", f"out={out}", *settings])
    return json.loads((out / "goal.json").read_text())


def test_objects_are_sorted_and_a_cut_run_is_resumed(run, tmp_path):
    whole, (row,) = trials(run), json.loads((run / "summary.json").read_text())
    assert [trial["trial"] for trial in whole] == [0, 1]
    assert (whole[1]["success"], whole[1]["reason"]) == (True, "")
    assert (row["policy"], row["task"], row["simulated"]) == ("meta", "sort", True)
    assert list(row["weights_sha256"]) == ["meta"]
    page = (run / "report.html").read_text()
    assert whole[1]["video"] in page and whole[1]["picture"] in page

    out = shutil.copytree(run, tmp_path / "cut")
    (out / "trials.jsonl").write_bytes((run / "trials.jsonl").read_bytes()[:-40])
    evaluate.main([*SETTINGS, f"out={out}"])
    assert trials(out) == whole


def test_saved_keyframes_that_show_no_move_fail_the_trial_unmoved(run, tmp_path):
    demo, out = shutil.copytree(run / FOLDER, tmp_path / "demo"), tmp_path / "out"
    with pytest.raises(ShowonceError, match="policy=servo does not suit task=sort"):
        evaluate.main([f"demo={demo}", f"out={out}"])
    shutil.copyfile(demo / KEYFRAME_FILES[0], demo / KEYFRAME_FILES[-1])
    evaluate.main(["policy=meta", f"demo={demo}", "trials=1", "video=false", f"out={out}"])
    (trial,) = trials(out)
    assert (trial["success"], trial["cause"], trial["duration_s"]) == (False, "not found", 0)


def test_meta_and_sort_suit_only_each_other():
    assert EvaluateSettings(["video", "meta"]).task == ["rearrange", "sort"]
    for policy, task in (("meta", "grasp"), ("video", "sort")):
        with pytest.raises(ShowonceError, match=f"policy={policy} does not suit task={task}"):
            EvaluateSettings([policy], task=[task])


def test_place_gives_the_bin_in_pixels_and_in_metres(run, table, tmp_path, capsys):
    (image, staging, base_T_goal), demo = table, run / FOLDER
    goal = place(demo, image, tmp_path / "own", f"rig={demo / 'rig.yaml'}")
    assert staging.shows_the_goal(goal["pixel"], base_T_goal)
    assert np.linalg.norm(goal["position_m"] - base_T_goal[:3, 3]) < 0.04
    assert f"confidence {goal['confidence']:.2f}" in capsys.readouterr().out
    assert read_image(tmp_path / "own" / "heat_map.png").shape == image.shape

    photos = ",".join(str(demo / name) for name in KEYFRAME_FILES)
    large = place(photos, resize(image, 1920, 1440), tmp_path / "large")
    assert staging.shows_the_goal(np.divide(large["pixel"], 3), base_T_goal)
    assert large["position_m"] is None


def test_place_reads_a_photo_that_is_stored_on_its_side(run, table, tmp_path):
    upright, exif = place(run / FOLDER, table[0], tmp_path / "upright"), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(table[0])).save(photo := tmp_path / "IMG 1.PNG", exif=exif)
    dispatch(["place", f"demo={run / FOLDER}", f"image={photo}", f"out={tmp_path / 'turned'}"])
    assert json.loads((tmp_path / "turned" / "goal.json").read_text()) == upright


def test_place_takes_the_lens_out_of_the_position(run, table, tmp_path):
    rig, distortion = load_rig(run / FOLDER / "rig.yaml"), (-0.4, 0.0, 0.0, 0.0)
    camera = replace(rig.fixed_camera, distortion=distortion)
    save_rig(tmp_path / "rig.yaml", replace(rig, fixed_camera=camera))
    goal = place(run / FOLDER, table[0], tmp_path / "out", f"rig={tmp_path / 'rig.yaml'}")
    seen_m = np.linalg.solve(camera.base_T_camera, [*goal["position_m"][:2], 0.06, 1])[:3]
    pixel, _ = cv2.projectPoints(seen_m, np.zeros(3), np.zeros(3), camera.K, np.array(distortion))
    np.testing.assert_allclose(pixel.ravel(), goal["pixel"], atol=0.3)


def test_place_says_when_no_bin_matches(run, tmp_path, capsys):
    goal = place(run / FOLDER, np.full((480, 640, 3), 170, np.uint8), tmp_path / "out")
    assert (goal["found"], goal["pixel"]) == (False, None)
    assert "No bin matches" in capsys.readouterr().out


def test_place_refuses_a_photo_that_the_rig_cannot_have_taken(run, table, tmp_path):
    with pytest.raises(ShowonceError, match="another aspect"):
        place(run / FOLDER, table[0][:360], tmp_path / "out", f"rig={run / FOLDER / 'rig.yaml'}")
    assert not (tmp_path / "out").exists()
