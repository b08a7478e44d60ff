"""Slide a shovel that is fixed to the gripper under a small bag, and lift it."""

import numpy as np
from numpy.random import Generator

from ...core.geometry import make_pose
from ...core.objects.materials import plastic, printed
from ...core.objects.shapes import loft, moved, prism, rectangle
from ...core.scene import Material
from ..bodies import Body, box, hinge, hull
from ..physics import TABLE, Physics
from .props import handle
from .task import HANDLE_M, Target, Task, Waypoint

_BLADE_WIDTH_M, _BLADE_LENGTH_M, _HEEL_M = 0.028, 0.07, 0.055
_SLOPE_RAD = np.radians(5)
_CARRY_RAD = np.radians(-14)  # tipped back, so that the bag stays on
_BAG_M = (0.045, 0.055, 0.02)
_PRESS_M = 0.0025  # how far the blade is bent against the table
_LIFTED_M = 0.04


def _bag(rng: Generator) -> Body:
    """A filled pouch, rigid, which bulges over a smaller foot."""
    width_m, depth_m, height_m = _BAG_M
    swell = [(0, 0), (0.4, 0), (0.8, 0.15), (1, 0.45), (0.9, 0.75), (0.6, 0.95), (0, 1)]
    profile = np.array(swell) * [1, height_m]
    parts = loft(rectangle(width_m, depth_m, 0.012), profile, printed(rng)[0])
    return Body("bag", [hull(parts)], 0.03)


def _blade(material: Material) -> Body:
    """A thin wedge along y, away from the camera. A spring stands in for its flex."""
    length_m, width_m = _BLADE_LENGTH_M, _BLADE_WIDTH_M
    section_m = np.array([[0, 0], [0, length_m], [-0.002, 0]])
    wedge = moved(prism(section_m, width_m, material), (0, 0, -width_m / 2))
    wedge = moved(wedge, rotvec_rad=(0, -np.pi / 2, 0))
    spring = hinge((-1, 0, 0), 0, _SLOPE_RAD, stiffness=1.5, damping=0.02, armature=0.0005)
    tool_T_heel = make_pose((0, 0, _HEEL_M), (_SLOPE_RAD, 0, 0))
    return Body("blade", [hull(wedge).with_friction(0.1)], 0.01, tool_T_heel, spring)


class Scoop(Task):
    tip_m = (0, _BLADE_LENGTH_M, _HEEL_M + _BLADE_LENGTH_M * np.sin(_SLOPE_RAD))  # its edge
    opening_m = HANDLE_M

    def __init__(self, rng: Generator) -> None:
        material = plastic(rng)
        back = box((_BLADE_WIDTH_M, 0.003, 0.025), material).at((0, 0.003, _HEEL_M - 0.025))
        pieces = [handle(material, _HEEL_M - 0.005), back]
        self.fixed_tool = Body("shovel", pieces, 0.03, children=[_blade(material)])
        script = [
            Waypoint((0, 0.04, 0.09), 1.0),
            Waypoint((0, 0.04, -_PRESS_M), 0.9),
            Waypoint((0, -0.05, -_PRESS_M), 0.7),
            Waypoint((0, -0.05, 0.02), 0.4, tilt_rad=_CARRY_RAD),
            Waypoint((0, -0.05, 0.09), 0.7, tilt_rad=_CARRY_RAD),
            Waypoint((0, -0.05, 0.09), 0.5, tilt_rad=_CARRY_RAD),
        ]
        room_m = [(-0.08, 0.045), (0, 0.05), (0.08, 0.045)]
        self.targets = [Target(_bag(rng), script, 2, room_m)]

    def failure(self, physics: Physics) -> str | None:
        if physics.touching("bag", TABLE) or physics.pose("bag")[2, 3] < _LIFTED_M:
            return "the bag was not lifted"
        if not physics.touching("bag", "blade"):
            return "the bag is not on the shovel"
        return None
