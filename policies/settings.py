"""Settings of the wrist camera's policies."""

import math
from dataclasses import dataclass

from ..configs.loader import check_range
from ..core.errors import ShowonceError

REPLAYS = ("poses", "velocities")


@dataclass
class DomeSettings:
    """The paper tries gains of 1, 3, 5 and 7 times its base, and does not give its thresholds."""

    gain: float = 5.0  # times the paper's base gains
    threshold_xy: float = 0.005  # of e_xy, as a share of the image's side
    threshold_scale: float = 0.02  # of e_s - 1
    threshold_deg: float = 2.0  # of e_r
    follow: bool = True  # track the object once it is found; false searches every whole frame
    tie_iou: float = 0.04  # dome_h takes the least of the turns that match this nearly as well

    def __post_init__(self) -> None:
        check_range("dome.tie_iou", self.tie_iou, 0, 1)
        for name in ("gain", "threshold_xy", "threshold_scale", "threshold_deg"):
            if not 0 < getattr(self, name) < math.inf:
                raise ShowonceError(f"dome.{name} must be a finite number above 0.")
