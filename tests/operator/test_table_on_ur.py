"""The real ur_rtde client runs `video` and `meta`, against the loopback controller."""

import json
import shutil

import pytest

from showonce import evaluate
from showonce.core.errors import ShowonceError
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin
from showonce.sim.standins.scenes import Scenes
from showonce.sim.standins.ur import UrStandIn
from showonce.sim.tabletop.head import BASE_T_PARKED
from showonce.trials.rehearsal import prepare_scenes
from showonce.trials.sorting import SortStaging


def test_a_clip_is_imitated_but_never_with_doubts(open_lab, tmp_path, trials_of):
    scenes, clip = prepare_scenes("rearrange", 116, tmp_path / "shown")
    with open_lab(scenes, UrStandIn, tmp_path) as lab:
        # It feels for contact, so the force must not come late.
        lab.speed, out = 1, tmp_path / "run"
        settings = "policy=video", f"demo={clip}", "task=tidy up", "trials=1", f"out={out}"
        operator = lab.start("evaluate.py", *settings, "preview.terminal=false")
        operator.expect("1 move:")
        operator.answer("Arm the simulated robot?", "y\n")
        lab.begin(operator, lambda: lab.bench.reset(0))
        assert lab.judge(operator) is None
        operator.finish()
        (trial,) = trials_of(out)
        assert (trial["task"], trial["outcome"], trial["success"]) == ("tidy up", "completed", True)
        assert 'src="demonstration/clip.mp4"' in (out / "report.html").read_text()

        doubted = shutil.copytree(out / "demonstration", tmp_path / "doubted")
        plan = json.loads((doubted / "plan.json").read_text())
        (doubted / "plan.json").write_text(json.dumps(plan | {"doubts": ["It was hidden."]}))
        again = [f"rig={lab.rig}", "policy=video", f"demo={doubted}", f"out={tmp_path / 'no'}"]
        with pytest.raises(ShowonceError, match=r"will not execute .* It was hidden"):
            evaluate.main(again)
        assert not (tmp_path / "no").exists()


def test_an_object_goes_into_the_bin_of_the_keyframes(open_lab, tmp_path, trials_of):
    # A plain table with bins alone, none of them of the same colour: this tests the wire.
    origin, keyframes = Origin("sort", 1, variant=2), tmp_path / "shown"
    staging = SortStaging(origin, Imperfections(), distractors=False)
    staging.record(keyframes)
    layout = staging.layout(origin.trial_rng(0, 0))
    scenes = Scenes(staging.setup, lambda _: layout, BASE_T_PARKED)
    with open_lab(scenes, UrStandIn, tmp_path) as lab:
        out = tmp_path / "run"
        settings = "policy=meta", f"demo={keyframes}", "trials=1", f"out={out}"
        operator = lab.start("evaluate.py", *settings, "preview.terminal=false")
        operator.answer("Arm the simulated robot?", "y\n")
        operator.answer("Start the trial?", "o\n")
        operator.answer("First close the gripper", "y\n")  # which starts nothing
        operator.expect("First close the gripper")
        lab.bench.reset(0)  # with the object between the fingers
        operator.type("c\n")
        lab.begin(operator, lambda: None)
        assert lab.judge(operator) is None
        operator.finish()
    (trial,) = trials_of(out)
    assert (trial["task"], trial["outcome"], trial["success"]) == ("shown", "completed", True)
