"""Opens a data set's folder, to start it or to continue it."""

from pathlib import Path
from typing import Any

from ..core.errors import ShowonceError
from ..core.shards import MANIFEST_NAME, Manifest, Shard, read_manifest, read_verified


def _is_whole(folder: Path, shard: Shard) -> bool:
    try:
        read_verified(folder, shard)
    except ShowonceError:
        return False
    return True


def _completed(stored: Any, default: Any) -> Any:
    if not (isinstance(stored, dict) and isinstance(default, dict)):
        return stored
    return default | {key: _completed(value, default.get(key)) for key, value in stored.items()}


def open_manifest(
    out: Path,
    kind: str,
    recorded: dict[str, Any],
    count: int,
    defaults: dict[str, Any] | None = None,
) -> Manifest:
    """A new manifest, or that of the run to continue, without its damaged shards.

    `recorded` holds the settings that decide the content, which must be those of the first run.
    A release that lacked a setting did what its value in `defaults` does.
    """
    if not (out / MANIFEST_NAME).exists():
        if out.is_file() or any(out.glob("[!.]*")):
            raise ShowonceError(f"out={out} is not empty and holds no data set. Choose another.")
        out.mkdir(parents=True, exist_ok=True)
        return Manifest(kind, recorded, count)
    manifest = read_manifest(out, kind)
    earlier = _completed(manifest.settings, defaults or {})
    for key, value in recorded.items():
        if (before := earlier.get(key)) != value:
            raise ShowonceError(
                f"{out} was made with {key}={before}, not {value}. "
                "Repeat its settings to continue it, or choose another out."
            )
    if count < manifest.planned_samples:
        raise ShowonceError(
            f"{out} was planned with {manifest.planned_samples} samples, not {count}. "
            "The count can only be raised."
        )
    whole = [shard for shard in manifest.shards if _is_whole(out, shard)]
    return Manifest(kind, recorded, count, whole)
