"""Where the objects go for each trial, and the policies' order: drawn once, before the first."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import starmap
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from ...configs.loader import check_range
from ...core.arrays import Array
from ...core.errors import ShowonceError
from ...core.files import write_atomically

FORMAT_VERSION = 1
AREA_M = (0.2, 0.15)  # by default, for one object
_GAP_M = 0.03  # between objects: room for a finger
_TRIES, _OFFERS = 100, 40  # of a whole table, and of one object's place in each


@dataclass
class StartSettings:
    centre_m: list[float] | None = None  # x,y of the area's middle; default: as demonstrated
    area_m: list[float] | None = None  # its x,y size; default: 0.2,0.15, and more for more objects
    turn_deg: float = 180.0  # the most by which an object is turned, either way
    bins: int = 3  # to lay out, for policy=meta
    bin_width_m: float = 0.14  # of the widest

    def __post_init__(self) -> None:
        for name, low in (("centre_m", -3), ("area_m", 0)):
            pair = getattr(self, name)
            if pair is not None and (len(pair) != 2 or not all(low <= v <= 3 for v in pair)):
                raise ShowonceError(f"starts.{name} must be x,y in metres, each from {low} to 3.")
        check_range("starts.turn_deg", self.turn_deg, 0, 180)
        check_range("starts.bins", self.bins, 1, 12)
        check_range("starts.bin_width_m", self.bin_width_m, 0.01, 1)


@dataclass(frozen=True)
class Place:
    """An object's middle in the base frame, and its turn from the demonstration."""

    x_m: float
    y_m: float
    turn_deg: float

    @classmethod
    def as_shown(cls, shown_at_m: Array) -> Self:
        x_m, y_m = shown_at_m.tolist()
        return cls(x_m, y_m, 0)


@dataclass(frozen=True)
class Start:
    places: list[Place]  # one for each object
    policies: list[str]  # in the order in which they try it


@dataclass(frozen=True)
class Schedule:
    base_T_start: list[list[float]]  # the tool's pose before each trial
    starts: list[Start] = field(default_factory=list)

    def turns(self) -> list[tuple[int, str]]:
        """(start, policy) of each trial, in order."""
        return [(n, policy) for n, start in enumerate(self.starts) for policy in start.policies]


def draw_starts(
    count: int,
    seed: int,
    policies: Sequence[str],
    radii_m: Sequence[float],
    centre_m: Array,
    settings: StartSettings,
    is_usable: Callable[[int, Place], bool],
) -> list[Start]:
    """Places at which `is_usable` (object's index, place), with no two objects touching.

    A start's places depend on the seed and its number alone. Within each round of as many starts
    as there are policies, each policy goes first once.
    """
    centre_m = np.array(settings.centre_m or centre_m)
    spread_m = 2 * (sum(radii_m) - max(radii_m))
    area_m = np.array(settings.area_m or np.add(AREA_M, (spread_m, spread_m / 2)))
    starts = []
    for number in range(count):
        rng = np.random.default_rng([seed, 0, number])
        places = _places(rng, radii_m, centre_m, area_m, settings.turn_deg, is_usable)
        round_, shift = divmod(number, len(policies))
        order = np.roll(np.random.default_rng([seed, 1, round_]).permutation(len(policies)), shift)
        starts.append(Start(places, [policies[index] for index in order]))
    return starts


def _places(
    rng: Generator,
    radii_m: Sequence[float],
    centre_m: Array,
    area_m: Array,
    turn_deg: float,
    is_usable: Callable[[int, Place], bool],
) -> list[Place]:
    def fits(place: Place, placed: Sequence[Place]) -> bool:
        needed_m = radii_m[len(placed)] + _GAP_M
        return all(
            np.hypot(place.x_m - other.x_m, place.y_m - other.y_m) > needed_m + radius_m
            for other, radius_m in zip(placed, radii_m, strict=False)
        ) and is_usable(len(placed), place)

    for _ in range(_TRIES):
        placed: list[Place] = []
        while len(placed) < len(radii_m):
            points_m = (centre_m + area_m * rng.uniform(-0.5, 0.5, (_OFFERS, 2))).round(3)
            offers = np.c_[points_m, rng.uniform(-turn_deg, turn_deg, _OFFERS).round()].tolist()
            if not (found := next((p for p in starmap(Place, offers) if fits(p, placed)), None)):
                break
            placed.append(found)
        else:
            return placed
    raise ShowonceError(
        "There is no room for {} object(s) in {:.2f}x{:.2f} m around ({:.2f}, {:.2f}), within the "
        "workspace and the camera's view from the arm's start. Give other starts.centre_m=X,Y or "
        "starts.area_m=X,Y.".format(len(radii_m), *area_m, *centre_m)
    )


def save_schedule(path: Path, schedule: Schedule) -> None:
    content = {"format_version": FORMAT_VERSION, **asdict(schedule)}
    write_atomically(path, json.dumps(content, indent=1).encode())


def load_schedule(path: Path) -> Schedule:
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format_version is {version}, not {FORMAT_VERSION}")
        starts = [
            Start([Place(**place) for place in start["places"]], start["policies"])
            for start in content["starts"]
        ]
        return Schedule(np.array(content["base_T_start"], float).reshape(4, 4).tolist(), starts)
    except (ValueError, KeyError, TypeError) as error:
        raise ShowonceError(f"Cannot read {path}: {error}. Restore it, or begin anew.") from error
