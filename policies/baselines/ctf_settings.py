"""Settings of Coarse-to-Fine imitation."""

from dataclasses import dataclass

from ...configs.loader import check_range


@dataclass
class CtfSettings:
    minutes: float = 40.0  # of the robot's time, in which it collects pictures
    turn_deg: float = 45.0  # the most by which the wrist turns meanwhile, either way
    steps: int = 6000  # of training, for each of the two networks
    swap_table: bool = True  # train with other parts of the table around the object
    corrections: int = 5  # in the last inch

    def __post_init__(self) -> None:
        check_range("ctf.minutes", self.minutes, 0.1, 600)
        # Beyond 90, the short way between two turns could wind the wrist up.
        check_range("ctf.turn_deg", self.turn_deg, 0, 85)
        check_range("ctf.steps", self.steps, 1, 1_000_000)
        check_range("ctf.corrections", self.corrections, 0, 100)
