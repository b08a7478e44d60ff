"""Lift a container's hinged lid with the fingertips, and drop the ball that they hold inside."""

import numpy as np
from numpy.random import Generator

from ...core.geometry import make_pose
from ...core.objects.materials import plastic, printed
from ...core.scene import Material
from ..bodies import Body, Piece, ball, box, hinge
from ..physics import Physics
from .task import OPEN, Target, Task, Waypoint

_WIDTH_M, _DEPTH_M, _HEIGHT_M = 0.08, 0.06, 0.045
_MOUTH_M, _BALL_RADIUS_M = 0.025, 0.01
_LID_M = _DEPTH_M + 0.012  # from the hinge to the lip, which overhangs the front
_TILT_RAD = np.radians(40)


def _container(material: Material) -> list[Piece]:
    """A floor, and four thick walls around a square mouth."""
    pieces = [box((_WIDTH_M, _DEPTH_M, 0.004), material)]
    side_m, end_m = (_WIDTH_M - _MOUTH_M) / 2, (_DEPTH_M - _MOUTH_M) / 2
    for sign in (1, -1):
        side = box((side_m, _DEPTH_M, _HEIGHT_M - 0.004), material)
        end = box((_MOUTH_M, end_m, _HEIGHT_M - 0.004), material)
        pieces.append(side.at((sign * (_MOUTH_M + side_m) / 2, 0, 0.004)))
        pieces.append(end.at((0, sign * (_MOUTH_M + end_m) / 2, 0.004)))
    return pieces


def _under_the_lip(opened_deg: float, duration_s: float) -> Waypoint:
    """The hinge is at the +y edge, so that the camera tilts up and away from the table."""
    reach_m, angle_rad = _LID_M - 0.004, np.radians(opened_deg)
    y_m = _DEPTH_M / 2 - reach_m * np.cos(angle_rad)
    return Waypoint((0, y_m, _HEIGHT_M + reach_m * np.sin(angle_rad)), duration_s, None, _TILT_RAD)


class LiftDrop(Task):
    opening_m = 2 * _BALL_RADIUS_M

    def __init__(self, rng: Generator) -> None:
        self.held = Body("ball", [ball(_BALL_RADIUS_M, plastic(rng))], 0.01)
        material = plastic(rng)
        panel = box((_WIDTH_M, _LID_M, 0.004), material, printed(rng)[0]).with_friction(0.2)
        lid = Body(
            "lid",
            [panel.at((0, -_LID_M / 2, 0))],
            0.015,
            make_pose((0, _DEPTH_M / 2, _HEIGHT_M)),
            hinge((-1, 0, 0), 0, np.radians(135), damping=0.0005, armature=0.0001),
        )
        front_m, mouth = _DEPTH_M / 2 - _LID_M - 0.02, (0, 0, _HEIGHT_M + 0.014)
        script = [
            Waypoint((0, front_m, 0.1), 1.4, tilt_rad=_TILT_RAD),
            Waypoint((0, front_m, _HEIGHT_M - 0.02), 0.7, tilt_rad=_TILT_RAD),
            Waypoint((0, front_m + 0.018, _HEIGHT_M - 0.02), 0.3, tilt_rad=_TILT_RAD),
            _under_the_lip(25, 0.5),
            _under_the_lip(60, 0.5),
            _under_the_lip(100, 0.5),
            Waypoint((0, 0, _HEIGHT_M + 0.05), 1.1),
            Waypoint(mouth, 0.5),
            Waypoint(mouth, 0.6, OPEN / 2),
            Waypoint((0, 0, _HEIGHT_M + 0.06), 0.5),
        ]
        container = Body("container", _container(material), 0.3, children=[lid])
        self.targets = [Target(container, script, room_m=[(-0.11, 0.08), (0.02, 0.08)])]

    def failure(self, physics: Physics) -> str | None:
        x_m, y_m, z_m = physics.pose("ball", "container")[:3, 3]
        if max(abs(x_m), abs(y_m)) < _MOUTH_M / 2 and z_m < _HEIGHT_M - _BALL_RADIUS_M:
            return None
        if physics.joint("lid") < np.pi / 2:
            return "the lid was not opened"
        return "the ball is not in the container"
