"""The simulator's tasks by name, and its settings. Reading them needs no MuJoCo."""

from dataclasses import dataclass
from pathlib import Path

from ..configs.loader import check_choice, check_range
from ..core.errors import ShowonceError

# Each of the wrist camera's is a file in tasks/, with a class of that name.
PAPER_TASK_NAMES = ("hammer", "lift_drop", "scoop", "draw", "place", "insert", "grasp")
WRIST_TASK_NAMES = (*PAPER_TASK_NAMES, "stack", "reach")
REARRANGE = "rearrange"
SORT = "sort"
MASK_NOISES = {  # whether masks are warped, and how many artefacts a live one gets
    "perfect": (False, 0),
    "perlin": (True, 0),
    **{f"extra{count}": (True, count) for count in (1, 2, 3)},
}


@dataclass
class Imperfections:
    """Ways in which the simulated robot is as flawed as a real one, and how it is set up."""

    noise: bool = True  # in the pixels, the exposure and the reported pose
    latency: bool = True  # each frame arrives one tick late
    lighting: bool = True  # each trial is lit differently from the demonstration
    hand_eye: bool = True  # the camera is about 1.5 mm and 0.5 degrees from where it is believed
    wrist_width_px: int = 640  # of the wrist camera's 4:3 picture: 160, 320, 640 or 1280
    arm: Path | None = None  # an MJCF file; default: a UR5e
    flange: str | None = None  # its site or body for the gripper; default: attachment_site
    max_yaw_deg: float = 180.0  # a wrist task's objects are turned by up to this, either way
    true_masks: str | None = None  # in the segmenter's place: perfect, perlin, or extra1 to extra3

    def __post_init__(self) -> None:
        check_choice("sim.wrist_width_px", str(self.wrist_width_px), ("160", "320", "640", "1280"))
        check_range("sim.max_yaw_deg", self.max_yaw_deg, 0, 180)
        if self.true_masks is not None:
            check_choice("sim.true_masks", self.true_masks, list(MASK_NOISES))
        if self.flange is not None and self.arm is None:
            raise ShowonceError("sim.flange names a part of sim.arm=FILE, so give that too.")
        if self.arm is not None:
            from .mjcf_arm import load_arm

            load_arm(self.arm, self.flange)  # so that an unfit file is refused before a run begins
