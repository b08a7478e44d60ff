"""Cuts an object out of an image, at a size that does not depend on its distance."""

import cv2
import numpy as np

from ..core.arrays import Array, Image, Mask

_GREY = 118


def enclosing_circle_px(mask: Mask) -> tuple[Array, float]:
    """Centre (x, y) and radius about a mask that is not empty."""
    outlines, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    centre_px, radius_px = cv2.minEnclosingCircle(np.concatenate(outlines))
    return np.array(centre_px), radius_px + 0.5


def with_alpha(image: Image, mask: Mask) -> Array:
    """HxWx4 uint8, with the mask last."""
    picture = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    picture[..., 3] = mask * np.uint8(255)
    return picture


def similarity(source_px: Array, destination_px: Array, turn_rad: float, scale: float) -> Array:
    """The 2x3 warp that turns clockwise and scales about one point, and moves it to another."""
    warp = cv2.getRotationMatrix2D(source_px.tolist(), -np.degrees(turn_rad), scale)
    warp[:, 2] += destination_px - source_px
    return np.asarray(warp)


def square_crop(
    picture: Array, centre_px: Array, radius_px: float, size_px: int, turn_rad: float = 0.0
) -> Array:
    """The square about a circle, turned clockwise. What lies beyond the picture is zero."""
    low = np.maximum(centre_px - 1.5 * radius_px - 2, 0).astype(int)
    high = (centre_px + 1.5 * radius_px + 3).astype(int)
    window, scale = picture[low[1] : high[1], low[0] : high[0]], size_px / (2 * radius_px)
    centre_px = centre_px - low
    while scale < 0.6 and min(window.shape[:2]) > 1:  # a warp alone would alias
        window, centre_px, scale = cv2.pyrDown(window), centre_px / 2, scale * 2
    warp = similarity(centre_px, np.full(2, (size_px - 1) / 2), turn_rad, scale)
    return cv2.warpAffine(window, warp, (size_px, size_px))


def object_crop(image: Image, mask: Mask, size_px: int, turn_rad: float = 0.0) -> Array:
    """The object alone on grey, filling a square: RGB and its mask, uint8."""
    centre_px, radius_px = enclosing_circle_px(mask)
    crop = square_crop(with_alpha(image, mask), centre_px, 1.06 * radius_px, size_px, turn_rad)
    alpha = crop[..., 3] / np.float32(255)
    on_grey = cv2.blendLinear(crop, np.full_like(crop, _GREY), alpha, 1 - alpha)
    on_grey[..., 3] = crop[..., 3]
    return on_grey
