"""SIGTERM, as an exception that ends the command with an exit code of its own."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

from ..core.errors import ShowonceError

TERMINATED_EXIT_CODE = 128 + signal.SIGTERM  # as a shell reports a process that SIGTERM killed


class Terminated(SystemExit):
    """The run was told to stop, and `resume=` continues it. Nothing went wrong."""

    def __init__(self) -> None:
        super().__init__(TERMINATED_EXIT_CODE)


class Termination:
    """Raises `Terminated` on SIGTERM, or only notes the signal while there is work to save."""

    def __init__(self) -> None:
        self.requested = False
        self._deferred = self._interrupted = self._raised = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        if current_thread() is not main_thread():  # which alone may handle signals
            yield
            return
        before = signal.signal(signal.SIGTERM, self._receive)
        try:
            with self._unmasked():
                yield
        finally:
            signal.signal(signal.SIGTERM, before)

    @contextmanager
    def announced(self, advice: Callable[[], str]) -> Iterator[None]:
        try:
            with self._unmasked():
                yield
        except Terminated:
            self.requested = True  # if another process got the signal
            print(f"Terminated. {advice()}", file=sys.stderr)
            raise
        except KeyboardInterrupt:
            print(advice(), file=sys.stderr)
            raise

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Ctrl-C waits too, unless it is pressed twice."""
        with self._noting_ctrl_c(), self._noting_sigterm():
            yield

    @contextmanager
    def _noting_ctrl_c(self) -> Iterator[None]:
        is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if not is_ours or current_thread() is not main_thread():
            yield
            return
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        except Terminated:  # Lightning would turn a KeyboardInterrupt into a silent exit
            if self._interrupted:
                raise KeyboardInterrupt from None
            raise
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _interrupt(self, *_: object) -> None:
        again, self._interrupted, self.requested = self._interrupted, True, True
        if again:
            raise Terminated

    @contextmanager
    def _noting_sigterm(self) -> Iterator[None]:
        self._deferred = True
        try:
            yield
        except Exception as error:
            # A scheduler signals every process, and not all of them survive it.
            if self.requested and not _is_for_the_user(error):
                raise Terminated from error
            raise
        finally:
            self._deferred = False
        if self.requested:
            raise Terminated

    @contextmanager
    def _unmasked(self) -> Iterator[None]:
        """A library that the signal interrupts may raise an error of its own in our one's place."""
        try:
            yield
        except Exception as error:
            if self._raised:
                raise Terminated from error
            raise

    def _receive(self, *_: object) -> None:
        first, self.requested = not self.requested, True
        if first and not self._deferred:
            self._raised = True
            raise Terminated


def _is_for_the_user(error: Exception) -> bool:
    """Such as a disk too full for the last checkpoint, which must not pass as a clean stop."""
    return isinstance(error, ShowonceError | OSError) and not isinstance(error, ConnectionError)
