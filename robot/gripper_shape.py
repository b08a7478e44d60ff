"""The room that a parallel gripper takes. Its fingers close along the tool's x."""

from dataclasses import dataclass

# x0, y0, x1, y1 in the tool frame, and how far behind that frame the block begins.
type Block = tuple[float, float, float, float, float]


@dataclass(frozen=True)
class GripperShape:
    max_opening_m: float
    finger_m: tuple[float, float]  # thickness and width
    finger_reach_m: float  # past the tool frame
    housings_m: tuple[Block, ...]  # the palm, and whatever else moves with the tool

    @property
    def palm_depth_m(self) -> float:
        return min(block[4] for block in self.housings_m)

    def blocks_m(self, opening_m: float) -> list[Block]:
        """The housings, and the fingers with all that lies between them."""
        x_m, y_m = opening_m / 2 + self.finger_m[0], self.finger_m[1] / 2
        return [(-x_m, -y_m, x_m, y_m, -self.finger_reach_m), *self.housings_m]
