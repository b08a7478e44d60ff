"""Opens, whole, a file of each format as its first release wrote it. See docs/formats.md."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from showonce.commands.main import dispatch
from showonce.configs.loader import read_yaml
from showonce.core.episodes import decode_task
from showonce.core.images import read_image
from showonce.core.labelled_videos import decode_labelled_video
from showonce.core.pairs import centroid_px, decode_pairs
from showonce.core.shards import read_manifest
from showonce.core.video import read_frames
from showonce.core.video_truth import CLIP_FILE, TRUTH_FILE, decode_truth
from showonce.datamodules.samples import read_samples
from showonce.experiments.baselines.experience import Experience
from showonce.experiments.baselines.learning import learned_policy
from showonce.experiments.baselines.records import read_record
from showonce.experiments.baselines.reusing import find_learned
from showonce.experiments.trial_settings import TrialSettings
from showonce.networks.actions.predictor import ActionPredictor
from showonce.networks.cloning import STATE_SIZE
from showonce.networks.weights import load_weights
from showonce.perception.features.precomputed import PrecomputedFeatures
from showonce.policies.demonstration_files import load_demonstration
from showonce.policies.meta.placer import Placer
from showonce.policies.video.describing import decode_plan
from showonce.robot.rig import load_rig
from showonce.robot.robot import Observation, Sight
from showonce.trials.log import TrialLog
from showonce.trials.operator.starts import load_schedule
from showonce.trials.origins import read_origin

FILES = Path(__file__).with_name("files")
V1, V2, V3, V4 = (FILES / f"0.{minor}.0" for minor in (1, 2, 3, 4))
SORT = V3 / "trials/demonstrations/sort"
REACH, RRL = V4 / "trials/demonstrations/reach", V4 / "trials/learned/reach/rrl"


def samples_in(folder):
    return [s for shard in read_manifest(folder).shards for s in read_samples(folder, shard)]


def test_pairs():
    scenes = [decode_pairs(sample) for sample in samples_in(V1 / "pairs")]
    assert [len(scene.views) for scene in scenes] == [3] * 6
    assert {view.image.shape for scene in scenes for view in scene.views} == {(72, 96, 3)}
    labelled = [(s, view) for s in scenes for view in s.live if view.servo_error]
    assert labelled
    for scene, view in labelled:
        shift_px = centroid_px(view.mask) - centroid_px(scene.bottleneck.mask)
        assert view.servo_error.e_xy_px == pytest.approx(shift_px)


def test_videos_with_their_clip_and_truth(tmp_path):
    samples = samples_in(V2 / "videos")
    videos = [decode_labelled_video(sample) for sample in samples]
    assert [(video.feature_kind, video.rate_hz) for video in videos] == [("tracks", 15)] * 4
    truth = decode_truth(samples[-1][TRUTH_FILE])
    (tmp_path / CLIP_FILE).write_bytes(samples[-1][CLIP_FILE])
    assert sum(1 for _ in read_frames(tmp_path / CLIP_FILE, truth.rate_hz)) == len(truth.actions)
    assert truth.moves and all(move.grasp_s < move.release_s for move in truth.moves)


def test_episodes():
    tasks = [decode_task(sample) for sample in samples_in(V3 / "episodes")]
    assert [(len(t.shown_by("human")), len(t.shown_by("robot"))) for t in tasks] == [(1, 2)] * 2
    for episode in (episode for task in tasks for episode in task.episodes):
        assert {episode.image(n).shape for n in range(len(episode.jpegs))} == {(72, 96, 3)}
        assert not episode.target or episode.target.contains(episode.target.centre_px)


def test_a_checkpoint_holds_its_runs_weights():
    (shape, state), (same_shape, same) = (
        load_weights(V1 / "run" / name, "servoer") for name in (".", "checkpoints/last.ckpt")
    )
    assert shape == same_shape == {"image_px": 64, "width": 4}
    torch.testing.assert_close(state, same, rtol=0, atol=0)


def test_a_run_resumes_from_its_settings_checkpoint_and_recipe(tmp_path):
    run = shutil.copytree(V1 / "run", tmp_path / "run")
    dispatch(["train", f"resume={run}", f"data={V1 / 'pairs'}", "trainer.max_steps=6"])
    after = torch.load(run / "checkpoints/last.ckpt", weights_only=True)
    assert after["global_step"] == 6
    assert after["optimizer_states"][0]["state"][0]["step"] == 6  # so it did not start again
    first = read_yaml(V1 / "run/recipe.yaml")["commands"][0]
    assert read_yaml(run / "recipe.yaml")["commands"][0] == first


def test_action_weights_read_stored_features():
    stored, predict = PrecomputedFeatures(V2 / "features"), ActionPredictor(V2)
    features = stored(V2 / "features/clip.npy")
    assert (stored.kind, stored.rate_hz) == (predict.feature_kind, predict.rate_hz)
    assert (features == decode_labelled_video(samples_in(V2 / "videos")[-1]).features[:30]).all()
    assert predict(features).sum(1) == pytest.approx(np.ones(30))


def test_meta_weights_adapt_to_stored_keyframes():
    keyframes = [read_image(SORT / f"keyframe-{number}.jpg") for number in (1, 2, 3)]
    assert 0 < Placer(keyframes, weights=V3)(keyframes[0]).confidence < 1
    assert read_origin(SORT).task == "sort"


def test_demonstration():
    shown = load_demonstration(V1 / "demonstration")
    (stage,) = shown.stages
    rows = np.genfromtxt(V1 / "demonstration/stage-1/trajectory.csv", delimiter=",")[1:]
    assert stage.image.shape == (120, 160, 3)
    assert shown.K[:2, 2] == pytest.approx([79.5, 59.5])
    assert stage.trajectory.bottleneck_T_tools[:, :3, 3] == pytest.approx(rows[:, 1:4])
    assert shown.origin["task"] == "grasp"


def test_demonstration_from_the_start():
    from_start = load_demonstration(REACH).from_start
    rows = np.genfromtxt(REACH / "from-start/trajectory.csv", delimiter=",")[1:]
    assert from_start.base_T_start[:3, 3] == pytest.approx([0, 0.425, 0.45])
    assert from_start.trajectory.bottleneck_T_tools[:, :3, 3] == pytest.approx(rows[:, 1:4])
    assert [image.shape for image in from_start.images] == [(120, 160, 3)] * len(rows)


def test_what_a_baseline_has_learned_is_found_and_acts():
    shown, settings = load_demonstration(REACH), TrialSettings(["rrl"], learned=[V4 / "trials"])
    assert find_learned("rrl", shown, settings, simulated=True) == RRL
    record = read_record(RRL)
    assert (record.costs.samples, record.settings["bc.width_px"]) == (24, 16)
    policy = learned_policy("rrl", shown, settings, V4 / "trials", record.demonstration)
    start = shown.from_start.base_T_start
    sight = Sight(shown.from_start.images[0], start @ shown.tool_T_camera, 0)
    assert policy.step(Observation(start, 0.085, 0, sight)).twist[2] < 0  # down, as it was shown


def test_a_baselines_practice():
    experience, costs = Experience(RRL / "experience"), read_record(RRL).costs
    (episode,) = experience
    assert experience.budget.used_s / 60 == pytest.approx(costs.collection_min, abs=0.001)
    assert episode["states"].shape == (costs.samples + 1, STATE_SIZE)
    assert len(episode["shares"]) == len(episode["distances"]) == costs.samples + 1


def test_plan():
    plan = decode_plan((V2 / "plan.json").read_bytes())
    stored = json.loads((V2 / "plan.json").read_text())
    assert plan.size_px == (256, 192) and plan.timeline and plan.moves
    for move, as_stored in zip(plan.moves, stored["moves"], strict=True):
        assert move.pick_pixel == pytest.approx(as_stored["pick_pixel"])
        assert move.place_pixel == pytest.approx(as_stored["place_pixel"])


@pytest.mark.parametrize(("path", "version"), [(V2 / "rig.yaml", 1), (SORT / "rig.yaml", 2)])
def test_rig(path, version):
    stored, camera = read_yaml(path), load_rig(path).fixed_camera
    assert stored["format"] == version
    assert camera.K.tolist() == stored["fixed_camera"]["K"]
    assert np.allclose(camera.base_T_camera, stored["fixed_camera"]["base_T_camera"], atol=1e-4)


@pytest.mark.parametrize(("release", "version"), [(V1, 1), (V3, 2), (V4, 3)])
def test_trial_log(tmp_path, release, version):
    stored = json.loads(Path(shutil.copy(release / "trials/trials.jsonl", tmp_path)).read_text())
    (result,) = TrialLog(tmp_path).results
    assert {key: getattr(result, key) for key in stored} == stored
    verdict = "success" if stored["success"] else "failure"
    assert (result.format_version, result.verdict, result.simulated) == (version, verdict, True)


def test_an_operators_starts():
    starts = load_schedule(V3 / "starts.json").starts
    assert [start.policies for start in starts] == [["servo", "dome"], ["dome", "servo"]]
    assert [start.places[0].y_m for start in starts] == [0.45, 0.5]
