"""Which part of a data set a user's recording goes into."""

import hashlib
from collections.abc import Iterable, Mapping

from ...core.errors import ShowonceError

SPLIT_HEADING = r"split|subset"
SPLIT_ORDER = ("val", "train", "test")  # so that training can start before the rest is done
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test", "": None}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")


def parse_split(text: str) -> str | None:
    if text.casefold() not in _SPLITS:
        raise ShowonceError(f"the split {text!r} is not train, val or test.")
    return _SPLITS[text.casefold()]


def shuffled(names: Iterable[str], seed: int | str) -> list[str]:
    """In an order that does not depend on the order given."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())


def held_out(named: Mapping[str, str | None], val_fraction: float, seed: int) -> dict[str, str]:
    """The split of each. Validation is drawn from the training ones, unless some are named."""
    training = [name for name, split in named.items() if split in (None, "train")]
    count = max(1, round(val_fraction * len(training)))
    if "val" in named.values():
        count = 0
    elif val_fraction < 1:
        count = min(count, max(1, len(training) - 1))
    drawn = dict.fromkeys(shuffled(training, seed)[:count], "val")
    return {name: split or "train" for name, split in named.items()} | drawn
