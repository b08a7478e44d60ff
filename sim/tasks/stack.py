"""Two stages: pick up a box, and put it on a tin. Both are moved between trials."""

import numpy as np
from numpy.random import Generator

from ...core.objects.materials import any_material, printed
from ..bodies import Body, cylinder
from ..physics import Physics
from .props import placement_failure, printed_box
from .task import OPEN, SHUT, Target, Task, Waypoint

_BOX_M = (0.045, 0.06, 0.03)
_TIN_RADIUS_M, _TIN_M = 0.046, 0.03
_GRIP_M = _BOX_M[2] / 2


class Stack(Task):
    def __init__(self, rng: Generator) -> None:
        pick = [
            Waypoint((0, 0, 0.07), 1.2),
            Waypoint((0, 0, _GRIP_M), 0.7),
            Waypoint((0, 0, _GRIP_M), 0.5, SHUT),
            Waypoint((0, 0, 0.13), 0.9),
        ]
        down = (0, 0, _TIN_M + _GRIP_M + 0.003)
        put = [
            Waypoint((0, 0, 0.11), 1.0),
            Waypoint(down, 0.8),
            Waypoint(down, 0.5, OPEN),
            Waypoint((0, 0, 0.11), 0.6),
        ]
        tin = cylinder(_TIN_RADIUS_M, _TIN_M, printed(rng)[0], any_material(rng))
        self.targets = [
            Target(Body("box", [printed_box(rng, _BOX_M)], 0.05), pick, 2, room_m=[(0, 0.06)]),
            Target(Body("tin", [tin], 0.2), put, 0, room_m=[(0, 0.06)]),
        ]

    def failure(self, physics: Physics) -> str | None:
        reach_m = float(np.hypot(*_BOX_M[:2]) / 2)
        return placement_failure(physics, "box", "tin", reach_m, _TIN_RADIUS_M)
