"""Counts the grasps of a simulated trial, by what the simulator knows."""

from ..sim.world import World
from .counts import Counts, count
from .loop import Tick

_LIFTED_M = 0.01


class GraspWitness:
    """A grasp begins when the fingers go down, and holds if they then lift an object.

    A retry is another grasp, and so is that of an object which is cleared from a goal.
    """

    def __init__(self, world: World) -> None:
        self._physics = world.physics
        self._bodies = [target.body.name for target in world.setup.task.targets]
        self._grasps: list[tuple[int, bool]] = []  # the plan's move, and whether it held
        self._heights_m: dict[str, float] | None = None  # when the current grasp began

    def __call__(self, tick: Tick) -> None:
        phase, physics = tick.action.phase, self._physics
        if self._heights_m is None:
            if phase == "grasp":
                self._heights_m = {body: physics.pose(body)[2, 3] for body in self._bodies}
                self._grasps.append((tick.action.stage, False))  # stands if a fault ends the trial
        elif phase not in ("grasp", "lift"):
            held = any(
                physics.fingers_on(body) and physics.pose(body)[2, 3] > height_m + _LIFTED_M
                for body, height_m in self._heights_m.items()
            )
            self._grasps[-1], self._heights_m = (self._grasps[-1][0], held), None

    def counts(self) -> Counts:
        return {
            "grasps": count(held for _, held in self._grasps),
            "first_move_grasps": count(held for move, held in self._grasps if move == 0),
            "later_move_grasps": count(held for move, held in self._grasps if move > 0),
        }
