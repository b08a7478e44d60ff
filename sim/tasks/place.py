"""Put the cup that the gripper holds on a small round plate."""

import numpy as np
from numpy.random import Generator

from ...core.geometry import make_pose
from ...core.objects.materials import any_material, plastic
from ..bodies import Body, cylinder
from ..physics import Physics
from .props import cup, placement_failure
from .task import OPEN, Target, Task, Waypoint

_PLATE_RADIUS_M, _PLATE_M = 0.038, 0.008
_FOOT_RADIUS_M, _RIM_RADIUS_M, _CUP_M = 0.028, 0.03, 0.065


class Place(Task):
    tip_m = (0, 0, 0.04)  # the cup's foot
    opening_m = 2 * _RIM_RADIUS_M

    def __init__(self, rng: Generator) -> None:
        held = cup(rng, _FOOT_RADIUS_M, _RIM_RADIUS_M, _CUP_M)
        self.held = Body("cup", [held], 0.06, make_pose(self.tip_m, (np.pi, 0, 0)))
        plate = cylinder(_PLATE_RADIUS_M, _PLATE_M, plastic(rng), any_material(rng))
        down = (0, 0, _PLATE_M + 0.002)
        script = [
            Waypoint((0, 0, 0.09), 1.0),
            Waypoint(down, 1.0),
            Waypoint(down, 0.5, OPEN),
            Waypoint((0, 0, 0.08), 0.7),
        ]
        self.targets = [Target(Body("plate", [plate], 0.1), script, 0, room_m=[(0, 0.065)])]

    def failure(self, physics: Physics) -> str | None:
        return placement_failure(physics, "cup", "plate", _FOOT_RADIUS_M, _PLATE_RADIUS_M)
