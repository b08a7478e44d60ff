"""Procedural table-top objects. Lengths are in metres."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..errors import ShowonceError
from ..scene import Model, Part
from .materials import any_material, metal, plastic, printed, unprinted
from .shapes import circle, lathe, loft, moved, prism, rectangle, standing_model, tube

_Z_TO_X = (0, np.pi / 2, 0)


def _box(rng: Generator) -> list[Part]:
    width = rng.uniform(0.05, 0.18)
    depth, height = width * rng.uniform(0.4, 1), rng.uniform(0.015, 0.06)
    side, top = printed(rng, 2)
    return prism(rectangle(width, depth), height, side, top)


def _block(rng: Generator) -> list[Part]:
    width = rng.uniform(0.04, 0.18)
    depth = width * rng.uniform(0.35, 1)
    outline = rectangle(width, depth, depth * rng.choice([0, 0, 0.1, 0.3]))
    return prism(outline, rng.uniform(0.015, 0.07), unprinted(rng))


def _can(rng: Generator) -> list[Part]:
    """A round or oblong tin with a rimmed lid."""
    radius, height = rng.uniform(0.025, 0.05), rng.uniform(0.025, 0.11)
    oblong = rectangle(2.4 * radius, 1.4 * radius, 0.5 * radius)
    outline = circle(radius) if rng.random() < 0.7 else oblong
    lid = [(0.93, height), (0.92, height - 0.003), (0, height - 0.003)]
    profile = [(0, 0), (1, 0), (1, height), *lid]
    return loft(
        outline, profile, printed(rng)[0], metal(rng) if rng.random() < 0.7 else plastic(rng)
    )


def _cup(rng: Generator) -> list[Part]:
    radius, height, wall = rng.uniform(0.028, 0.048), rng.uniform(0.05, 0.1), 0.003
    base, outside = radius * rng.uniform(0.65, 1), any_material(rng)
    inside = outside if rng.random() < 0.6 else plastic(rng)
    parts = lathe([(0, 0), (base, 0), (radius, height), (radius - wall, height)], outside)
    parts += lathe([(radius - wall, height), (base - wall, wall), (0, wall)], inside)
    if rng.random() < 0.55:
        angles = np.linspace(-1.75, 1.75, 12)
        arc = 0.3 * height * np.column_stack([np.cos(angles), np.sin(angles)])
        handle = tube(arc, rng.uniform(0.004, 0.007), inside)
        parts += moved(handle, ((radius + base) / 2 + 0.003, 0, height / 2), (np.pi / 2, 0, 0))
    return parts


def _dish(rng: Generator, radius: float, height: float) -> list[Part]:
    along = np.linspace(0, 1, 6)
    foot = rng.uniform(0.35, 0.7)
    wall = np.column_stack([foot + (1 - foot) * along, height * along ** rng.uniform(0.8, 2.2)])
    inner = (wall * [0.96, 1] + [0, 0.003])[::-1]
    square = rectangle(1.7 * radius, radius * rng.uniform(1.1, 1.7), 0.3 * radius)
    outline = circle(radius, 40) if rng.random() < 0.8 else square
    material = unprinted(rng) if rng.random() < 0.8 else printed(rng)[0]
    return loft(outline, [(0, 0), *wall, *inner, (0, 0.003)], material)


def _bowl(rng: Generator) -> list[Part]:
    return _dish(rng, rng.uniform(0.045, 0.085), rng.uniform(0.03, 0.06))


def _plate(rng: Generator) -> list[Part]:
    return _dish(rng, rng.uniform(0.06, 0.11), rng.uniform(0.01, 0.022))


def _bottle(rng: Generator) -> list[Part]:
    radius, height = rng.uniform(0.02, 0.045), rng.uniform(0.08, 0.18)
    neck, shoulder = rng.uniform(0.3, 0.6), height * rng.uniform(0.55, 0.8)
    outline, body = circle(radius) * [1, rng.choice([1, 0.6])], plastic(rng)
    label = printed(rng)[0] if rng.random() < 0.8 else body
    parts = loft(outline, [(0, 0), (1, 0), (1, shoulder)], label, body)
    parts += loft(outline, [(1, shoulder), (0.85, (shoulder + height) / 2), (neck, height)], body)
    parts += moved(prism(circle(neck * radius), 0.018, plastic(rng)), (0, 0, height))
    return moved(parts, rotvec_rad=(np.pi / 2, 0, 0)) if rng.random() < 0.7 else parts


def _rod(rng: Generator, sections: list[tuple[float, float]], last_is_metal: bool) -> list[Part]:
    """(radius, length) sections end to end along x, each of its own material."""
    parts, start = [], 0.0
    for index, (radius, length) in enumerate(sections):
        along = np.linspace(0, 1, 7)
        radii = radius * (1 + rng.uniform(0, 0.2) * np.sin(along * rng.uniform(2, 9)))
        wall = np.column_stack([radii, start + along * length])
        is_metal = last_is_metal and index == len(sections) - 1
        material = metal(rng) if is_metal else any_material(rng)
        parts += loft(circle(1, 14), [(0, start), *wall, (0, start + length)], material)
        start += length
    return moved(parts, rotvec_rad=_Z_TO_X)


def _pen(rng: Generator) -> list[Part]:
    radius = rng.uniform(0.005, 0.011)
    lengths = rng.uniform([0.005, 0.06, 0.02], [0.02, 0.1, 0.045])
    return _rod(rng, [(radius * rng.uniform(0.8, 1.1), length) for length in lengths], False)


def _tool(rng: Generator) -> list[Part]:
    """A screwdriver, hammer, spatula or spoon."""
    grip, shaft = rng.uniform(0.06, 0.1), rng.uniform(0.04, 0.09)
    radius = rng.uniform(0.008, 0.016)
    parts = _rod(rng, [(radius, grip), (rng.uniform(0.0025, 0.005), shaft)], True)
    head, tip = rng.integers(5), (grip + shaft, 0, -0.003)
    if head == 0:
        parts += moved(prism(rectangle(0.022, 0.07, 0.004), radius, metal(rng)), tip)
    elif head == 1:
        parts += moved(prism(rectangle(0.055, 0.045, 0.008), 0.003, unprinted(rng)), tip)
    elif head == 2:
        parts += moved(_dish(rng, 0.022, 0.008), tip)
    return parts


def _pliers(rng: Generator) -> list[Part]:
    """Pliers or scissors: two crossed levers."""
    length, grip, steel = rng.uniform(0.05, 0.09), plastic(rng), metal(rng)
    along, has_loops = np.linspace(0, 1, 8), rng.random() < 0.5
    opening_rad, parts = rng.uniform(0.08, 0.35), []
    for sign in (1, -1):
        blade = np.array([[-0.015, -0.006], [length, -0.001], [length, 0.001], [-0.015, 0.006]])
        lever = prism(blade, 0.003, steel)
        if has_loops:
            loop = np.vstack([circle(1, 16), [[1, 0]]]) * [0.024, 0.014] - [0.038, sign * 0.01]
            lever += tube(loop, 0.004, grip)
        else:
            bow = np.column_stack([-0.01 - 0.09 * along, -sign * 0.012 * np.sin(2.5 * along)])
            lever += tube(bow, 0.006, grip)
        parts += moved(lever, rotvec_rad=(0, 0, sign * opening_rad))
    return parts


def _bracket(rng: Generator) -> list[Part]:
    """A plate or brick with a row of holes."""
    width = rng.uniform(0.05, 0.14)
    depth, count = width * rng.uniform(0.35, 0.8), int(rng.integers(1, 5))
    radius = min(depth / 2, width / count / 2) * rng.uniform(0.3, 0.7)
    centres = ((np.arange(count) + 0.5) / count - 0.5) * width * 0.9
    holes = [circle(radius, 16) + np.array([x, 0]) for x in centres]
    outline = rectangle(width, depth, depth * rng.choice([0, 0.15]))
    return prism(outline, rng.choice([0.004, 0.012, 0.04]), unprinted(rng), holes_m=holes)


def _ring(rng: Generator) -> list[Part]:
    """A roll of tape, a nut or a gear."""
    radius, style = rng.uniform(0.022, 0.055), rng.integers(3)
    teeth = np.tile([1, 1, 0.85, 0.85], rng.integers(8, 16))[:, None]
    outline = (circle(radius), circle(radius, 6), circle(radius, len(teeth)) * teeth)[style]
    hole = circle(radius * rng.uniform(0.25, 0.72), 24)
    return prism(outline, rng.uniform(0.006, 0.04), unprinted(rng), holes_m=[hole])


def _cutout(rng: Generator) -> list[Part]:
    """A flat piece of irregular outline."""
    corners = int(rng.integers(3, 12))
    outline = circle(rng.uniform(0.035, 0.08), corners) * rng.uniform(0.45, 1, (corners, 1))
    return prism(outline, rng.uniform(0.003, 0.025), any_material(rng))


def _ellipsoid(rng: Generator, radii: list[float], lumpiness: float) -> list[Part]:
    angles = np.linspace(0, np.pi, 13)
    lobes = 1 + lumpiness * np.sin(np.arange(32) * np.pi / 16 * rng.integers(2, 6))[:, None]
    girth = np.sin(angles) * (1 + 2 * lumpiness * np.cos(angles))
    profile = np.column_stack([girth.round(9), -radii[2] * np.cos(angles)])
    return loft(circle() * radii[:2] * lobes, profile, any_material(rng))


def _ball(rng: Generator) -> list[Part]:
    """A ball, a round fruit or a filled bag."""
    radius = rng.uniform(0.022, 0.045)
    stretch = rng.uniform([1, 0.8, 0.5], [1.7, 1.1, 1]) if rng.random() < 0.7 else np.ones(3)
    return _ellipsoid(rng, list(radius * stretch), rng.choice([0, 0.04, 0.1]))


def _bent(rng: Generator) -> list[Part]:
    """A long fruit, a hook or a piece of hose."""
    along, bend_rad = np.linspace(-1, 1, 20), rng.uniform(0.2, 1.5)
    arc = np.column_stack([np.sin(along * bend_rad), np.cos(along * bend_rad)])
    radii = rng.uniform(0.005, 0.02) * (1 - np.abs(along) ** rng.uniform(2, 8)) ** 0.7
    return tube(
        arc * rng.uniform(0.05, 0.1) / bend_rad, radii, unprinted(rng), int(rng.integers(5, 12))
    )


def _toy(rng: Generator) -> list[Part]:
    """A few solids stuck together, as in toys and gadgets."""
    parts: list[Part] = []
    centre = np.zeros(3)
    for _ in range(rng.integers(2, 6)):
        size = rng.uniform([0.025, 0.02, 0.015], [0.07, 0.05, 0.04])
        if rng.random() < 0.35:
            solid = moved(_ellipsoid(rng, list(size / 2), 0), (0, 0, size[2] / 2))
        else:
            outline = (
                circle(size[1] / 2) if rng.random() < 0.3 else rectangle(size[0], size[1], 0.003)
            )
            solid = prism(outline, size[2], any_material(rng))
        parts += moved(solid, centre, (0, 0, rng.choice([0, np.pi / 2, rng.uniform(0, 3)])))
        centre = centre + rng.uniform([-0.02, -0.015, 0.001], [0.02, 0.015, 0.008])
    return parts


# Each maker, and how common its objects are.
_MAKERS: dict[str, tuple[Callable[[Generator], list[Part]], float]] = {
    "box": (_box, 3),
    "block": (_block, 1.5),
    "can": (_can, 2),
    "cup": (_cup, 1.5),
    "bowl": (_bowl, 1),
    "plate": (_plate, 0.8),
    "bottle": (_bottle, 1.2),
    "pen": (_pen, 1),
    "tool": (_tool, 1.5),
    "pliers": (_pliers, 0.7),
    "bracket": (_bracket, 1),
    "ring": (_ring, 0.8),
    "cutout": (_cutout, 0.6),
    "ball": (_ball, 1),
    "bent": (_bent, 0.8),
    "toy": (_toy, 1.5),
}
KINDS = tuple(_MAKERS)


def random_object(rng: Generator, kind: str | None = None) -> Model:
    """An object about 4 to 22 cm long, named after its kind."""
    if kind is None:
        shares = np.array([share for _, share in _MAKERS.values()])
        kind = KINDS[rng.choice(len(KINDS), p=shares / shares.sum())]
    if kind not in _MAKERS:
        raise ShowonceError(f"Unknown kind of object {kind!r}. Choose from {', '.join(KINDS)}.")
    return standing_model(kind, _MAKERS[kind][0](rng))
