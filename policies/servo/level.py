"""Pictures as a level camera, one that looks straight down, would have taken them.

A level point is a complex number: a ray's horizontal offset per metre of drop, counter-clockwise
seen from above. A horizontal surface then moves between any two views by a similarity, `Warp`,
however the real camera is tilted.
"""

import cmath
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Array, Image, Mask, Pose
from ...core.geometry import project


@dataclass(frozen=True)
class Warp:
    """Takes a reference point z, measured from the object's anchor, to `spin * z + anchor`."""

    spin: complex
    anchor: complex

    @property
    def scale(self) -> float:
        """The reference's height above the object, over the live height."""
        return abs(self.spin)

    @property
    def turn_rad(self) -> float:
        """The turn about the base's z axis that the camera still has to make."""
        return cmath.phase(self.spin)

    def after(self, spin: complex, shift: complex) -> Warp:
        """This warp, applied to `spin * z + shift`."""
        return Warp(self.spin * spin, self.anchor + self.spin * shift)


@dataclass(frozen=True)
class Canvas:
    """A small picture of the reference's level plane, with the anchor at the pixel `origin`."""

    px_per_unit: float
    origin: complex
    width_px: int
    height_px: int


def down_direction(base_T_camera: Pose) -> Array:
    """Gravity's direction in the camera's frame."""
    return np.asarray(-base_T_camera[2, :3] / np.linalg.norm(base_T_camera[2, :3]))


class LevelCamera:
    """A camera of fixed tilt."""

    def __init__(self, K: Array, down: Array) -> None:
        self.down = down
        self._camera_R_level = Rotation.align_vectors([down], [[0, 0, 1]])[0].as_matrix()
        self._pixel_H_level = K @ self._camera_R_level @ np.diag([1, -1, 1])
        self.level_H_pixel = np.linalg.inv(self._pixel_H_level)

    def heading_rad(self, base_T_camera: Pose) -> float:
        """The direction of the level plane's real axis in the base frame."""
        x, y, _ = base_T_camera[:3, :3] @ self._camera_R_level[:, 0]
        return float(np.arctan2(y, x))

    def measure(self, mask: Mask) -> tuple[complex, float]:
        """The centroid and the area, in the level plane, of a mask that is not empty."""
        rows, columns = np.nonzero(mask)
        x, y, drop = self.level_H_pixel @ np.stack([columns, rows, np.ones_like(rows)])
        drop = np.maximum(drop, 0.05)  # a ray near the horizon meets no table
        areas = abs(np.linalg.det(self.level_H_pixel)) / drop**3
        return complex(np.average((x + 1j * y) / drop, weights=areas)), float(areas.sum())

    def outline(self, mask: Mask) -> Array:
        """Level points along a mask's outer boundaries."""
        found, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        pixels = np.concatenate(found)[:, 0]
        points = project(self.level_H_pixel, np.column_stack([pixels, np.ones(len(pixels))]))
        return np.asarray(points @ [1, 1j])

    def pixel_H_canvas(self, canvas: Canvas, warp: Warp) -> Array:
        step = warp.spin / canvas.px_per_unit
        corner = warp.anchor - step * canvas.origin
        level_H_canvas = [
            [step.real, -step.imag, corner.real],
            [step.imag, step.real, corner.imag],
            [0, 0, 1],
        ]
        return np.asarray(self._pixel_H_level @ level_H_canvas)


class Picture:
    """An image or a mask, from which canvases are cut without aliasing."""

    def __init__(self, camera: LevelCamera, pixels: Image | Mask) -> None:
        self._camera = camera
        self._octaves = [pixels * np.uint8(255) if pixels.dtype == bool else pixels]

    @property
    def pixels(self) -> Array:
        return self._octaves[0]

    def cut(self, canvas: Canvas, warp: Warp) -> Array:
        """What lies under the warped canvas, as float32. The image's border is continued."""
        pixel_H_canvas = self._camera.pixel_H_canvas(canvas, warp)
        depth = abs(pixel_H_canvas[2] @ [canvas.origin.real, canvas.origin.imag, 1])
        pixels_per_step = np.sqrt(abs(np.linalg.det(pixel_H_canvas)) / max(depth, 1e-3) ** 3)
        octave = int(np.clip(np.log2(pixels_per_step) + 0.4, 0, 8))
        while len(self._octaves) <= octave:
            self._octaves.append(cv2.pyrDown(self._octaves[-1]))
        return cv2.warpPerspective(
            self._octaves[octave],
            np.diag([1, 1, 2.0**octave]) @ pixel_H_canvas,
            (canvas.width_px, canvas.height_px),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        ).astype(np.float32)

    def shows(self, canvas: Canvas, warp: Warp, points_px: Array) -> Mask:
        """Which of the canvas's points (complex) fall well inside the image."""
        points = np.column_stack([points_px.real, points_px.imag, np.ones(len(points_px))])
        pixels = project(self._camera.pixel_H_canvas(canvas, warp), points)
        height_px, width_px = self.pixels.shape[:2]
        return np.asarray(((pixels > 3) & (pixels < [width_px - 4, height_px - 4])).all(axis=1))


@dataclass(frozen=True, eq=False)
class Frame:
    """A live picture, and where it was taken in the base frame."""

    picture: Picture
    position_m: Array
    heading_rad: float
