"""Teaching, on devices that exist only in the test."""

import threading

import numpy as np
import pytest

from showonce.commands import teach
from showonce.core.errors import ShowonceError
from showonce.core.images import encode_jpeg
from showonce.core.video import probe_clip
from showonce.policies.demonstration import Demonstration
from showonce.policies.demonstration_files import load_demonstration
from showonce.robot.protocols import RobotFault
from showonce.robot.rig import update_rig
from showonce.trials.operator import filming
from showonce.trials.operator.jog import Jog
from showonce.trials.operator.settings import PreviewSettings
from showonce.trials.operator.station import open_station
from showonce.trials.operator.teaching import Teacher, taught_poses

ARM, MASK = ("Arm the robot?", "y\n"), ("Is it the object?", "k")
WAVING_CAMERA = '''
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from showonce.robot.protocols import Frame


class Camera(AbstractContextManager):
    """Shows a block that crosses the table each second."""

    @dataclass
    class Settings:
        pass

    def __init__(self, settings, context):
        self._clock = context.clock

    def __exit__(self, *_):
        pass

    def frame(self):
        image, x = np.full((48, 64, 3), 90, np.uint8), int(self._clock.now_s() % 1 * 52)
        image[18:30, x : x + 12] = 250
        return Frame(image, self._clock.now_s())
'''


def outline(image, point_px):
    mask = np.zeros(image.shape[:2], bool)
    mask[15:30, 20:40] = True
    return mask


@pytest.fixture
def lecture(fake_rig, tmp_path):
    def run():
        with open_station(fake_rig, "wrist", PreviewSettings(page=False), None) as station:
            run.world = station.robot.clock
            shown = Demonstration([], station.robot.K, station.robot.tool_T_camera)
            assert station.arm()
            Teacher(station, shown, tmp_path / "demo", outline, False, 1.0).teach()

    return run


def after_a_step(lecture, keys, then):
    """Presses once, and goes on when the arm has moved and has stopped by itself."""

    def press(terminal):
        world, since = lecture.world, len(lecture.world.path_m)
        terminal.type(keys)
        with world._changed:
            assert world._changed.wait_for(
                lambda: len(world.path_m) > since and not world.twist.any(), 300
            )
        then(terminal)

    return press


def test_keys_that_arrive_in_a_bunch_count_as_one_and_none_is_a_stop():
    jog = Jog()
    assert jog.twist(["d"] * 50) == pytest.approx([0.04, 0, 0, 0, 0, 0])
    assert not jog.twist([]).any()
    assert not jog.twist(["d", " "]).any()
    assert jog.twist(["3", "J"]) == pytest.approx([0, 0, -0.1, 0, 0, 0])


def test_stages_are_marked_and_a_fault_loses_none(lecture, at_desk, tmp_path):
    def fail(_):
        lecture.world.errors["state"] = RobotFault("Protective stop.")

    def enter(terminal):
        terminal.type("\n")

    first = ("Recording.", after_a_step(lecture, "cj", enter))
    second = ("Recording.", after_a_step(lecture, "d", fail))
    script = ARM, ("Stage 1.", "\n"), MASK, first, ("Keep this stage?", "n")
    with (
        at_desk(*script, ("Stage 2.", after_a_step(lecture, "ou", enter)), MASK, second),
        pytest.raises(ShowonceError, match="Protective stop"),
    ):
        lecture()
    shown = load_demonstration(tmp_path / "demo")
    (stage,), (bottleneck,) = shown.stages, taught_poses(shown)
    assert bottleneck[:3, 3] == pytest.approx([0, 0.5, 0.3])
    assert stage.distance_m == 0.45  # over the table, which is below the base
    assert stage.trajectory.bottleneck_T_tools[-1, :3, 3] == pytest.approx([0, 0, 0.004], abs=0.001)
    assert stage.trajectory.opening_at(np.inf) == 0
    assert stage.trajectory.times_s[-1] < 3.5
    (cut_short,) = load_demonstration(tmp_path / "demo/takes/2").stages
    assert cut_short.trajectory.opening_at(0) == 0.085  # as it was told on the way there


def test_a_hand_is_filmed_for_meta_and_the_arm_is_left_alone(
    fake_rig, at_desk, tmp_path, monkeypatch
):
    (tmp_path / "waving.py").write_text(WAVING_CAMERA)
    update_rig(fake_rig.path, {"fixed_camera.driver": "waving.py:Camera"})
    out, frames = tmp_path / "demo", threading.Semaphore(0)
    monkeypatch.setattr(filming, "encode_jpeg", lambda i: frames.release() or encode_jpeg(i))

    def end_later(terminal):
        assert all(frames.acquire(timeout=300) for _ in range(30))
        terminal.type("\n")

    settings = [f"rig={fake_rig.path}", "policy=meta", str(out), "preview.page=false"]
    with at_desk(
        ("start filming", "\n"), ("Filming.", end_later), ("Keep this clip?", "k")
    ) as seen:
        teach.main(settings)
    assert "Arm the" not in seen.screen
    assert probe_clip(out / "clip.mp4").duration_s >= 1.9
    assert (out / "clip.mp4").read_bytes() == (out / "takes/1/clip.mp4").read_bytes()
    with pytest.raises(ShowonceError, match="holds a demonstration already"):
        teach.main([*settings, "resume=true"])
