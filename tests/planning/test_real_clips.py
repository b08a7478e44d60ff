import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from showonce import plan_video
from showonce.core.boxes import overlaps
from showonce.core.errors import ShowonceError
from showonce.core.pretrained import DEFAULT_DETECTOR
from showonce.core.video import probe_clip, read_frames, read_frames_at, write_video
from showonce.networks.open_vocabulary import AnyModel, OwlVit, load_zero_shot_model
from showonce.perception.detector import Detector

ROOT = Path(__file__).parents[2]


@pytest.fixture
def clips(test_data):
    return test_data / "human-clips"


def test_real_clips_get_the_right_plans(clips):
    script = ROOT / "benchmarks" / "clips.py"
    output = subprocess.check_output([sys.executable, script, f"clips={clips}"], text=True)
    right, silent = re.search(r"(\d+) of 8 right; (\d+) wrong without", output).groups()
    assert int(right) >= 7, output
    assert int(silent) == 0, output


def test_the_command_plans_a_portrait_clip_that_ends_in_black(clips, command, tmp_path):
    frames = [frame[:, 20:340].copy() for frame in read_frames(clips / "orion_place_mug.mp4", 15)]
    faded = [*frames, 0 * frames[0], 0 * frames[0]]
    write_video(clip := tmp_path / "my mug.mp4", faded, 15)
    command("plan", clip, f"out={tmp_path}/plan", "prompts=mug")
    plan = json.loads((tmp_path / "plan" / "plan.json").read_bytes())
    (move,) = plan["moves"]
    assert (move["name"], plan["doubts"]) == ("mug", [])
    assert overlaps(move["support"]["sighting"]["box_px"], (100, 315, 228, 392)) > 0.6
    assert np.allclose([move["pick_pixel"], move["place_pixel"]], [(171, 261), (162, 326)], atol=25)
    assert probe_clip(tmp_path / "plan" / "plan.mp4").duration_s > 3


@pytest.mark.parametrize(
    ("part", "words"), [(slice(48), "not seen at rest again"), (slice(25), "No object")]
)
def test_a_clip_that_is_cut_in_mid_carry_or_before_it_gives_doubts(clips, tmp_path, part, words):
    frames = list(read_frames(clips / "msgpt4v_sample.mp4", 15))
    write_video(tmp_path / "cut.mp4", frames[part], 15)
    assert words in " ".join(plan_video(tmp_path / "cut.mp4").doubts)


def test_the_quick_detector_agrees_with_the_librarys_own_path(clips):
    from transformers import AutoProcessor

    (image,) = read_frames_at(clips / "msgpt4v_sample.mp4", [0])
    quick = load_zero_shot_model(DEFAULT_DETECTOR, ("can",))
    assert isinstance(quick, OwlVit)
    processor = AutoProcessor.from_pretrained(DEFAULT_DETECTOR)
    plain = AnyModel(quick._model, processor, ("a photo of a can",))
    found = [plain(image, 0.05, False), quick(image, 0.05, False), quick(image, 0.05, True)]
    wanted, fine, rough = (each.corners_px[each.scores.argmax()] for each in found)
    assert overlaps(wanted, fine) > 0.95
    assert overlaps(wanted, rough) > 0.75


def test_a_folder_that_holds_no_detector_is_refused(tmp_path):
    with pytest.raises(ShowonceError, match="zero-shot object detector"):
        Detector(str(tmp_path))


def test_a_camera_that_pans_gives_no_table_positions(clips, tmp_path):
    frames = read_frames(clips / "orion_place_mug.mp4", 15)
    panned = (np.roll(frame, min(index, 30), 1) for index, frame in enumerate(frames))
    write_video(tmp_path / "pan.mp4", panned, 15)
    plan = plan_video(tmp_path / "pan.mp4", rig=ROOT / "configs" / "rigs" / "example.yaml")
    assert not plan.moves
    assert "camera moves" in plan.doubts[0]
