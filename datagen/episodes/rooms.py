"""The table's top, what lies beyond its edges, and the light."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...core.arrays import Image
from ...core.geometry import transform_points
from ...core.objects.bin_paints import colour_distance
from ...core.objects.shapes import moved
from ...core.objects.textures import random_busy_surface, random_surface_colour
from ...core.scene import SHADOWLESS_RADIUS_M, Colour, Light, Material, Model
from ..assets import Assets
from ..scenery import random_lighting, slab
from ..videos.hand import turns
from .tables import WORK_AREA_M

_STANDS_OUT = 12.0  # in CIELAB: on a plain table of its own colour, a mat would be invisible


def _plain(rng: Generator, unlike: list[Colour]) -> Material:
    while True:
        red, green, blue = rng.uniform(0.6, 0.93) * rng.uniform([0.97, 0.94, 0.82], 1)
        colour = (red, green, blue) if rng.random() < 0.4 else random_surface_colour(rng)
        if colour_distance([colour], unlike) > _STANDS_OUT:
            return Material(colour, roughness=rng.uniform(0.5, 1))


def _texture(rng: Generator, assets: Assets) -> Image:
    return assets.photo(rng) if assets.photos and rng.random() < 0.3 else random_busy_surface(rng)


def random_room(rng: Generator, assets: Assets, background: str, bins: list[Colour]) -> Model:
    """A plain or complex table with its top at z = 0, a floor, and perhaps a wall."""

    def surface() -> Material:
        if background == "plain":
            return _plain(rng, bins)
        return Material(texture=_texture(rng, assets), roughness=rng.uniform(0.5, 1))

    width_m, depth_m = 2 * WORK_AREA_M + rng.uniform(0, [1.2, 0.6])
    parts = slab((width_m, depth_m, 0.03), surface(), rng.uniform(0.3, 1))
    around = surface() if rng.random() < 0.5 else _plain(rng, bins)
    parts += moved(slab((16, 16, 0.01), around, rng.uniform(0.5, 2)), (0, 0, -0.74))
    if rng.random() < 0.3:  # low enough for a camera behind it to see the table
        wall = slab((3, 0.9, 0.03), _plain(rng, bins), 1)
        parts += moved(wall, (0, depth_m / 2 + 0.06, -0.38), (np.pi / 2, 0, 0))
    return Model("room", tuple(parts))


@dataclass(frozen=True)
class Lighting:
    lights: tuple[Light, ...]
    ambient: Colour

    def varied(self, rng: Generator) -> Lighting:
        """The same lamps, brighter or dimmer, a little tinted, and from another side."""
        gain, warmth = rng.uniform(0.85, 1.4), rng.normal(0, 0.03)
        tint, turned = np.exp([warmth, 0, -warmth]), turns(2, rng.uniform(0, 2 * np.pi))
        shadowless = rng.random() < 0.35

        def tinted(colour: Colour, factors: object) -> Colour:
            red, green, blue = np.multiply(colour, np.asarray(factors))
            return red, green, blue

        lights = tuple(
            replace(
                light,
                position_m=tuple(transform_points(turned, light.position_m)),
                colour=tinted(light.colour, tint),
                strength=gain * light.strength,
                radius_m=SHADOWLESS_RADIUS_M if shadowless else light.radius_m,
            )
            for light in self.lights
        )
        return Lighting(lights, tinted(self.ambient, gain * tint**2.2))


def random_room_lighting(rng: Generator) -> Lighting:
    return Lighting(*random_lighting(rng))
