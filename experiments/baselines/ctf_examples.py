"""Training examples for Coarse-to-Fine imitation: top views of the object, with its pose in them.

While pictures are collected, the table's pattern and the shadows tell the pose as well as the
object does. In a trial they do not, so each example has others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ...core.arrays import Array, Image
from ...core.geometry import invert, transform_points
from ...datamodules.augment import photographed
from ...networks.crops import similarity
from ...policies.baselines.ctf_views import CROP_PX, SmallCamera, planar
from .ctf_pictures import Face, Picture, spread_out

_SHIFT_PX = 18  # of the object from the centre
_CENTRE_PX = np.full(2, (CROP_PX - 1) / 2)
_KEPT = (0.95, 1.3)  # the size of what is kept around the object, over that of its outline
_SWATCHES, _NARROWEST_PX = 200, 4
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class Swatch:
    """A piece of a frame without the object."""

    image: Image
    pixel_m: float


def table_swatches(camera: SmallCamera, face: Face, pictures: Sequence[Picture]) -> list[Swatch]:
    """Of some pictures, the widest strip beside the object."""
    swatches = []
    for picture in spread_out(pictures, _SWATCHES):
        outline, frame = face.outline_px(camera, picture), picture.frame
        box = outline.mean(axis=0) + 1.4 * (outline - outline.mean(axis=0))
        box = box.clip(_NARROWEST_PX, np.array(camera.size_px) - _NARROWEST_PX).astype(int)
        (left, top), (right, bottom) = box.min(axis=0), box.max(axis=0)
        strips = frame[:, :left], frame[:, right:], frame[:top], frame[bottom:]
        widest = max(strips, key=lambda strip: min(strip.shape[:2]))
        pixel_m = camera.footprint_m(picture.base_T_camera, face.base_T_object[2, 3])
        swatches.append(Swatch(widest.copy(), pixel_m))
    return swatches


@dataclass(frozen=True, eq=False)
class Examples:
    camera: SmallCamera
    face: Face
    pictures: Sequence[Picture]
    swatches: Sequence[Swatch]  # none leaves the table as it is
    pixel_m: float
    turn_rad: float  # the most by which the object is turned in a view

    def batch(self, rng: Generator, size: int) -> tuple[Array, Array]:
        """Views (B, H, W, 3), and the object's x_px, y_px and yaw_rad in each."""
        shifts_px = rng.uniform(-_SHIFT_PX, _SHIFT_PX, (size, 2))
        poses = np.c_[shifts_px, rng.uniform(-self.turn_rad, self.turn_rad, size)]
        return np.array([self._view(rng, *pose) for pose in poses]), poses.astype(np.float32)

    def _view(self, rng: Generator, x_px: float, y_px: float, yaw_rad: float) -> Image:
        picture = self.pictures[rng.integers(len(self.pictures))]
        view_T_object = planar(x_px * self.pixel_m, y_px * self.pixel_m, yaw_rad)
        base_T_view = self.face.base_T_object @ invert(view_T_object)
        view = self.camera.top_view(picture.frame, picture.base_T_camera, base_T_view, self.pixel_m)
        middle_px = _CENTRE_PX + np.array([x_px, y_px])
        spokes_px = transform_points(view_T_object, self.face.outline_m)[:, :2] / self.pixel_m
        spokes_px -= (x_px, y_px)
        radius_px = float(np.linalg.norm(spokes_px, axis=1).mean())
        if self.swatches:
            view = _with_sheen(view, rng)
            table = self._table(rng)
            table = _shaded(table, middle_px + spokes_px + rng.normal(0, radius_px / 4, 2), rng)
            # Off-centre, so that the seam does not give the pose away.
            kept_px = middle_px + rng.uniform(*_KEPT) * spokes_px + rng.normal(0, radius_px / 12, 2)
            kept = _filled(kept_px) / np.float32(255)
            view = cv2.blendLinear(view, table, kept, 1 - kept)
        for size_px in (radius_px / 2, CROP_PX / 2):  # shadows of the object's parts, and the arm's
            if rng.random() < 0.5:
                around_px = middle_px + rng.normal(0, size_px, 2)
                view = _shaded(view, around_px + rng.normal(0, size_px, (3, 2)), rng)
        tinted = cv2.transform(view, np.diag(np.exp(rng.normal(-0.07, 0.05, 3))))
        return photographed(tinted, np.zeros(view.shape[:2], np.uint8), rng)

    def _table(self, rng: Generator) -> Image:
        swatch = self.swatches[rng.integers(len(self.swatches))]
        image, scale = swatch.image, swatch.pixel_m / self.pixel_m * rng.uniform(0.9, 1.1)
        if scale < 0.6:
            image = cv2.GaussianBlur(image, (5, 5), 0.35 / scale)
        source_px = rng.uniform(0.3, 0.7, 2) * image.shape[1::-1]
        warp = similarity(source_px, _CENTRE_PX, rng.uniform(-np.pi, np.pi), scale)
        return cv2.warpAffine(image, warp, (CROP_PX, CROP_PX), borderMode=cv2.BORDER_REFLECT)


def _filled(polygon_px: Array) -> Array:
    """A convex polygon's cover of each pixel, from 0 to 255."""
    corners = (polygon_px * 2**_SUBPIXEL_BITS).astype(np.int32)
    cover = np.zeros((CROP_PX, CROP_PX), np.uint8)
    return cv2.fillConvexPoly(cover, corners, (255,), cv2.LINE_AA, _SUBPIXEL_BITS)


def _shaded(view: Image, polygon_px: Array, rng: Generator) -> Image:
    lit = cv2.convertScaleAbs(_filled(polygon_px), alpha=-rng.uniform(0.05, 0.4), beta=255)
    return cv2.multiply(view, cv2.cvtColor(lit, cv2.COLOR_GRAY2RGB), scale=1 / 255)


def _with_sheen(view: Image, rng: Generator) -> Image:
    """A glossy object turns paler or darker than its table when a lamp moves."""
    return cv2.addWeighted(view, rng.uniform(0.85, 1.1), view, 0, rng.normal(0, 12))
