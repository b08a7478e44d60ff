"""A baseline is taught, practises and is tried, on devices that exist only in the test."""

import json
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from showonce import evaluate
from showonce.commands import teach
from showonce.core.errors import ShowonceError
from showonce.perception import segmenter
from showonce.policies.demonstration_files import load_demonstration
from showonce.robot.protocols import RobotFault
from showonce.trials.operator import station

ARM, HOME = ("Arm the robot?", "y\n"), ("Return the arm", "y\n")
PRACTISE = ("Start practice?", "y\n")
TRIAL = ("Start the trial?", "y\n"), ("Your verdict?", "f"), ("A note", "\n")


@pytest.fixture
def worlds(monkeypatch):
    """Those of the fake rig: one for each connection."""
    found, open_robot = [], station.open_robot

    @contextmanager
    def noted(*arguments, **options):
        with open_robot(*arguments, **options) as robot:
            found.append(robot.clock)
            yield robot

    monkeypatch.setattr(station, "open_robot", noted)
    return found


@pytest.fixture
def taught(fake_rig, at_desk, worlds, tmp_path, monkeypatch):
    """The operator quits before the showing from the start, and adds it in a second sitting."""
    mask = np.zeros((48, 64), bool)
    mask[15:30, 20:40] = True
    monkeypatch.setattr(segmenter, "Segmenter", lambda *_: SimpleNamespace(reference_mask=mask))

    def step_down(terminal):
        world, since = worlds[-1], len(worlds[-1].path_m)
        terminal.type("3j")
        with world._changed:
            assert world._changed.wait_for(
                lambda: len(world.path_m) > since and not world.twist.any(), 300
            )
        terminal.type("\n")

    demo, record = tmp_path / "demo", ("Recording.", step_down)
    settings = [f"rig={fake_rig.path}", "policy=rrl", f"out={demo}", "preview.page=false"]
    settings += ["by=keys"]
    stage = ("Stage 1.", "\n"), ("Is it the object?", "k"), record, ("Keep this stage?", "k")
    with (
        at_desk(ARM, *stage, ("Return the arm", "q\n")),
        pytest.raises(ShowonceError, match="no showing from the start"),
    ):
        teach.main(settings)
    shutil.copytree(demo, tmp_path / "stage-only")
    with at_desk(ARM, HOME, ("Start recording?", "y\n"), record, ("Keep this showing?", "k")):
        teach.main([*settings, "resume=true"])
    return demo


@pytest.fixture
def settings(fake_rig, taught, tmp_path):
    small = ["config=configs/evaluate/learners_smoke.yaml", "video=false", "preview.page=false"]
    given = [f"rig={fake_rig.path}", f"demo={taught}", f"out={tmp_path / 'run'}", "trials=1"]
    return [*small, *given, "policy=rrl", "rrl.episodes=3", "bc.overtime_s=1"]


def test_practice_is_confirmed_survives_a_fault_and_is_reused(
    settings, taught, at_desk, worlds, tmp_path, trials_of
):
    def fail(terminal):
        worlds[-1].errors["move"] = RobotFault("Protective stop.")
        terminal.type("y\n")

    out, from_start = tmp_path / "run", load_demonstration(taught).from_start
    assert from_start.base_T_start[2, 3] == pytest.approx(0.5)  # 20 cm above the bottleneck
    assert from_start.trajectory.bottleneck_T_tools[-1, 2, 3] == pytest.approx(0.01, abs=0.002)
    with at_desk(ARM, ("Return the arm", "q\n")):
        evaluate.main(settings)
    assert not worlds[-1].told("move")

    settings = [*settings, "resume=true"]
    with (
        at_desk(ARM, HOME, ("Start practice?", fail)),
        pytest.raises(ShowonceError, match="Protective stop"),
    ):
        evaluate.main(settings)
    assert len(list(out.glob("learned/demonstration/rrl/experience/episode-*"))) == 1

    with at_desk(ARM, HOME, PRACTISE, HOME, PRACTISE, ARM, HOME, *TRIAL):
        evaluate.main(settings)
    (trial,) = trials_of(out)
    assert trial["outcome"] == "completed" and not trial["simulated"]
    assert trial["samples"] > 20 and trial["collection_min"] > 0.1
    events = [json.loads(line)["event"] for line in (out / trial["commands"]).open()]
    assert (events.count("practice"), events.count("trial")) == (2, 1)

    with at_desk(ARM, HOME, *TRIAL):
        evaluate.main([*settings, f"learned={out}", f"out={tmp_path / 'again'}"])
    assert trials_of(tmp_path / "again")[0]["samples"] == trial["samples"]


def test_a_dry_run_of_practice_sends_and_writes_nothing(settings, at_desk, worlds, tmp_path):
    with pytest.raises(ShowonceError, match="Add that showing with: showonce teach"):
        evaluate.main([*settings, f"demo={tmp_path / 'stage-only'}"])
    with at_desk(("Begin the dry run?", "y\n"), HOME, PRACTISE):
        evaluate.main([*settings, "dry_run=true"])
    assert not worlds[-1].told("move") and not worlds[-1].told("take_control")
    assert not (tmp_path / "run").exists()
