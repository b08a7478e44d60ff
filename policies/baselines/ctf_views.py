"""Top views: frames resampled onto a level plane, at a scale that no height changes.

A view's frame lies on the plane under its centre, with the axes of a camera that looks down.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Array, Image, Pose
from ...core.geometry import invert, looking_down, make_pose, transform_points
from ...core.images import resize

CROP_PX = 64  # the side of the views that are trained on
_FRAME_PX = 120  # the shorter side to which frames are shrunk
_COARSE_PX, _FINE_PX = 48, 96  # across the shorter side of what is seen from the bottleneck
_LARGEST_PX = 256


def planar(x_m: float, y_m: float, yaw_rad: float) -> Pose:
    return make_pose((x_m, y_m, 0), (0, 0, yaw_rad))


def yaw_of(pose: Pose) -> float:
    return float(np.arctan2(pose[1, 0], pose[0, 0]))


@dataclass(frozen=True, eq=False)
class SmallCamera:
    """The wrist camera, with its frames shrunk."""

    K: Array
    size_px: tuple[int, int]  # width, height

    @classmethod
    def of(cls, K: Array, image: Image) -> SmallCamera:
        full_px = np.array(image.shape[1::-1])
        width_px, height_px = (full_px * _FRAME_PX / full_px.min()).round().astype(int).tolist()
        x, y = np.array([width_px, height_px]) / full_px
        shrinking = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return cls(shrinking @ K, (width_px, height_px))

    @property
    def centre_px(self) -> Array:
        return (np.array(self.size_px) - 1) / 2

    def shrink(self, image: Image) -> Image:
        return resize(image, *self.size_px)

    def on_plane(self, base_T_camera: Pose, pixels: ArrayLike, height_m: float) -> Array:
        """The points (..., 3) of the base frame at this height that pixels (..., 2) show."""
        rays = np.insert(np.asarray(pixels, float), 2, 1, axis=-1) @ np.linalg.inv(self.K).T
        depths_m = (height_m - base_T_camera[2, 3]) / (rays @ base_T_camera[2, :3])
        return transform_points(base_T_camera, rays * depths_m[..., None])

    def view_at(self, base_T_camera: Pose, pixel: ArrayLike, height_m: float) -> Pose:
        """base_T_view of the view about a pixel, which is as upright as the frame."""
        return looking_down(self.on_plane(base_T_camera, pixel, height_m), yaw_of(base_T_camera))

    def footprint_m(self, base_T_camera: Pose, height_m: float) -> float:
        """The width of a pixel at this height."""
        return float((base_T_camera[2, 3] - height_m) / self.K[1, 1])

    def pixels_m(self, base_T_bottleneck: Pose, height_m: float) -> tuple[float, float]:
        """The scales of the coarse and fine views, given the camera's pose at the bottleneck."""
        seen_m = _FRAME_PX * self.footprint_m(base_T_bottleneck, height_m)
        return seen_m / _COARSE_PX, seen_m / _FINE_PX

    def whole_size_px(self, base_T_camera: Pose, height_m: float, pixel_m: float) -> list[int]:
        """Of the view that holds all of a frame."""
        size_px = np.array(self.size_px) * self.footprint_m(base_T_camera, height_m) / pixel_m
        return [int(side_px) for side_px in size_px.round().clip(CROP_PX, _LARGEST_PX)]

    def top_view(
        self,
        frame: Image,
        base_T_camera: Pose,
        base_T_view: Pose,
        pixel_m: float,
        size_px: ArrayLike = (CROP_PX, CROP_PX),
    ) -> Image:
        """Where the frame ends, its border goes on."""
        width_px, height_px = np.asarray(size_px).tolist()
        if (shrinking := pixel_m / self.footprint_m(base_T_camera, base_T_view[2, 3])) > 1.5:
            frame = cv2.GaussianBlur(frame, (5, 5), 0.35 * shrinking)  # or texture would alias
        from_pixels = np.array([[1, 0, (1 - width_px) / 2], [0, 1, (1 - height_px) / 2], [0, 0, 1]])
        from_plane = (invert(base_T_camera) @ base_T_view)[:3, [0, 1, 3]] * [pixel_m, pixel_m, 1]
        return cv2.warpPerspective(
            frame,
            self.K @ from_plane @ from_pixels,
            (width_px, height_px),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
