"""The simulated tasks for a wrist camera: DOME's seven, one in two stages, and reaching."""

from collections.abc import Callable
from importlib import import_module

from numpy.random import Generator

from ..settings import PAPER_TASK_NAMES, WRIST_TASK_NAMES
from .task import Task

TASKS: dict[str, Callable[[Generator], Task]] = {
    name: getattr(import_module(f".{name}", __name__), name.title().replace("_", ""))
    for name in WRIST_TASK_NAMES
}
PAPER_TASKS = {name: TASKS[name] for name in PAPER_TASK_NAMES}
