"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    partial = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
    file = partial.open("wb")
    try:
        with file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:  # such as a full disk, whose message names no file
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error
    partial.replace(path)
