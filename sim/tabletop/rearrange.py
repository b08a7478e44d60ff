"""The task `rearrange`: make a person's moves on a table where everything has a new place."""

import numpy as np

from ..physics import TABLE, Physics
from ..tasks.props import tilt_rad
from ..tasks.task import Target, Task
from .scenario import Goal, Scenario

TOLERANCE_M, UPRIGHT_RAD = 0.03, np.radians(10)


def body_name(item: int | None) -> str:
    return TABLE if item is None else f"item{item}"


class Rearrange(Task):
    """Every item is loose. An item that is moved twice is judged by its last goal."""

    def __init__(self, scenario: Scenario, distractors: bool) -> None:
        items = scenario.items if distractors else scenario.items[: scenario.cast_size]
        self._names = [item.model.name for item in scenario.items]
        self._goals = list({goal.item: goal for goal in scenario.goals}.values())
        self.targets = [Target(i.body(body_name(n)), ()) for n, i in enumerate(items)]

    def errors(self, physics: Physics) -> list[tuple[float, float]]:
        """Each moved item's distance from its goal and its tilt, in metres and radians."""
        return [_errors(goal, physics) for goal in self._goals]

    def failure(self, physics: Physics) -> str | None:
        return next(filter(None, (self._failure(goal, physics) for goal in self._goals)), None)

    def _failure(self, goal: Goal, physics: Physics) -> str | None:
        name, body = self._names[goal.item], body_name(goal.item)
        distance_m, lean_rad = _errors(goal, physics)
        if physics.fingers_on(body):
            return f"the {name} was not released"
        if lean_rad > UPRIGHT_RAD:
            return f"the {name} is not upright: it leans by {np.degrees(lean_rad):.0f} degrees"
        if distance_m > TOLERANCE_M:
            return f"the {name} is {1000 * distance_m:.0f} mm from its goal"
        if not physics.touching(body, body_name(goal.support)):
            support = "table" if goal.support is None else self._names[goal.support]
            return f"the {name} does not rest on the {support}"
        return None


def _errors(goal: Goal, physics: Physics) -> tuple[float, float]:
    body = body_name(goal.item)
    offset_m = (physics.pose(body, body_name(goal.support)) - goal.frame_T_item)[:3, 3]
    return float(np.linalg.norm(offset_m)), tilt_rad(physics.pose(body))
