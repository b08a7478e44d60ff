"""The reference as edge points, from the object's outline and from what is printed on it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.arrays import Array, Image, Mask
from ...core.errors import ShowonceError
from .edges import SIDE_PX, compare_colours, orientation, probe, sample, smooth
from .level import Canvas, LevelCamera, Picture, Warp

MIN_STRENGTH = 0.6  # grey levels per pixel, just above a camera's noise
_MASK_ERROR_PX = 4
_MAX_RADIUS_PX = 220
_MIN_RADIUS_PX = 22
_MARGIN_PX = 14
_MIN_POINTS = 12
_SHADING_WEIGHT = 0.25


@dataclass(frozen=True, eq=False)
class Layer:
    """N edge points at one resolution. Their normals face away from the object's middle."""

    canvas: Canvas
    radius_px: float
    points_px: Array  # complex
    normals: Array  # complex
    offset_px: Array  # where along its normal the reference has each edge
    gradient: Array  # (N, 3)
    strength: Array
    inner: Array  # (N, 3), the colour behind each point
    is_outline: Mask
    is_paint: Mask  # a change of surface colour; other inner edges may be shadows or creases
    weight: Array

    @property
    def jacobian(self) -> Array:
        """(N, 4): motion along the normals for growth, turn, x and y, in pixels at the radius."""
        lever = (self.points_px - self.canvas.origin) / self.radius_px * self.normals.conj()
        return np.column_stack([lever.real, -lever.imag, self.normals.real, self.normals.imag])


class Template:
    """The reference in the level plane. Its anchor is the centroid of the object's mask."""

    def __init__(self, camera: LevelCamera, image: Image, mask: Mask) -> None:
        self.camera = camera
        self.picture, self.silhouette = Picture(camera, image), Picture(camera, mask)
        anchor, self.area = camera.measure(mask)
        self.home = Warp(1, anchor)
        outline = camera.outline(mask) - anchor
        self.radius = float(np.abs(outline).max())
        self._image_size_px = mask.shape[::-1]

        native_px = self.radius * np.sqrt(mask.sum() / self.area)
        radii_px = [r for r in native_px / 2.0 ** np.arange(9) if r <= _MAX_RADIUS_PX]
        radii_px = [radii_px[0], *(r for r in radii_px[1:] if r >= _MIN_RADIUS_PX)]
        layers = [
            self._layer(outline, r, _MASK_ERROR_PX * r / radii_px[0]) for r in radii_px if r > 3
        ]
        self.layers = [layer for layer in layers if layer is not None]  # the finest first
        if not self.layers:
            raise ShowonceError(
                "The object in the reference shows no edges to align. Give a point on the object, "
                "or demonstrate again from closer, against a background of another colour."
            )
        # Tracking needs just the resolution that shows the object's shape: more if it is thin.
        width = 2 * self.area / np.abs(np.diff(outline)).sum()
        sharp = [
            index
            for index, layer in enumerate(self.layers)
            if layer.radius_px >= 2 * _MIN_RADIUS_PX and layer.canvas.px_per_unit * width >= 7
        ]
        self.tracking_layer = max(sharp, default=0)
        self._stencil = self.silhouette.cut(self.layers[0].canvas, self.home).astype(np.uint8)

    def apparent_scale(self, mask: Mask) -> tuple[complex, float, float]:
        """A live mask's centre, and its scale by area and by length. Shadows inflate the first."""
        centre, area = self.camera.measure(mask)
        radius = float(np.abs(self.camera.outline(mask) - centre).max())
        return centre, float(np.sqrt(area / self.area)), radius / self.radius

    def mask(self, warp: Warp) -> Mask:
        """Where the object lies in a live image."""
        pixel_H_canvas = self.camera.pixel_H_canvas(self.layers[0].canvas, warp)
        drawn = cv2.warpPerspective(
            self._stencil, pixel_H_canvas, self._image_size_px, flags=cv2.INTER_NEAREST
        )
        return np.asarray(drawn > 127)

    def _layer(self, outline: Array, radius_px: float, mask_error_px: float) -> Layer | None:
        canvas = _canvas_around(outline, radius_px / self.radius)
        image = smooth(self.picture.cut(canvas, self.home))
        coverage = self.silhouette.cut(canvas, self.home) / 255
        rim, outward, inside = _snapped_outline(image, coverage, max(2, round(mask_error_px)))
        most = int(np.clip(4 * radius_px, 120, 500))
        rim, outward = _thin(rim, most), _thin(outward, most)
        points = np.concatenate([rim, _thin(_inner_edges(image, inside), 2 * most)])
        if len(points) < _MIN_POINTS:
            return None
        is_outline = np.arange(len(points)) < len(rim)
        normals = _normals(image, points)
        depth_px = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3)
        sides_px = sample(depth_px, points[:, None] + normals[:, None] * [-SIDE_PX, SIDE_PX])
        normals[sides_px[:, 0] < sides_px[:, 1]] *= -1
        normals[is_outline] = _facing(normals[is_outline], outward)

        found = probe(image, points, normals, 1)
        strength = found.strength * found.is_edge
        keep = (strength.max(axis=1) > MIN_STRENGTH) & self.picture.shows(canvas, self.home, points)
        if keep.sum() < _MIN_POINTS:
            return None
        peak = (np.flatnonzero(keep), strength.argmax(axis=1)[keep])
        is_within = ~is_outline & (sides_px.min(axis=1) > 0)  # else one colour is the table's
        is_paint = is_within[keep] & _is_paint(found.inner[peak], found.outer[peak], strength[peak])
        trust = np.where(is_outline[keep] | is_paint, 1.0, _SHADING_WEIGHT)
        return Layer(
            canvas=canvas,
            radius_px=radius_px,
            points_px=points[keep],
            normals=normals[keep],
            offset_px=found.offset_px[peak],
            gradient=found.gradient[peak],
            strength=strength[peak],
            inner=found.inner[peak],
            is_outline=is_outline[keep],
            is_paint=is_paint,
            weight=trust * clarity(strength[peak]),
        )


def clarity(strength: Array) -> Array:
    """From 0, for an edge lost in noise, to 1."""
    return np.asarray(strength**2 / (strength**2 + (2.5 * MIN_STRENGTH) ** 2))


def _canvas_around(outline: Array, px_per_unit: float) -> Canvas:
    x, y = outline.real * px_per_unit, outline.imag * px_per_unit
    origin = complex(_MARGIN_PX - x.min(), _MARGIN_PX - y.min())
    return Canvas(px_per_unit, origin, *(int(np.ptp(side)) + 2 * _MARGIN_PX for side in (x, y)))


def _thin(values: Array, most: int) -> Array:
    return values.take(np.linspace(0, len(values) - 1, min(most, len(values))).astype(int))


def _snapped_outline(image: Array, coverage: Array, reach_px: int) -> tuple[Array, Array, Mask]:
    """The mask's boundary moved onto the picture's edges, its normals, and what it encloses."""
    inside = (coverage > 0.5).astype(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    points, normals = [np.zeros(0, complex)], [np.zeros(0, complex)]
    for contour in (contour for contour in contours if len(contour) >= _MIN_POINTS):
        line = gaussian_filter1d(contour[:, 0] @ [1, 1j], 1.5, mode="wrap")
        tangent = gaussian_filter1d(np.roll(line, -1) - np.roll(line, 1), 1.5, mode="wrap")
        outward = 1j * tangent / np.maximum(np.abs(tangent), 1e-9)
        line += outward / 2  # a contour runs through the last pixels inside
        found = probe(image, line, outward, reach_px)
        # Neighbours vote, so that the line does not hop onto the table's pattern.
        votes = gaussian_filter1d(found.strength, 2, axis=0, mode="wrap")
        votes *= np.exp(-0.5 * (found.offset_px / (0.6 * reach_px)) ** 2) * found.is_edge
        offset_px = found.offset_px[np.arange(len(line)), votes.argmax(axis=1)]
        seen = votes.any(axis=1)
        points.append((line + offset_px * outward)[seen])
        normals.append(outward[seen])
    rim, rim_normals = np.concatenate(points), np.concatenate(normals)
    for point in np.concatenate([rim + step * rim_normals for step in (0, 2)]):
        cv2.circle(inside, (round(point.real), round(point.imag)), 1, 0, -1)
    return rim, rim_normals, cv2.erode(inside, np.ones((3, 3), np.uint8)) > 0


def _inner_edges(image: Array, inside: Mask) -> Array:
    x, y = (cv2.Sobel(image, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    edges = cv2.Canny(x.astype(np.int16), y.astype(np.int16), 10, 20, L2gradient=True)
    rows, columns = np.nonzero(inside & (edges > 0))
    return np.asarray(columns + 1j * rows)


def _normals(image: Array, points: Array) -> Array:
    field = orientation(image)
    blurred = cv2.GaussianBlur(np.dstack([field.real, field.imag]), (0, 0), 1.3)
    doubled = sample(blurred, points[:, None])[:, 0]
    return np.asarray(np.exp(0.5j * np.arctan2(doubled[:, 1], doubled[:, 0])))


def _facing(normals: Array, outward: Array) -> Array:
    """The picture's normals turned outwards, or the mask's where the two disagree."""
    agreement = (normals * outward.conj()).real
    return np.where(np.abs(agreement) > 0.8, normals * np.sign(agreement), outward)


def _is_paint(inner: Array, outer: Array, strength: Array) -> Mask:
    """True where no shadow could explain the step: the hue changes, or the contrast is stark."""
    hue_change, ratio = compare_colours(inner, outer)
    return np.asarray(((hue_change > 0.07) | (ratio > 2.6)) & (strength > 2 * MIN_STRENGTH))
