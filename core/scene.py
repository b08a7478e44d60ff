"""Scenes as plain data, which BlenderProc and MuJoCo both render."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from .arrays import Array, Image, Pose

type Colour = tuple[float, float, float]  # sRGB, 0 to 1
SHADOWLESS_RADIUS_M = 0.5  # a lamp this large casts shadows so soft that MuJoCo draws none


@dataclass(frozen=True, eq=False)
class Material:
    """A surface. A texture, if there is one, replaces the colour."""

    colour: Colour = (0.7, 0.7, 0.7)
    texture: Image | None = None
    roughness: float = 0.6
    metallic: float = 0.0

    @property
    def mean_colour(self) -> Colour:
        if self.texture is None:
            return self.colour
        red, green, blue = self.texture.mean(axis=(0, 1)) / 255
        return red, green, blue


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one material. Shading is smooth across shared vertices."""

    vertices_m: Array  # (V, 3)
    faces: Array  # (F, 3), counter-clockwise from outside
    uv: Array  # (V, 2), v up from the texture's bottom row; repeats outside 0 to 1
    material: Material


@dataclass(frozen=True, eq=False)
class Model:
    """A rigid object. Those to be put on a table rest on z = 0, centred on the z axis."""

    name: str
    parts: tuple[Part, ...]

    @property
    def vertices_m(self) -> Array:
        return np.concatenate([part.vertices_m for part in self.parts])

    @property
    def extents_m(self) -> Array:
        return np.asarray(np.ptp(self.vertices_m, axis=0))

    @cached_property
    def radius_m(self) -> float:
        """Radius of the footprint about the z axis."""
        return float(np.linalg.norm(self.vertices_m[:, :2], axis=1).max())


@dataclass(frozen=True)
class Light:
    """A lamp aimed at the origin, where strength 1 lights a white surface that faces it fully."""

    position_m: tuple[float, float, float]
    colour: Colour = (1.0, 1.0, 1.0)
    strength: float = 0.5
    radius_m: float = 0.05  # larger lamps cast softer shadows


@dataclass(frozen=True, eq=False)
class View:
    """One picture of a scene: where everything is, and how it is lit."""

    world_T_camera: Pose
    world_T_models: tuple[Pose | None, ...]  # one per model; None leaves the model out
    lights: tuple[Light, ...]
    ambient: Colour = (0.4, 0.4, 0.4)  # linear light from all around
    zoom: float = 1.0  # multiplies the scene's focal length


@dataclass(frozen=True, eq=False)
class Scene:
    """Models and views of them. The first `object_count` models are objects, the rest scenery."""

    models: tuple[Model, ...]
    object_count: int
    views: tuple[View, ...]
    K: Array  # square pixels, centred principal point
    width_px: int
    height_px: int


@dataclass(frozen=True, eq=False)
class Rendering:
    """A picture, and per pixel the index of its object plus one (uint8), or 0 for scenery."""

    image: Image
    instances: Array


class Renderer(Protocol):
    def render(self, scene: Scene) -> list[Rendering]:
        """One rendering per view."""

    def stills(self, scene: Scene) -> list[Image]:
        """The pictures alone, of views that may differ in every way."""

    def images(self, scene: Scene) -> Iterator[Image]:
        """The pictures alone, one at a time, of views that share their camera and their light."""
