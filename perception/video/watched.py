"""All that planning takes from a clip's pixels, before an action model has a say."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from ...core.errors import ShowonceError
from .transfers import Bystander, Stay, Transfer

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Watched:
    transfers: tuple[Transfer, ...]  # in order of time
    size_px: tuple[int, int]  # the clip's upright width and height
    camera_lost: bool  # it moved too far to be followed
    camera_drifted: bool  # or too far for a calibration, which holds for one view only


def encode_watched(watched: Watched) -> bytes:
    content = {"format_version": FORMAT_VERSION, **asdict(watched)}
    return json.dumps(content, default=lambda number: number.tolist()).encode()


def decode_watched(data: bytes) -> Watched:
    try:
        content = json.loads(data)
        if (version := content.pop("format_version")) == FORMAT_VERSION:
            content["transfers"] = tuple(map(_transfer, content["transfers"]))
            return Watched(**content | {"size_px": tuple(content["size_px"])})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ShowonceError(f"What was watched is damaged: {error!r}.") from error
    raise ShowonceError(f"What was watched has format version {version}. Upgrade showonce.")


def _boxed(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"box_px": tuple(stored["box_px"])}


def _transfer(stored: dict[str, Any]) -> Transfer:
    ends = {key: stored[key] and Stay(**_boxed(stored[key])) for key in ("origin", "goal")}
    bystanders = tuple(Bystander(**_boxed(each)) for each in stored["bystanders"])
    fields: dict[str, Any] = stored | ends | {"bystanders": bystanders}
    return Transfer(**fields)
