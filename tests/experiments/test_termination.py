"""What SIGTERM becomes, when the code that it reaches fails because of it."""

import errno
import signal

import pytest

from showonce.core.errors import ShowonceError
from showonce.experiments.termination import Terminated, Termination


def library_that_wraps_errors():
    try:
        signal.raise_signal(signal.SIGTERM)
    except BaseException:
        raise ShowonceError("Cannot read recipe.yaml") from None


def test_a_library_cannot_turn_the_signal_into_a_failure(capsys):
    with pytest.raises(Terminated), Termination().handled():
        library_that_wraps_errors()
    stop = Termination()
    with pytest.raises(Terminated), stop.handled(), stop.announced(lambda: "Go on."):
        library_that_wraps_errors()
    assert capsys.readouterr().err == "Terminated. Go on.\n"


@pytest.mark.parametrize(
    ("signalled", "error", "seen"),
    [
        (True, RuntimeError("a loader's worker is gone"), Terminated),
        (True, EOFError(), Terminated),
        (True, BrokenPipeError(), Terminated),
        (True, OSError(errno.ENOSPC, "No space left on device"), OSError),
        (True, ShowonceError("The loss diverged."), ShowonceError),
        (False, EOFError(), EOFError),
    ],
)
def test_while_work_is_saved_only_the_signals_own_damage_is_a_clean_stop(signalled, error, seen):
    stop = Termination()
    with pytest.raises(seen), stop.handled(), stop.deferred():
        if signalled:
            signal.raise_signal(signal.SIGTERM)
        raise error
