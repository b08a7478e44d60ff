"""A calibrated lens, and the one place where live pictures are undistorted."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..core.arrays import Array, Image
from ..core.errors import ShowonceError


@dataclass(frozen=True, eq=False)
class Lens:
    K: Array  # of raw and of undistorted pictures alike
    width_px: int
    height_px: int
    distortion: tuple[float, ...] = ()  # as OpenCV has it for the model
    model: str = "pinhole"

    def undistort(self, image: Image) -> Image:
        """Refuses another size, since a camera's other modes may be cropped."""
        height_px, width_px = image.shape[:2]
        if (width_px, height_px) != (self.width_px, self.height_px):
            raise ShowonceError(
                f"The camera gives {width_px}x{height_px} pictures, but was calibrated at "
                f"{self.width_px}x{self.height_px}. Set it to that size, or calibrate this one."
            )
        if self.model == "pinhole" and not any(self.distortion):
            return image
        # Repeating the border keeps black corners from looking like objects.
        return cv2.remap(image, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    @cached_property
    def _maps(self) -> tuple[Array, Array]:
        make = (cv2.fisheye if self.model == "fisheye" else cv2).initUndistortRectifyMap
        size_px = (self.width_px, self.height_px)
        x, y = make(self.K, np.array(self.distortion), np.eye(3), self.K, size_px, cv2.CV_32FC1)
        return x, y
