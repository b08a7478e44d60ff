"""evaluate.py itself, with the shipped weights."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import trimesh

from showonce import evaluate
from showonce.core.errors import ShowonceError
from showonce.core.images import read_image, write_image
from showonce.core.provenance import file_sha256
from showonce.core.weights_files import shipped_weights
from showonce.experiments.trial_policies import checked_weights
from showonce.experiments.trial_settings import TrialSettings
from showonce.trials.footage import read_video


def trials(out):
    return [json.loads(line) for line in (out / "trials.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def run(command, tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluate") / "run"
    settings = ["config=configs/evaluate/demo.yaml", "trials=2", "workers=2", f"out={out}"]
    return out, command("evaluate.py", *settings).stdout


def test_the_demo_succeeds_and_is_recorded(run):
    out, printed = run
    summary = json.loads((out / "summary.json").read_text())
    assert [(row["task"], row["successes"], row["trials"]) for row in summary] == [
        ("grasp", 2, 2),
        ("insert", 2, 2),
    ]
    assert summary[0]["simulated"] and summary[0]["code_version"]
    assert summary[0]["settings"]["distractors"]
    assert summary[0]["weights_sha256"] == {
        model: file_sha256(shipped_weights(model)) for model in ("segmenter", "matcher")
    }
    assert "4/4" in printed and str(out / "report.html") in printed
    page = (out / "report.html").read_text()
    for trial in trials(out):
        assert trial["video"] in page
        assert len(read_video(out / trial["video"])) >= 5 * trial["duration_s"]
    assert "demonstrations/insert/stage-1/mask.png" in page
    assert 0 < (out / "demo.gif").stat().st_size <= 1_500_000
    assert len(list(out.glob("wandb/offline-run-*/files/media/table/trials*"))) == 1


def test_results_depend_on_neither_workers_nor_videos_nor_the_other_tasks(run, tmp_path):
    demo = run[0] / "demonstrations/insert"
    evaluate.main([f"demo={demo}", "trials=2", "workers=1", "video=false", f"out={tmp_path}"])
    assert trials(tmp_path) == [trial | {"video": None} for trial in trials(run[0])[2:]]


def test_policies_get_the_same_starts_and_failures_get_a_picture(tmp_path):
    settings = ["policy=servo,dome", "trials=1", "timeout_s=0.5", "workers=1", "video=false"]
    evaluate.main([*settings, f"out={tmp_path}"])
    servo, dome = trials(tmp_path)
    assert (servo["policy"], dome["policy"]) == ("servo", "dome")
    assert servo["curve"][0] == dome["curve"][0]
    for trial in (servo, dome):
        assert (trial["success"], trial["outcome"]) == (False, "timeout")
        assert read_image(tmp_path / trial["picture"]).shape == (480, 1920, 3)
        assert trial["picture"] in (tmp_path / "report.html").read_text()


def test_a_blank_demonstration_is_warned_of_and_never_replayed(run, tmp_path, capsys):
    demo, out = shutil.copytree(run[0] / "demonstrations/grasp", tmp_path / "d"), tmp_path / "out"
    write_image(demo / "stage-1/bottleneck.png", np.full((480, 640, 3), 128, np.uint8))
    evaluate.main([f"demo={demo}", "trials=1", "video=false", f"out={out}"])
    assert "Warning" in capsys.readouterr().err
    assert trials(out)[0]["outcome"] == "not_found"


def test_meshes_are_grasped_and_unfit_ones_are_named(tmp_path, capsys):
    (meshes := tmp_path / "meshes").mkdir()
    trimesh.creation.box((0.1, 0.04, 0.04)).export(meshes / "bar.stl")
    trimesh.creation.box((0.12, 0.12, 0.12)).export(meshes / "crate.stl")
    (meshes / "empty.obj").touch()
    settings = [f"meshes={meshes}", "trials=2", "timeout_s=0.2", "workers=1", "video=false"]
    evaluate.main([*settings, f"out={tmp_path / 'out'}"])
    messages = capsys.readouterr().err
    assert "crate.stl" in messages and "empty.obj" in messages
    index = json.loads((tmp_path / "out/demonstrations/grasp/demonstration.json").read_text())
    assert Path(index["origin"]["mesh"]).name == "bar.stl"


def test_an_interrupted_run_keeps_its_trials_and_reports_them(tmp_path):
    settings = ["trials=500", "timeout_s=0.2", "video=false", "workers=1", f"out={tmp_path}"]
    lines = tmp_path / "trials.jsonl"
    with subprocess.Popen(
        [sys.executable, evaluate.__file__, *settings],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs mask it
    ) as process:
        while process.poll() is None and not (lines.exists() and lines.read_text().count("\n") > 1):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    (row,) = json.loads((tmp_path / "summary.json").read_text())
    assert 0 < row["trials"] == len(trials(tmp_path)) < 500
    assert (tmp_path / "report.html").exists()


def test_a_run_is_never_overwritten(run):
    before = (run[0] / "trials.jsonl").read_bytes()
    with pytest.raises(ShowonceError, match="not an empty folder"):
        evaluate.main([f"out={run[0]}"])
    assert (run[0] / "trials.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("task=grab", "not one of hammer"),
        ("policy=best", "not one of servo"),
        ("trails=3", "nearest is trials"),
        ("trials=0", "trials=0"),
        ("limits.speed_m_s=-1", "limits.speed_m_s"),
        ("weights=nowhere", "nowhere"),
        ("policy=dome weights=nowhere", "takes .*the servoer as servoer_weights="),
        ("weights=run data=pairs", "Give model="),
        ("demo=nowhere", "nowhere is not a demonstration"),
        ("task=insert meshes=nowhere", "must include grasp"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(ShowonceError, match=message):
        evaluate.main([*settings.split(), f"out={tmp_path / 'out'}"])
    assert not (tmp_path / "out").exists()


def test_weights_that_no_policy_uses_are_pointed_out(capsys):
    for policy, warns in (("servo", True), ("dome", False)):
        checked_weights(TrialSettings(policy=[policy], servoer_weights="shipped"))
        assert ("ignores servoer_weights" in capsys.readouterr().err) == warns
