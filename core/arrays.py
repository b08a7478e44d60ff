"""Names for the arrays that cross module boundaries."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# The element type is left open because OpenCV's and MuJoCo's signatures do not keep it.
Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]  # HxWx3 uint8 RGB
Mask: TypeAlias = NDArray[Any]  # HxW bool
Pose: TypeAlias = NDArray[Any]  # 4x4 rigid transform, metres; a_T_b maps points in b to a
