"""Finds edges along short lines across them, to a fraction of a pixel.

Points and directions are complex numbers, x + iy, in a canvas's pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array

_BLUR_PX = 0.8
_SHADOW_DISCOUNT = 0.88  # of the squared gradient that only darkens the surface
_BLACK_LEVEL = 12.0  # keeps the hue of a dark pixel from being noise
SIDE_PX = 3  # how far from an edge its two colours are read


def smooth(image: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(image, (5, 5), _BLUR_PX))


def sample(image: Array, points_px: Array) -> Array:
    """Bilinear values at a 2D array of points."""
    x, y = points_px.real.astype(np.float32), points_px.imag.astype(np.float32)
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def dot(first: Array, second: Array) -> Array:
    """Along the last axis."""
    return np.asarray(np.einsum("...c,...c->...", first, second))


def _hue(colours: Array) -> Array:
    """Colours as unit vectors, which shade leaves alone."""
    lifted = colours + np.float32(_BLACK_LEVEL)
    return np.asarray(lifted / np.sqrt(dot(lifted, lifted))[..., None])


def compare_colours(first: Array, second: Array) -> tuple[Array, Array]:
    """The angle between two hues, discounted in the dark, and the ratio of brighter to darker."""
    squares = dot(first, first), dot(second, second)
    cross = np.sqrt(np.maximum(squares[0] * squares[1] - dot(first, second) ** 2, 0))
    darker, brighter = np.sqrt(np.minimum(*squares)), np.sqrt(np.maximum(*squares))
    floor = 2 * _BLACK_LEVEL
    return cross / ((darker + floor) * brighter + 1), (brighter + floor) / (darker + floor)


@dataclass(frozen=True, eq=False)
class Profiles:
    """What N lines cross, at each of T whole steps from -reach to reach along their normals."""

    gradient: Array  # (N, T, 3), along the normal
    strength: Array  # (N, T), the gradient's size with shadows discounted
    is_edge: Array  # (N, T), a peak of strength, of an edge that lies across the line
    offset_px: Array  # (N, T), of the peak, from the line's middle
    inner: Array  # (N, T, 3), the colour just before each step
    outer: Array  # (N, T, 3), and just after


def probe(image: Array, points_px: Array, normals: Array, reach_px: int) -> Profiles:
    """Reads a smoothed image along the normal of each point."""
    steps = np.arange(-reach_px - SIDE_PX, reach_px + SIDE_PX + 1)
    lines = points_px[:, None] + normals[:, None] * steps
    left, right = (sample(image, lines + side * normals[:, None]) for side in (1j, -1j))
    colour = (left + right) / 2
    gradient = (colour[:, 3:-1] - colour[:, 1:-3]) / 2  # one spare step at each end
    sideways = (left - right)[:, 2:-2] / 2
    shade = _hue(colour[:, reach_px + 2 * SIDE_PX])[:, None]
    across, along = (
        dot(change, change) - _SHADOW_DISCOUNT * dot(change, shade) ** 2
        for change in (gradient, sideways)
    )
    strength = np.sqrt(across)
    before, middle, after = strength[:, :-2], strength[:, 1:-1], strength[:, 2:]
    is_edge = (middle > before) & (middle >= after) & (along < 0.35 * across)[:, 1:-1]
    fraction = (after - before) / np.maximum(2 * (2 * middle - before - after), 1e-6)
    return Profiles(
        gradient[:, 1:-1],
        middle,
        is_edge,
        (steps[SIDE_PX:-SIDE_PX] + fraction.clip(-0.5, 0.5)).astype(np.float32),
        colour[:, : -2 * SIDE_PX],
        colour[:, 2 * SIDE_PX :],
    )


def orientation(image: Array) -> Array:
    """The squared gradient as a complex number, summed over colours: the same for either sign."""
    x, y = (cv2.Sobel(image, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    shade = _hue(image)
    x_shade, y_shade = dot(x, shade), dot(y, shade)
    real = dot(x, x) - dot(y, y) - _SHADOW_DISCOUNT * (x_shade**2 - y_shade**2)
    return np.asarray(real + 2j * (dot(x, y) - _SHADOW_DISCOUNT * x_shade * y_shade))
