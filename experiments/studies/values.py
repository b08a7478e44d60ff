"""Checks a study file's values, once its variables are filled in."""

import math
from pathlib import PurePath
from typing import Any

from ...core.errors import ShowonceError


def as_number(key: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ShowonceError(f"{key}={value} must be a number.")
    return value


def as_whole(key: str, value: Any, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise ShowonceError(f"{key}={value} must be a whole number from {low} to {high}.")
    return value


def as_pattern(pattern: str) -> str:
    if not pattern or PurePath(pattern).is_absolute() or ".." in PurePath(pattern).parts:
        raise ShowonceError(f"{pattern!r} must name files inside the run's folder.")
    return pattern
