"""What a servo answers to each frame."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from ...core.arrays import Array, Mask


class ServoStatus(StrEnum):
    """All but MOVING are final."""

    MOVING = "moving"
    ALIGNED = "aligned"
    NOT_FOUND = "not_found"
    AMBIGUOUS = "ambiguous"


@dataclass(frozen=True, eq=False)
class ServoCommand:
    """A twist to hold until the next frame, zero once the status is final.

    The twist is vx vy vz wx wy wz in the camera's frame, in m/s and rad/s. The mask shows where
    the servo takes the object to be, and the reason says what it is doing or why it stopped.
    """

    twist: Array = field(default_factory=lambda: np.zeros(6))
    status: ServoStatus = ServoStatus.MOVING
    mask: Mask | None = None
    reason: str = ""


class Stop(Exception):
    """Ends a trial with a final status, from wherever the evidence for it turns up."""

    def __init__(self, status: ServoStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status
