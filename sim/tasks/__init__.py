"""The simulated tasks for a wrist camera: DOME's seven, and one in two stages."""

from collections.abc import Callable

from numpy.random import Generator

from .draw import Draw
from .grasp import Grasp
from .hammer import Hammer
from .insert import Insert
from .lift_drop import LiftDrop
from .place import Place
from .scoop import Scoop
from .stack import Stack
from .task import Task

PAPER_TASKS: dict[str, Callable[[Generator], Task]] = {
    "hammer": Hammer,
    "lift_drop": LiftDrop,
    "scoop": Scoop,
    "draw": Draw,
    "place": Place,
    "insert": Insert,
    "grasp": Grasp,
}
TASKS = PAPER_TASKS | {"stack": Stack}
