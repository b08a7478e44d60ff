"""Names for the arrays that cross module boundaries."""

from typing import Any

from numpy.typing import NDArray

# The element type is left open because OpenCV's and MuJoCo's signatures do not keep it.
type Array = NDArray[Any]
type Image = NDArray[Any]  # HxWx3 uint8 RGB
type Mask = NDArray[Any]  # HxW bool
type Pose = NDArray[Any]  # 4x4 rigid transform, metres; a_T_b maps points in b to a
