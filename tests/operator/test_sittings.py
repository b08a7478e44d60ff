"""Trials with an operator, on devices that exist only in the test."""

import os
import signal

import numpy as np
import pytest

from showonce.core.errors import ShowonceError
from showonce.core.geometry import looking_down
from showonce.policies.policy import Action, Outcome
from showonce.robot.protocols import RobotFault
from showonce.trials.log import TrialLog
from showonce.trials.operator.overlay import Prop
from showonce.trials.operator.running import Lesson, Sitting
from showonce.trials.operator.settings import PreviewSettings
from showonce.trials.operator.starts import Place, Schedule, Start
from showonce.trials.operator.station import open_station
from showonce.trials.results import TrialResult

START = looking_down((0, 0.5, 0.3))
BLANK = TrialResult("", "t", 0, "d", False, "fault", "died", 0, None, None, aborted=True)
ARM, GO, HOME = ("Arm the robot?", "y\n"), ("Start the trial?", "y\n"), ("Return the arm", "y\n")
SUCCESS = ("Your verdict?", "s"), ("A note", "\n")


class Dive:
    """Goes down and sideways for a second. `mishaps` holds what happens midway, by trial."""

    needs_sight = False

    def __init__(self, world, mishaps):
        self._world, self._mishaps, self._trial = world, mishaps, -1

    def reset(self):
        self._ticks, self._trial = 0, self._trial + 1

    def step(self, observation):
        assert observation.sight is None
        self._ticks += 1
        if self._ticks == 5 and self._trial in self._mishaps:
            self._mishaps[self._trial](self._world)
        return Action(np.array([0.1, 0, -0.1, 0, 0, 0]), outcome=self._ending())

    def _ending(self):
        return Outcome.COMPLETED if self._ticks > 10 else None


@pytest.fixture
def sit(fake_rig, tmp_path):
    def run(mishaps=(), dry_run=False, **judging):
        with open_station(fake_rig, "wrist", PreviewSettings(page=False), None, dry_run) as station:
            run.world = world = station.robot.clock
            policies, props = {"dive": Dive(world, dict(mishaps))}, [Prop("mug", 0.04, np.zeros(2))]
            picture = np.zeros((30, 60, 3), np.uint8)
            lesson = Lesson("wrist", policies, props, START, None, picture, print)
            schedule = Schedule(START.tolist(), [Start([Place(0, 0.6, 0)], ["dive"])] * 2)
            sitting = Sitting(station, lesson, schedule, **judging)
            if station.arm():
                if dry_run:
                    return sitting.rehearse()
                sitting.run(TrialLog(tmp_path), BLANK, False, lambda: None)
        return None

    return run


def test_nothing_is_sent_unless_armed_or_in_a_dry_run(sit, at_desk):
    with at_desk(("Arm the robot?", "n\n")):
        sit()
    assert {what for _, what, _ in sit.world.calls} == {"connect", "disconnect"}
    with at_desk(("Begin the dry run?", "y\n"), GO) as terminal:
        sit(dry_run=True)
    assert "would send +0.100 +0.000 -0.100 m/s" in terminal.screen
    assert {what for _, what, _ in sit.world.calls} == {"connect", "disconnect"}


def test_the_arm_goes_home_only_when_told_and_rises_first(sit, at_desk, tmp_path, trials_of):
    def confirm(terminal):
        assert sit.world.pose[2, 3] < 0.22
        sit.world.path_m.clear()
        terminal.type("y\n")

    with at_desk(ARM, GO, *SUCCESS, ("Return the arm", confirm), ("Start the", "q\n")) as terminal:
        sit(blind=True)
    path_m = np.array(sit.world.path_m)
    assert np.ptp(path_m[path_m[:, 2] < 0.298, 0]) < 0.001
    assert path_m[-1] == pytest.approx(START[:3, 3], abs=0.001)
    assert "dive" not in terminal.screen
    assert [trial["success"] for trial in trials_of(tmp_path)] == [True]


def test_a_key_stops_the_way_home_which_is_then_asked_again(sit, at_desk):
    # The second line feed is there at the move's first tick.
    with at_desk(ARM, GO, *SUCCESS, ("Return the arm", "y\n\n"), ("Return the arm", "q\n")):
        sit()
    assert sit.world.pose[2, 3] < 0.22


def raise_error(_):
    raise ZeroDivisionError("a bug")


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (lambda world: world.force_n.__iadd__(100), "limits.force_n"),
        (lambda world: world.frozen.add("frame"), "frame is"),
        (lambda world: world.frozen.add("state"), "pose is"),
        (lambda world: world.errors.update(state=RobotFault("Protective stop.")), "Protective"),
        (lambda world: world.errors.update(move=RobotFault("The link is lost.")), "link is lost"),
    ],
)
def test_a_fault_ends_the_run_and_is_kept(sit, at_desk, tmp_path, trials_of, mishap, reason):
    script = ARM, GO, *SUCCESS, HOME, GO, ("Your verdict?", "sf"), ("A note", "ouch\n")
    with at_desk(*script), pytest.raises(ShowonceError, match=reason):
        sit({1: mishap})
    first, second = trials_of(tmp_path)
    assert first["success"]
    assert (second["success"], second["outcome"], second["note"]) == (False, "fault", "ouch")
    assert reason in second["reason"]
    assert not sit.world.twist.any()


@pytest.mark.parametrize(
    ("mishap", "raised", "reason"),
    [
        (raise_error, ZeroDivisionError, "a bug"),
        (lambda _: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt, "SIGINT"),
        (lambda _: os.kill(os.getpid(), signal.SIGTERM), SystemExit, "SIGTERM"),
        (lambda _: os.kill(os.getpid(), signal.SIGHUP), SystemExit, "SIGHUP"),
    ],
)
def test_an_exception_keeps_the_trial(sit, at_desk, tmp_path, trials_of, mishap, raised, reason):
    with at_desk(ARM, GO, *SUCCESS, HOME, GO), pytest.raises(raised):
        sit({1: mishap})
    first, second = trials_of(tmp_path)
    assert first["success"]
    assert second["aborted"]
    assert reason in second["reason"]
    assert not sit.world.twist.any()
