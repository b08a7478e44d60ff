"""Checks that an evaluation which is resumed is the one that was interrupted."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..core.errors import ShowonceError

RUN_FILE = "run.json"
_ADVICE = "Give the same to resume it, or choose another out."


def continue_run(out: Path, provenance: dict[str, Any], may_change: Collection[str]) -> None:
    """Raises unless it is the same run. Notes in `provenance` which other code has run it."""
    try:
        earlier = json.loads((out / RUN_FILE).read_bytes())
        difference = _difference(earlier, provenance, may_change)
        versions = {earlier["code_version"], *earlier.get("earlier_code_versions", ())}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ShowonceError(f"out={out} holds no evaluation to resume: {error}.") from error
    if difference is not None:
        raise ShowonceError(f"out={out} was run {difference}. {_ADVICE}")
    provenance["earlier_code_versions"] = sorted(versions - {provenance["code_version"]})


def _difference(earlier: Any, now: dict[str, Any], may_change: Collection[str]) -> str | None:
    if _robot(earlier) != _robot(now):
        return f"{_robot(earlier)}, and such trials are never pooled with those {_robot(now)}"
    for key, value in now["settings"].items():
        if key in may_change or key.endswith("weights"):  # those go by content, however spelled
            continue
        if change := _change(key, earlier["settings"].get(key, value), value):
            return f"with {change}"
    return None if earlier["weights_sha256"] == now["weights_sha256"] else "with other weights"


def _robot(provenance: dict[str, Any]) -> str:
    if not provenance["settings"].get("rig"):
        return "in the simulator"
    return "on a stand-in" if provenance["simulated"] else "on a real robot"


def _change(key: str, was: Any, value: Any) -> str | None:
    """`key=was` of a setting that differs. One that the earlier release lacked does not."""
    if not isinstance(value, dict):
        return None if was == value else f"{key}={was}"
    changes = (_change(f"{key}.{name}", was.get(name, each), each) for name, each in value.items())
    return next(filter(None, changes), None)
