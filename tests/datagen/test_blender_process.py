"""Blender's own Python: finding it, and what a person reads when it goes wrong."""

import sys
from contextlib import closing

import numpy as np
import pytest

from showonce.core.errors import ShowonceError
from showonce.core.scene import Material
from showonce.datagen.blender import environment
from showonce.datagen.blender.process import BlenderProcess

SCRIPT = """
import os
class Stage:
    def __init__(self, factor): self.factor = factor
    def brighter(self, material):
        os.write(1, b"chatter from C")
        return material.texture * self.factor
    def divide(self): return 1 / 0
    def link(self): raise ImportError("libXi.so.6: cannot open shared object file")
    def crash(self): os._exit(9)
"""


def test_calls_carry_arrays_and_failures_name_their_cause(tmp_path):
    (script := tmp_path / "stage.py").write_text(SCRIPT)
    texture = np.arange(300_000, dtype=np.uint16).reshape(-1, 100, 3)[::2]
    with closing(BlenderProcess(script, 2)) as process:
        with pytest.raises(ShowonceError, match="ZeroDivisionError"):
            process.call("divide")
        with pytest.raises(ShowonceError, match=r"libXi\.so.*apt-get install"):
            process.call("link")
        assert np.array_equal(process.call("brighter", Material(texture=texture)), 2 * texture)
        for _ in range(2):
            with pytest.raises(ShowonceError, match="ended with status 9"):
                process.call("crash")


def test_a_given_python_is_used_and_one_without_blender_is_explained(
    command, monkeypatch, tmp_path
):
    monkeypatch.setenv(environment.PYTHON_VARIABLE, sys.executable)
    refused = command("generate", "count=2", "workers=1", f"out={tmp_path / 'data'}", exit_code=2)
    assert "No module named 'bpy'" in refused.stderr
    monkeypatch.setenv(environment.PYTHON_VARIABLE, str(tmp_path))
    with pytest.raises(ShowonceError, match="is not a file"):
        environment.blender_python()


def test_an_installation_that_failed_is_not_taken_for_a_whole_one(monkeypatch, tmp_path):
    monkeypatch.delenv(environment.PYTHON_VARIABLE, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("UV_OFFLINE", "1")
    for _ in range(2):
        with pytest.raises(ShowonceError, match=r"(?s)could not be installed.*renderer=mujoco"):
            environment.blender_python()
