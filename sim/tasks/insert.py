"""Lower a ring that is fixed to the gripper over a peg, with 3.75 mm of play and no chamfer."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...core.geometry import make_pose
from ...core.objects.materials import plastic
from ...core.scene import Material
from ..bodies import Body, Piece, box, cylinder
from ..physics import Physics
from .props import handle, printed_box
from .task import HANDLE_M, Target, Task, Waypoint

PLAY_M = 0.00375
_PEG_RADIUS_M, _PEG_TOP_M = 0.008, 0.055
_PEG_XY_M = (0.02, 0.01)  # off the centre, so that the yaw matters
_BORE_M, _WALL_M, _SIDES = _PEG_RADIUS_M + PLAY_M, 0.006, 24
_DEPTH_M = 0.02  # how far below the peg's top the ring must end


def _ring(material: Material) -> list[Piece]:
    side_m = 2 * (_BORE_M + _WALL_M) * np.tan(np.pi / _SIDES)
    side = box((_WALL_M, side_m, 0.008), material).at((_BORE_M + _WALL_M / 2, 0, -0.004))
    return [side.at((0, 0, 0), (0, 0, 2 * np.pi * index / _SIDES)) for index in range(_SIDES)]


class Insert(Task):
    tip_m = (0, -_BORE_M - _WALL_M, 0.05)
    opening_m = HANDLE_M

    def __init__(self, rng: Generator) -> None:
        material = plastic(rng)
        ring = Body("ring", _ring(material), 0.02, make_pose(self.tip_m))
        self.fixed_tool = Body("stem", [handle(material, self.tip_m[2])], 0.02, children=[ring])
        base = printed_box(rng, (rng.uniform(0.085, 0.11), rng.uniform(0.06, 0.08), 0.015))
        peg = cylinder(_PEG_RADIUS_M, _PEG_TOP_M, plastic(rng)).at((*_PEG_XY_M, 0))
        above = Waypoint((*_PEG_XY_M, _PEG_TOP_M + 0.015), 1.2)
        lowered = Waypoint((*_PEG_XY_M, _PEG_TOP_M - 0.028), 1.0)
        script = [above, lowered, replace(lowered, duration_s=0.2)]
        self.targets = [Target(Body("peg", [base, peg], 0.3), script)]

    def failure(self, physics: Physics) -> str | None:
        ring_m = physics.pose("ring", "peg")[:3, 3]
        miss_m = np.linalg.norm(ring_m[:2] - _PEG_XY_M)
        if miss_m > _BORE_M or ring_m[2] > _PEG_TOP_M - _DEPTH_M:
            return f"the ring is not down over the peg, and {1000 * miss_m:.1f} mm off its axis"
        return None
