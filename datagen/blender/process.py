"""Calls an object that lives in Blender's Python."""

import pickle
import subprocess
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ...core.errors import ShowonceError
from ...core.system import missing_library_error
from .environment import blender_python

INSIDE = Path(__file__).with_name("inside")


class _FieldPickler(pickle.Pickler):
    """Sends a dataclass as its fields, since the other side cannot import its class."""

    def reducer_override(self, value: object) -> Any:
        return (SimpleNamespace, (), vars(value)) if is_dataclass(value) else NotImplemented


class BlenderProcess:
    """Holds `Stage(*arguments)` of a script. It starts in the background, and ends with us."""

    def __init__(self, script: Path, *arguments: object) -> None:
        # Isolated, or PYTHONPATH would offer it packages that were built for another Python.
        line = [blender_python(), Path("-I"), INSIDE / "serving.py", script]
        self._process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._send(arguments)

    def call(self, method: str, *arguments: object) -> Any:
        assert self._process.stdout
        self._send((method, arguments))
        try:
            outcome, value = pickle.load(self._process.stdout)
        except EOFError, pickle.UnpicklingError:
            raise ShowonceError(
                f"Blender ended with status {self._process.wait()}. It may have run out of memory."
            ) from None
        if outcome == "cannot import":
            raise missing_library_error(ImportError(value))
        if outcome == "failed":
            raise ShowonceError(f"Blender failed: {value}")
        return value

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the missing answer is reported
            _FieldPickler(self._process.stdin).dump(message)
            self._process.stdin.flush()
