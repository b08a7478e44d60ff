"""evaluate.py with policy=video, from the pixels of a short clip, with the shipped weights."""

import json
import shutil
from dataclasses import replace

import pytest
import trimesh

from showonce import evaluate
from showonce.core.errors import ShowonceError
from showonce.core.shards import Manifest, write_shard
from showonce.core.video_truth import decode_truth
from showonce.experiments import evaluation_lessons
from showonce.experiments.clips import scoring
from showonce.experiments.evaluation_settings import EvaluateSettings
from showonce.experiments.sweeps.metrics import read_metrics
from showonce.policies.video.describing import decode_plan
from showonce.sim.tasks import TASKS
from showonce.trials.plan_judge import plan_mistake

SETTINGS = ["policy=video", "task=all", "trials=1", "seed=116", "workers=1", "video=false"]
FOLDER = "demonstrations/rearrange"


def trials(out):
    return [json.loads(line) for line in (out / "trials.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("video")
    evaluate.main([*SETTINGS, f"out={out}"])
    return out


@pytest.fixture(scope="module")
def plan(run):
    return decode_plan((run / FOLDER / "plan.json").read_bytes())


def test_a_person_is_imitated_and_shown_in_the_report(run, plan):
    (trial,), (row,) = trials(run), json.loads((run / "summary.json").read_text())
    assert (trial["success"], trial["reason"]) == (True, "")
    assert (row["policy"], row["task"], row["successes"]) == ("video", "rearrange", 1)
    assert row["simulated"] and list(row["weights_sha256"]) == ["actions"]
    assert f'src="{FOLDER}/clip.mp4"' in (run / "report.html").read_text()
    assert plan.moves[0].after.position_m is not None


def test_a_trial_counts_its_plan_and_its_grasp(run):
    counts, metrics = trials(run)[0]["counts"], read_metrics("evaluate", [], run)
    assert (counts["first_move_grasps"], counts["later_move_grasps"]) == ([1, 1], [0, 0])
    assert counts["right_plans"] == counts["successes_with_right_plan"] == [1, 1]
    assert metrics["video/rearrange/frame_accuracy"] > 0.8
    assert metrics["video/rearrange/positions_found_total"] == 2
    assert "first move grasps" in (run / "report.html").read_text()


@pytest.fixture(scope="module")
def clips(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    sample = {name: (run / FOLDER / name).read_bytes() for name in ("clip.mp4", "truth.json")}
    shard = write_shard(folder / "val-000000.tar", "val", [("val-0", sample)])
    Manifest("videos", {}, 1, [shard]).save(folder)
    return [f"clips={folder}", "workers=1"]


@pytest.fixture(scope="module")
def planned(clips, tmp_path_factory):
    out = tmp_path_factory.mktemp("planned")
    evaluate.main([*clips, "detection.frames=1", f"out={out}"])
    return out


def test_a_data_sets_clip_gets_the_plan_of_plan_video_and_its_scores(clips, planned, run, plan):
    own = decode_plan((planned / "clips/val-0/plan.json").read_bytes())
    assert (own.timeline, own.doubts) == (plan.timeline, ())
    assert own.moves[0].place_pixel == plan.moves[0].place_pixel
    line = json.loads((planned / "clips.jsonl").read_text())
    assert line["counts"]["frame_accuracy"] == trials(run)[0]["counts"]["frame_accuracy"]
    metrics = read_metrics("evaluate", clips, planned)
    assert metrics["right_plans"] == metrics["positions_found"] == 1
    assert metrics["detected"] > 0.5


def test_a_reused_or_resumed_run_does_not_track_again(clips, planned, tmp_path, monkeypatch):
    for slow in ("watch", "ground"):
        monkeypatch.delattr(scoring, slow)
    settings = [*clips, f"reuse={planned}", "resume=true", f"out={tmp_path}"]
    evaluate.main(settings)
    file = "clips/val-0/plan.json"
    assert (tmp_path / file).read_bytes() == (planned / file).read_bytes()
    monkeypatch.delattr(scoring, "plan_of")
    evaluate.main(settings)
    with pytest.raises(ShowonceError, match=r"was run with plan\.steps=None"):
        evaluate.main([*settings, "plan.steps=1"])


def test_unsuitable_clips_and_reuse_are_refused(clips, planned, run, tmp_path):
    for settings, message in (
        (["split=train"], "holds no filmed train clips"),
        ([f"reuse={run}"], "is not a run of"),
        ([f"reuse={planned}", "plan.prompts=mug"], "was tracked with plan.prompts=None"),
        (["detection.synonyms=bowl"], "a colon and a prompt"),
    ):
        with pytest.raises(ShowonceError, match=message):
            evaluate.main([*clips, *settings, f"out={tmp_path / 'out'}"])
    assert not (tmp_path / "out").exists()


def test_wrong_plans_are_told_from_the_right_one(run, plan):
    truth, (move,) = decode_truth((run / FOLDER / "truth.json").read_bytes()), plan.moves
    assert plan_mistake(plan, truth) is None
    for moves, mistake in (
        ((move, move), "2 moves"),
        ((replace(move, before=move.after),), "wrong object"),
        ((replace(move, after=move.before),), "wrong place"),
        ((replace(move, support=None),), "lacks its support"),
        ((replace(move, support=replace(move.support, sighting=move.before)),), "wrong support"),
    ):
        assert mistake in plan_mistake(replace(plan, moves=moves), truth)


def test_doubts_fail_every_trial_unmoved_and_a_cut_run_is_resumed(run, plan, tmp_path, monkeypatch):
    doubted = replace(plan, doubts=("The <box> was hidden.",))
    monkeypatch.setattr(evaluation_lessons, "plan_video", lambda *_, **__: doubted)
    settings = ["policy=video", f"demo={run / FOLDER}", "trials=2", "workers=1", "resume=true"]
    settings.append(f"out={tmp_path}")
    evaluate.main(settings)
    whole, lines = trials(tmp_path), tmp_path / "trials.jsonl"
    assert [(t["success"], t["cause"], t["duration_s"]) for t in whole] == [
        (False, "doubts", 0)
    ] * 2
    assert whole[0]["error_mm"] != whole[1]["error_mm"]  # each has its own rearrangement
    page = (tmp_path / "report.html").read_text()
    assert "The &lt;box&gt; was hidden." in page and whole[0]["video"] in page

    lines.write_bytes(lines.read_bytes()[:-40])
    first_video = (tmp_path / whole[0]["video"]).stat().st_mtime_ns
    with pytest.raises(ShowonceError, match="was run with seed=0"):
        evaluate.main([*settings, "seed=1"])
    evaluate.main(settings)
    assert trials(tmp_path) == whole
    assert (tmp_path / whole[0]["video"]).stat().st_mtime_ns == first_video


def test_a_saved_video_is_refused_with_another_policy_or_table(run, tmp_path):
    demo, out = shutil.copytree(run / FOLDER, tmp_path / "demo"), f"out={tmp_path / 'out'}"
    with pytest.raises(ShowonceError, match="policy=servo does not suit task=rearrange"):
        evaluate.main([f"demo={demo}", out])
    origin = demo / "origin.json"
    origin.write_text(origin.read_text().replace("116", "117"))
    with pytest.raises(ShowonceError, match="shows another table"):
        evaluate.main(["policy=video", f"demo={demo}", out])


def test_meshes_that_cannot_be_moved_are_refused(tmp_path):
    trimesh.creation.box((0.12, 0.12, 0.12)).export(tmp_path / "crate.stl")
    with pytest.raises(ShowonceError, match="nothing that the gripper can move"):
        evaluate.main(["policy=video", f"meshes={tmp_path}", f"out={tmp_path / 'out'}"])


def test_all_is_every_task_that_suits_a_policy():
    assert EvaluateSettings(["video"]).task == ["rearrange"]
    assert EvaluateSettings(["servo"], task=["all"]).task == list(TASKS)
    assert EvaluateSettings(["servo", "video"], task=["all"]).task == [*TASKS, "rearrange"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("policy=video task=grasp", "policy=video does not suit task=grasp"),
        ("task=grasp,rearrange", "policy=servo does not suit task=rearrange"),
        ("policy=video objects=2", "Leave out objects"),
        ("policy=video demo=clip.mp4", "only a table that it filmed"),
    ],
)
def test_unsuitable_settings_are_named_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(ShowonceError, match=message):
        evaluate.main([*settings.split(), f"out={tmp_path / 'out'}"])
    assert not (tmp_path / "out").exists()
