"""Builds networks for inference from their weights files."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from ..core.errors import ShowonceError
from ..core.weights_files import shipped_weights, weights_file
from .learned import LearnedNetwork
from .weights import load_weights

Network = TypeVar("Network", bound=LearnedNetwork)


@lru_cache(maxsize=8)
def _load(
    build: Callable[[Any], LearnedNetwork], schema: type, name: str, path: Path, _written_ns: int
) -> LearnedNetwork:
    settings, state = load_weights(path, name)
    try:
        shape = schema(**settings)
    except TypeError as error:
        raise ShowonceError(
            f"{path} has network settings that this release cannot use ({error}). Upgrade showonce."
        ) from error
    network = build(shape).eval().requires_grad_(False)
    network.load_learned_state(state)
    return network


def load_network[Network: LearnedNetwork](
    build: Callable[[Any], Network], schema: type, name: str, weights: str | Path | None
) -> tuple[Network, Path]:
    """The network, shared between callers, and its file. With no `weights`, the shipped one."""
    path = shipped_weights(name) if weights is None else weights_file(weights, name)
    written_ns = path.stat().st_mtime_ns if path.exists() else 0
    return cast(Network, _load(build, schema, name, path.absolute(), written_ns)), path
