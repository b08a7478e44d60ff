"""origin.json: all that the simulator needs to build a demonstration's table again."""

import json
from dataclasses import asdict
from pathlib import Path

from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..sim.settings import REARRANGE, SORT
from ..sim.setup import Origin

FORMAT_VERSION = 1
ORIGIN_FILE, RIG_FILE = "origin.json", "rig.yaml"


def write_origin(folder: Path, origin: Origin) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    content = {"format_version": FORMAT_VERSION, "origin": asdict(origin)}
    write_atomically(folder / ORIGIN_FILE, json.dumps(content, indent=2).encode())


def read_origin(folder: Path) -> Origin:
    path = folder / ORIGIN_FILE
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format_version is {version}, not {FORMAT_VERSION}")
        origin = Origin(**content["origin"])
        if origin.task not in (REARRANGE, SORT) or not isinstance(origin.mesh, str | None):
            raise ValueError(f"it describes no table of task={REARRANGE} or task={SORT}")
        origin.setup_rng()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ShowonceError(
            f"Cannot read {path}: {error}. The simulator can build again only a table that it "
            "filmed: give a folder from the demonstrations/ of a run with policy=video or meta."
        ) from error
    return origin
