"""The versioned JSON files in which sweeps and studies keep their progress."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.errors import ShowonceError
from ...core.files import write_atomically

FORMAT_VERSION = 1


def read_state(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = json.loads(path.read_bytes())
        version = state.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ShowonceError(f"{path} is damaged: {error!r}. Choose another out.") from error
    if version != FORMAT_VERSION:
        raise ShowonceError(f"{path} has format version {version}. Upgrade showonce to read it.")
    return state


def write_state(path: Path, state: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content = {"format_version": FORMAT_VERSION, **state}
    write_atomically(path, json.dumps(content, indent=1).encode())
