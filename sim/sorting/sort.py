"""The task `sort`: drop the held object into one bin of several."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import shapely

from ...core.arrays import Array
from ...core.geometry import make_pose, transform_points
from ...core.objects.bins import Bin
from ...core.scene import Model
from ..bodies import Body, hidden_hull, hull
from ..manipulator import FINGER_REACH_M
from ..physics import STEP_S, TABLE, Physics
from ..tasks.grasp import narrow_side_to_the_fingers
from ..tasks.props import tilt_rad
from ..tasks.task import Target, Task

GOAL, HELD = "goal", "held"  # bodies
UPRIGHT_RAD = np.radians(10)
_REST_S, _REST_M = 0.3, 0.003  # an object at rest moves less than this far in this time
_BIN_KG, _OBJECT_KG = 0.15, 0.04
_HANG_M = 0.02  # the fingers are at most this far up a tall object


def _body(name: str, thing: Bin | Model) -> Body:
    if isinstance(thing, Model):
        return Body(name, [hull(thing.parts)], _OBJECT_KG)
    solid = map(hidden_hull, thing.convex_pieces_m())
    return Body(name, [hull(thing.model.parts).decorative(), *solid], _BIN_KG)


class Sort(Task):
    """Everything on the table is loose. The targets are `goal`, and then the `others`."""

    def __init__(self, goal: Bin, others: Sequence[Bin | Model], carried: Model) -> None:
        things = {GOAL: goal} | {f"other{number}": thing for number, thing in enumerate(others)}
        self.targets = [Target(_body(name, thing), ()) for name, thing in things.items()]
        self._bins = {name: thing for name, thing in things.items() if isinstance(thing, Bin)}
        model = narrow_side_to_the_fingers(carried)
        self._corners_m, (width_m, _, height_m) = model.vertices_m, model.extents_m
        hang_m = np.clip(height_m / 2, FINGER_REACH_M, _HANG_M)
        self.held = _body(HELD, model).placed(make_pose((0, 0, hang_m), (np.pi, 0, 0)))
        self.opening_m, self._middle_m = width_m, np.array([0, 0, height_m / 2])
        self._track_m: deque[Array] = deque(maxlen=round(_REST_S / STEP_S))

    def watch(self, physics: Physics) -> None:
        self._track_m.append(self._middle_in(TABLE, physics))

    def errors(self, physics: Physics) -> list[tuple[float, float]]:
        """The object's distance from the bin's axis, and the largest lean of any bin."""
        distance_m = float(np.linalg.norm(self._middle_in(GOAL, physics)[:2]))
        return [(distance_m, self._lean_rad(physics))]

    def failure(self, physics: Physics) -> str | None:
        if physics.fingers_on(HELD):
            return "the object was not released"
        if self._lean_rad(physics) > UPRIGHT_RAD:
            return "a bin was knocked over"
        name = next((name for name in self._bins if self._is_over(name, physics)), None)
        if name is None or physics.touching(HELD, TABLE):
            return "the object is in no bin"
        if name != GOAL:
            return f"the object is in another bin, a {self._bins[name].shape} one"
        lowest_m = transform_points(physics.pose(HELD, name), self._corners_m)[:, 2].min()
        if lowest_m > self._bins[name].height_m - 0.0005 and physics.touching(HELD, name):
            return "the object lies on the bin's rim"
        if np.linalg.norm(np.ptp(self._track_m, axis=0)) > _REST_M:
            return "the object has not come to rest"
        return None

    def _middle_in(self, frame: str, physics: Physics) -> Array:
        return transform_points(physics.pose(HELD, frame), self._middle_m)

    def _is_over(self, name: str, physics: Physics) -> bool:
        x_m, y_m, _ = self._middle_in(name, physics)
        return bool(shapely.contains_xy(shapely.Polygon(self._bins[name].mouth_m), x_m, y_m))

    def _lean_rad(self, physics: Physics) -> float:
        return max(tilt_rad(physics.pose(name)) for name in self._bins)
