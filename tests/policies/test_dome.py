import numpy as np

from showonce.core.pairs import ServoError
from showonce.policies.dome import DomeServo
from showonce.policies.servo.command import ServoStatus
from showonce.policies.settings import DomeSettings

IMAGE = np.zeros((48, 64, 3), np.uint8)


def commands(error, seen=True, count=1):
    dome = DomeServo(lambda _: np.full((48, 64), seen), lambda *_: error, DomeSettings(gain=7))
    return [dome.step(IMAGE, np.eye(4), 0.0) for _ in range(count)]


def test_the_largest_errors_give_the_speeds_that_the_paper_states():
    (command,) = commands(ServoError((64, -48), 50, np.pi))
    np.testing.assert_allclose(command.twist, [0.49, -0.59, 0.105, 0, 0, 2.8], atol=0.003)


def test_it_stops_only_when_every_error_is_small():
    assert commands(ServoError((0.1, 0.1), 1.01, 0.01))[0].status == ServoStatus.ALIGNED
    for error in (((2, 0), 1, 0), ((0, -2), 1, 0), ((0, 0), 0.9, 0), ((0, 0), 1, -0.1)):
        assert commands(ServoError(*error))[0].status == ServoStatus.MOVING


def test_with_empty_masks_it_waits_and_then_gives_up():
    first, *_, last = commands(ServoError((0, 0), 1, 0), seen=False, count=10)
    assert (first.status, first.twist.any()) == (ServoStatus.MOVING, False)
    assert last.status == ServoStatus.NOT_FOUND


def test_it_searches_only_at_first_after_a_loss_and_after_a_reset():
    seen, calls = np.ones((48, 64), bool), []
    followed = iter([seen, ~seen, seen])

    def segment(_):
        calls.append("search")
        return seen

    def follow(*_):
        calls.append("follow")
        return next(followed)

    dome = DomeServo(segment, lambda *_: ServoError((9, 0), 1, 0), DomeSettings(), follow)
    assert all(dome.step(IMAGE, np.eye(4), 0.0).twist.any() for _ in range(4))
    dome.reset()
    dome.step(IMAGE, np.eye(4), 0.0)
    assert calls == ["search", "follow", "follow", "search", "follow", "search"]
