"""Knock a nail into its hole with a hammer that is fixed to the gripper."""

from numpy.random import Generator

from ...core.geometry import make_pose
from ...core.objects.materials import plastic
from ..bodies import Body, box, cylinder, slide
from ..physics import Physics
from .props import handle, printed_box
from .task import HANDLE_M, Target, Task, Waypoint

_BLOCK_M = 0.03
_NAIL_XY_M = (0.022, -0.008)
_TRAVEL_M, _HEAD_M = 0.02, 0.004
_DRIVEN_M = 0.015  # of the travel, for success
_FACE_RADIUS_M, _HEAD_RADIUS_M = 0.008, 0.006


class Hammer(Task):
    tip_m = (0, -0.04, 0.06)
    opening_m = HANDLE_M

    def __init__(self, rng: Generator) -> None:
        wood, paint = plastic(rng), plastic(rng)
        hammer = [
            handle(wood, 0.04),
            box((0.01, 0.04, 0.01), wood).at((0, -0.02, 0.03)),
            cylinder(_FACE_RADIUS_M, 0.045, plastic(rng)).at((0, self.tip_m[1], 0.015)),
        ]
        self.fixed_tool = Body("hammer", hammer, 0.08)
        nail = Body(
            "nail",
            [
                cylinder(0.003, _TRAVEL_M, paint),
                cylinder(_HEAD_RADIUS_M, _HEAD_M, paint).at((0, 0, _TRAVEL_M)),
            ],
            0.005,
            make_pose((*_NAIL_XY_M, _BLOCK_M)),
            slide((0, 0, -1), 0, _TRAVEL_M, frictionloss=8, armature=0.2),
        )
        block = printed_box(rng, (rng.uniform(0.085, 0.11), rng.uniform(0.055, 0.07), _BLOCK_M))
        top_m = _BLOCK_M + _TRAVEL_M + _HEAD_M
        script = [Waypoint((*_NAIL_XY_M, top_m + 0.025), 1.2)]
        for depth_m in (0.009, (_DRIVEN_M + _TRAVEL_M) / 2):
            script.append(Waypoint((*_NAIL_XY_M, top_m - depth_m), 0.5))
            script.append(Waypoint((*_NAIL_XY_M, top_m + 0.025), 0.5))
        self.targets = [Target(Body("block", [block], 0.3, children=[nail]), script)]

    def failure(self, physics: Physics) -> str | None:
        driven_m = physics.joint("nail")
        if driven_m < _DRIVEN_M:
            return f"the nail went in {1000 * driven_m:.1f} mm of {1000 * _DRIVEN_M:.0f}"
        return None
