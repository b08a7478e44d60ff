"""Makes a script's `Stage`, and answers calls of its methods until standard input ends."""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from functools import cache
from pathlib import Path
from runpy import run_path
from typing import Any


def serve(script: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    for stream in (1, 2):  # Blender and libpng print several lines a frame, from C
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    settings = pickle.load(sys.stdin.buffer)

    @cache
    def stage() -> Any:
        return run_path(script, run_name=Path(script).stem)["Stage"](*settings)

    with suppress(Exception):  # the first call tries again, and reports it
        stage()
    while True:
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = "done", getattr(stage(), method)(*arguments)
        except ImportError as error:
            answer = "failed" if type(error) is ModuleNotFoundError else "cannot import", str(error)
        except Exception:
            answer = "failed", traceback.format_exc()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


if __name__ == "__main__":
    try:
        serve(sys.argv[1])
    finally:
        os._exit(0)  # the bpy wheel can crash while Python shuts down
