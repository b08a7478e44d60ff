"""Verdicts from the simulator's ground truth."""

from ..sim.physics import Physics
from ..sim.tasks.task import Task


def judge(task: Task, physics: Physics) -> str | None:
    """Why the task is not done, or None. What the policy believes plays no part."""
    return "the arm made a protective stop" if physics.stopped else task.failure(physics)
