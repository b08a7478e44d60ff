"""Random materials for objects."""

import numpy as np

from ..scene import Material
from .textures import random_colour, random_mottle, random_palette, random_print, random_wood


def plastic(rng: np.random.Generator) -> Material:
    return Material(random_colour(rng), roughness=rng.uniform(0.12, 0.8))


def metal(rng: np.random.Generator) -> Material:
    grey, gold = rng.uniform(0.6, 0.9), rng.choice([0, 0, 0.15])
    colour = (grey, grey * (1 - gold), grey * (1 - 3 * gold))
    return Material(colour, roughness=rng.uniform(0.2, 0.5), metallic=rng.uniform(0.6, 1))


def printed(rng: np.random.Generator, count: int = 1) -> list[Material]:
    """Different faces of one package."""
    palette, roughness = random_palette(rng), rng.uniform(0.25, 0.8)
    return [Material(texture=random_print(rng, palette), roughness=roughness) for _ in range(count)]


def unprinted(rng: np.random.Generator) -> Material:
    """Plastic, wood, stone or metal."""
    draw = rng.random()
    if draw < 0.62:
        return plastic(rng)
    if draw < 0.88:
        texture = random_wood(rng) if draw < 0.78 else random_mottle(rng)
        return Material(texture=texture, roughness=rng.uniform(0.4, 0.9))
    return metal(rng)


def any_material(rng: np.random.Generator) -> Material:
    return printed(rng)[0] if rng.random() < 0.3 else unprinted(rng)
