"""Tries every turn of the reference against a detection, by correlation of small pictures."""

import cmath
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from ...core.arrays import Array
from ...core.geometry import wrap_angle
from .edges import orientation, smooth
from .level import Canvas, Picture, Warp
from .template import Template

_SIZE_PX = 72
_RADIUS_PX = 23
_SHIFT_PX = 12
_TURNS_RAD = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_SCALES = 1.11 ** np.arange(-6, 3)  # a mask is more often too large than too small
_EDGE_SHARE, _COLOUR_SHARE, _SHAPE_SHARE = 0.45, 0.25, 0.3
SECTOR_RAD = np.radians(20)


@dataclass(frozen=True)
class Guess:
    warp: Warp
    score: float


class TurnSearch:
    """The reference's edges, colours and silhouette at every turn, as spectra."""

    def __init__(self, template: Template) -> None:
        middle = complex(_SIZE_PX, _SIZE_PX) / 2
        self._canvas = Canvas(_RADIUS_PX / template.radius, middle, _SIZE_PX, _SIZE_PX)
        self._template = template
        kernels = [self._kernel(template, turn_rad) for turn_rad in _TURNS_RAD]
        self._spectra = fft.rfft2(np.array(kernels, np.float32)).conj()

    def guesses(self, picture: Picture, mask: Array, count: int, turn_rad: float) -> list[Guess]:
        """The best guess that turns by about `turn_rad`, then the `count` best of the others."""
        centre, by_area, by_length = self._template.apparent_scale(mask)
        silhouette = Picture(self._template.camera, mask)
        least = min(by_area / 1.4, by_length / 1.15)
        warps = [Warp(scale, centre) for scale in by_area * _SCALES if scale > least]
        scores = np.stack([self._correlate(picture, silhouette, warp) for warp in warps], axis=1)
        best = scores.reshape(len(_TURNS_RAD), -1).max(axis=1)

        def guess(turn: int) -> Guess:
            scale, row, column = np.unravel_index(scores[turn].argmax(), scores.shape[1:])
            shift = complex(column - _SHIFT_PX, row - _SHIFT_PX) / self._canvas.px_per_unit
            return Guess(warps[scale].after(cmath.rect(1, _TURNS_RAD[turn]), shift), best[turn])

        def away_rad(from_rad: float) -> Array:
            return np.abs([wrap_angle(angle - from_rad) for angle in _TURNS_RAD])

        away = away_rad(turn_rad)
        chosen = [int(np.argmax(np.where(away < SECTOR_RAD, best - 0.1 * away, -np.inf)))]
        is_free = (best >= np.roll(best, 1)) & (best >= np.roll(best, -1))
        while len(chosen) <= count:
            is_free &= away_rad(_TURNS_RAD[chosen[-1]]) > SECTOR_RAD
            if not is_free.any():
                break
            chosen.append(int(np.argmax(np.where(is_free, best, -np.inf))))
        return [guess(turn) for turn in chosen]

    def _kernel(self, template: Template, turn_rad: float) -> Array:
        """Scaled so that the reference would score about 1 against itself."""
        warp = template.home.after(cmath.rect(1, -turn_rad), 0)
        inside = template.silhouette.cut(self._canvas, warp) / 255
        features = _features(template.picture.cut(self._canvas, warp), inside)
        edges = features[:2] * cv2.dilate(inside, np.ones((3, 3)))
        colours = features[2:5]
        around = cv2.dilate(inside, np.ones((9, 9))) - inside
        shape = inside / inside.sum() - around / max(around.sum(), 1)
        return np.concatenate(
            [
                _EDGE_SHARE * edges / ((edges * features[:2]).sum() + 1e-6),
                _COLOUR_SHARE * colours / inside.sum(),
                _SHAPE_SHARE * shape[None],
            ]
        )

    def _correlate(self, picture: Picture, silhouette: Picture, warp: Warp) -> Array:
        """(turns, rows, columns) of scores, for shifts of up to _SHIFT_PX."""
        inside = silhouette.cut(self._canvas, warp) / 255
        spectrum = fft.rfft2(_features(picture.cut(self._canvas, warp), inside))
        shifts = np.arange(-_SHIFT_PX, _SHIFT_PX + 1)
        rows = fft.ifft((self._spectra * spectrum).sum(axis=1), axis=1)[:, shifts]
        return np.asarray(fft.irfft(rows, _SIZE_PX, axis=2)[:, :, shifts])


def _features(image: Array, inside: Array) -> Array:
    """(6, H, W): edge direction, the object's colours about their mean, and its silhouette."""
    field = orientation(smooth(image))
    field /= np.abs(field) + 2.0**2
    weight = inside[..., None]
    area = inside.sum() + 1e-6
    colours = np.log(image + 20)
    colours -= 0.6 * colours.mean(axis=2, keepdims=True)  # brightness is partly the light's doing
    colours = (colours - (colours * weight).sum(axis=(0, 1)) / area) * weight
    colours /= np.sqrt((colours**2).sum() / area + 0.15**2)
    return np.array([field.real, field.imag, *colours.transpose(2, 0, 1), inside], np.float32)
