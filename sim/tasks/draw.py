"""Draw a triangle with a marker that is fixed to the gripper, on a sheet over 5 mm of sponge."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from ...core.geometry import make_pose, transform_points
from ...core.objects.materials import plastic, printed
from ...core.scene import Material
from ..bodies import Body, ball, box, cylinder, slide
from ..physics import Physics
from .props import handle
from .task import HANDLE_M, Target, Task, Waypoint

SPONGE_M = 0.005
_SHEET_M = (0.125, 0.095, 0.002)
_REST_M = 0.001 + SPONGE_M  # the sheet's underside, which never reaches the table
_FACE_M = _REST_M + _SHEET_M[2]
_CORNERS_M = np.array([[-0.025, -0.03], [0.025, -0.03], [0, 0.01], [-0.025, -0.03]])
_LINE_M = 0.005  # how far the ink may stray from the triangle
_NIB_RADIUS_M = 0.002
_WET_M = 0.0002  # a nib this close to the sheet marks it


def _sheet(rng: Generator) -> Body:
    """A white board in a coloured frame, with a printed strip along one edge."""
    width_m, depth_m, thickness_m = _SHEET_M
    white = Material((0.93, 0.93, 0.92), roughness=0.3)
    face = box((width_m - 0.012, depth_m - 0.034, 0.0002), white).at((0, -0.011, thickness_m))
    strip = box((width_m - 0.012, 0.02, 0.0002), printed(rng)[0]).at((0, 0.032, thickness_m))
    pieces = [box(_SHEET_M, plastic(rng)), face.decorative(), strip.decorative()]
    spring = slide((0, 0, -1), 0, SPONGE_M, stiffness=1000, damping=10, armature=0.02)
    return Body("sheet", pieces, 0.01, make_pose((0, 0, _REST_M)), spring)


class Draw(Task):
    tip_m = (0, 0, 0.07)
    opening_m = HANDLE_M

    def __init__(self, rng: Generator) -> None:
        material, nib_m = plastic(rng), self.tip_m[2] - _NIB_RADIUS_M
        barrel = cylinder(0.004, 0.02, material).at((0, 0, nib_m - 0.021))
        nib = ball(_NIB_RADIUS_M, Material((0.1, 0.1, 0.1))).at((0, 0, nib_m)).with_friction(0.15)
        self.fixed_tool = Body("marker", [handle(material, 0.05), barrel.decorative(), nib], 0.02)
        sponge = box((_SHEET_M[0] - 0.004, _SHEET_M[1] - 0.004, 0.001), Material((0.85, 0.75, 0.3)))
        start_x_m, start_y_m = _CORNERS_M[0]
        script = [Waypoint((start_x_m, start_y_m, 0.025), 1.2)]
        script += [Waypoint((x, y, _FACE_M - SPONGE_M / 2), 0.8) for x, y in _CORNERS_M]
        script.append(Waypoint((start_x_m, start_y_m, 0.06), 0.6))
        self.inked = _sheet(rng)
        board = Body("board", [sponge], 0.2, children=[self.inked])
        self.targets = [Target(board, script, room_m=[(0, 0.09)])]

    def watch(self, physics: Physics) -> None:
        # By distance, since a sliding contact in MuJoCo opens and closes from step to step.
        nib_m = transform_points(physics.pose("marker", "sheet"), self.tip_m)
        if (np.abs(nib_m) < np.array(_SHEET_M) * [0.5, 0.5, 1] + _WET_M).all():
            physics.ink_m.append(transform_points(physics.pose("marker", "board"), self.tip_m))

    def failure(self, physics: Physics) -> str | None:
        if not physics.ink_m:
            return "the marker never touched the sheet"
        ink_m = np.array(physics.ink_m)
        if ink_m[:, 2].min() < _FACE_M - SPONGE_M:
            return "the marker pressed the sponge flat"
        triangle_m = np.linspace(_CORNERS_M[:-1], _CORNERS_M[1:], 100).reshape(-1, 2)
        distances_m = cdist(ink_m[:, :2], triangle_m)
        if (stray_m := distances_m.min(axis=1).max()) > _LINE_M:
            return f"the line strays {1000 * stray_m:.1f} mm from the triangle"
        if distances_m.min(axis=0).max() > _LINE_M:
            return "the triangle has a gap"
        return None
