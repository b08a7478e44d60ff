"""Procedural colours and textures: packaging, wood, stone, tiles and cloth."""

import colorsys
import string
from collections.abc import Callable

import cv2
import numpy as np

from ..arrays import Array, Image
from ..scene import Colour

SIZE_PX = 256
_FONTS = (
    cv2.FONT_HERSHEY_SIMPLEX,
    cv2.FONT_HERSHEY_DUPLEX,
    cv2.FONT_HERSHEY_TRIPLEX,
    cv2.FONT_HERSHEY_SCRIPT_SIMPLEX,
    cv2.FONT_HERSHEY_COMPLEX | cv2.FONT_ITALIC,
)


def random_colour(rng: np.random.Generator) -> Colour:
    """A colour of manufactured things, many of which are white, grey or black."""
    draw = rng.random()
    if draw < 0.15:
        saturation, value = rng.uniform(0, 0.12), rng.uniform(0.8, 0.97)
    elif draw < 0.3:
        saturation, value = rng.uniform(0, 0.15), rng.uniform(0.08, 0.7)
    else:
        saturation, value = rng.uniform(0.3, 0.95), rng.uniform(0.35, 0.95)
    return colorsys.hsv_to_rgb(rng.random(), saturation, value)


def _ink(rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(int(255 * channel) for channel in random_colour(rng))


def _noise(rng: np.random.Generator, cells_x: int, cells_y: int, octaves: int = 4) -> Array:
    """Fractal noise of unit spread that repeats without a seam."""
    total = np.zeros((SIZE_PX, SIZE_PX), np.float32)
    for octave in range(octaves):
        columns, rows = (min(cells << octave, SIZE_PX) for cells in (cells_x, cells_y))
        total += 0.6**octave * cv2.warpAffine(
            rng.standard_normal((rows, columns), np.float32),
            np.array([[SIZE_PX / columns, 0, 0], [0, SIZE_PX / rows, 0]]),
            (SIZE_PX, SIZE_PX),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_WRAP,
        )
    return np.asarray(total / total.std())


def _blend(first: Colour, second: Colour, weight: Array) -> Image:
    ramp = np.linspace(first, second, 256) * 255
    return np.asarray(ramp.clip(0, 255).astype(np.uint8)[(weight.clip(0, 1) * 255).astype(int)])


def _darker(colour: Colour, factor: float) -> Colour:
    return (colour[0] * factor, colour[1] * factor, colour[2] * factor)


def random_surface_colour(rng: np.random.Generator) -> Colour:
    """Tables and floors are mostly muted, and as often dark as light."""
    saturation = rng.uniform(0, 0.2) if rng.random() < 0.65 else rng.uniform(0.2, 0.8)
    return colorsys.hsv_to_rgb(rng.random(), saturation, rng.uniform(0.12, 0.92))


def random_wood(rng: np.random.Generator) -> Image:
    light = colorsys.hsv_to_rgb(
        rng.uniform(0.04, 0.11), rng.uniform(0.2, 0.7), rng.uniform(0.3, 0.95)
    )
    rings = np.sin(_noise(rng, 1, int(rng.integers(2, 6)), 3) * rng.uniform(3, 14))
    grain = 0.5 + 0.25 * rings + 0.15 * _noise(rng, 3, 64, 2)
    return _blend(light, _darker(light, rng.uniform(0.5, 0.85)), grain)


def random_mottle(rng: np.random.Generator) -> Image:
    """Stone, carpet or foam."""
    colour, cells = random_surface_colour(rng), int(rng.choice([2, 4, 16, 64]))
    other = (
        random_surface_colour(rng) if rng.random() < 0.3 else _darker(colour, rng.uniform(0.5, 0.9))
    )
    noise = _noise(rng, cells, cells, 5)
    return _blend(colour, other, 1 - 3 * np.abs(noise) if rng.random() < 0.2 else 0.5 + noise / 4)


def _tiles(rng: np.random.Generator) -> Image:
    image = random_wood(rng) if rng.random() < 0.3 else random_mottle(rng)
    step_px, joint = SIZE_PX // int(rng.choice([1, 2, 4, 8])), _ink(rng)
    width_px = int(rng.integers(1, 4))
    for axis in range(int(rng.integers(1, 3))):
        np.swapaxes(image, 0, axis)[np.arange(SIZE_PX) % step_px < width_px] = joint
    return image


def random_cloth(rng: np.random.Generator) -> Image:
    """Stripes, checks or a grid of dots, as on a tablecloth or an optical table."""
    wave = np.sin(np.arange(SIZE_PX) * 2 * np.pi * rng.choice([4, 8, 16, 32]) / SIZE_PX)
    x, y = np.meshgrid(wave, wave)
    patterns = (x > 0, ((x > 0) * 1.0 + (y > 0)) / 2, x * y > 0, x + y > 1.7)
    pattern = patterns[rng.integers(len(patterns))] * rng.uniform(0.3, 1)
    return _blend(
        random_surface_colour(rng), random_colour(rng), pattern + 0.05 * _noise(rng, 32, 32, 2)
    )


def _plain(rng: np.random.Generator) -> Image:
    colour = random_surface_colour(rng)
    return _blend(colour, _darker(colour, rng.uniform(0.8, 1)), 0.5 + _noise(rng, 3, 3, 6) / 4)


def random_surface(rng: np.random.Generator) -> Image:
    """A table top, floor or wall."""
    makers: tuple[Callable[[np.random.Generator], Image], ...]
    makers = (_plain, random_wood, random_mottle, _tiles, random_cloth, random_print)
    return makers[rng.choice(len(makers), p=[0.26, 0.21, 0.21, 0.16, 0.12, 0.04])](rng)


def random_busy_surface(rng: np.random.Generator) -> Image:
    """A surface that is never plain, and often as colourful as the things on it."""
    makers: tuple[Callable[[np.random.Generator], Image], ...]
    makers = (random_wood, random_mottle, _tiles, random_cloth, random_print)
    return makers[rng.choice(len(makers), p=[0.22, 0.2, 0.18, 0.25, 0.15])](rng)


def random_palette(rng: np.random.Generator) -> list[tuple[int, ...]]:
    """A product's inks. The first is its ground colour."""
    return [_ink(rng), _ink(rng), _ink(rng), (240, 240, 235), (25, 25, 30)]


def random_print(rng: np.random.Generator, palette: list[tuple[int, ...]] | None = None) -> Image:
    """Packaging: bands, logos, a picture, words and a bar code. One palette ties faces together."""
    inks = palette or random_palette(rng)
    image = np.full((SIZE_PX, SIZE_PX, 3), inks[0], np.uint8)

    def ink() -> tuple[int, ...]:
        return inks[int(rng.integers(1, len(inks)))]

    def point(low_px: int = 0, high_px: int = SIZE_PX) -> tuple[int, int]:
        return int(rng.integers(low_px, high_px)), int(rng.integers(low_px, high_px))

    for _ in range(rng.integers(1, 5)):
        (x, y), (width, height), shape = point(), point(15, 80), rng.integers(5)
        if shape == 0:
            image[y : y + height] = ink()
        elif shape == 1:
            cv2.ellipse(image, (x, y), (width, height), 0, 0, 360, ink(), -1, cv2.LINE_AA)
        elif shape == 2:
            cv2.fillPoly(image, [np.array([point() for _ in range(3)])], ink(), cv2.LINE_AA)
        elif shape == 3:
            picture = _blend(random_colour(rng), random_colour(rng), 0.5 + _noise(rng, 8, 8) / 2)
            window = np.s_[max(y - height, 0) : y + height, max(x - width, 0) : x + width]
            image[window] = picture[window]
        else:
            bars = image[y : y + 40, x : x + 70]
            bars[:] = np.where(rng.random(35) < 0.5, 20, 245).repeat(2)[: bars.shape[1], None]
    for scale in (
        *rng.uniform(1.2, 3, rng.integers(1, 3)),
        *rng.uniform(0.4, 0.9, rng.integers(7)),
    ):
        word = "".join(rng.choice(list(string.ascii_letters), int(4 + 6 / scale)))
        origin = (int(rng.integers(5, 70)), int(rng.integers(30, SIZE_PX - 5)))
        font, weight = _FONTS[rng.integers(len(_FONTS))], 1 + int(scale * rng.uniform(1, 3))
        cv2.putText(image, word, origin, font, scale, ink(), weight, cv2.LINE_AA)
    return np.ascontiguousarray(np.rot90(image, int(rng.integers(4))))
