"""Where a scene's objects and surfaces come from: procedural by default, or the user's folders."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..core.arrays import Image
from ..core.errors import ShowonceError
from ..core.images import PHOTO_SUFFIXES, read_image, resize
from ..core.objects.materials import any_material
from ..core.objects.meshes import find_meshes, load_mesh
from ..core.objects.procedural import random_object
from ..core.objects.textures import random_surface
from ..core.scene import Material, Model
from .settings import EpisodeSettings, GenerateSettings, Randomisation, VideoSettings

_load_mesh = lru_cache(maxsize=256)(load_mesh)


@lru_cache(maxsize=256)
def _load_photo(path: Path) -> Image:
    return resize(read_image(path), 512, 512)


def repainted(model: Model, materials: list[Material]) -> Model:
    """The same shape, with the materials used in turn."""
    parts = (replace(p, material=materials[i % len(materials)]) for i, p in enumerate(model.parts))
    return replace(model, parts=tuple(parts))


@dataclass(frozen=True)
class Assets:
    """The objects and surfaces of one split."""

    meshes: tuple[Path, ...] = ()
    photos: tuple[Path, ...] = ()

    def photo(self, rng: Generator) -> Image:
        photo = _load_photo(self.photos[rng.integers(len(self.photos))])
        tint = rng.uniform(0.4, 1.2) * rng.uniform(0.85, 1.15, 3)
        return np.asarray((photo * tint).clip(0, 255).astype(np.uint8))

    def surface(self, rng: Generator) -> Image:
        return self.photo(rng) if self.photos and rng.random() < 0.3 else random_surface(rng)

    def mesh(self, index: int) -> Model:
        return _load_mesh(self.meshes[index])

    def objects(self, rng: Generator, count: int) -> list[Model]:
        """Up to `count` different objects."""
        if not self.meshes:
            return [random_object(rng) for _ in range(count)]
        chosen = rng.choice(len(self.meshes), min(count, len(self.meshes)), replace=False)
        return [self._dressed(self.mesh(index), rng) for index in chosen]

    def _dressed(self, model: Model, rng: Generator) -> Model:
        """Half of the textured meshes keep their look, and the rest get a random one."""
        if any(part.material.texture is not None for part in model.parts) and rng.random() < 0.5:
            return model
        material = Material(texture=self.surface(rng)) if rng.random() < 0.2 else any_material(rng)
        return repainted(model, [material])


def restricted(model: Model, randomise: Randomisation) -> Model:
    """The model without the kinds of variety that are switched off."""

    def restrict(material: Material) -> Material:
        if material.texture is not None and not randomise.textures:
            material = replace(material, texture=None, colour=material.mean_colour)
        if not randomise.colours:
            material = replace(material, colour=Material.colour)
        if not randomise.materials:
            material = replace(material, roughness=Material.roughness, metallic=0.0)
        return material

    return repainted(model, [restrict(part.material) for part in model.parts])


def _fixed_split(meshes: tuple[Path, ...], photos: tuple[Path, ...]) -> dict[str, Assets]:
    """Holds out every third file, whatever the seed, so a test set made apart is unseen too."""

    def rest(files: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(path for index, path in enumerate(files) if index % 3)

    return {"train": Assets(rest(meshes), rest(photos)), "val": Assets(meshes[::3], photos[::3])}


def assets_by_split(settings: GenerateSettings) -> dict[str, Assets]:
    """No mesh is in both splits, unless the scenes are the paper's, whose objects all are.

    Procedural objects are never repeated, so they need no list.
    """
    photos: tuple[Path, ...] = ()
    if settings.textures is not None:
        files = sorted(settings.textures.rglob("[!.]*"))
        photos = tuple(path for path in files if path.suffix.lower() in PHOTO_SUFFIXES)
        if not photos:
            raise ShowonceError(f"textures={settings.textures} holds no pictures.")
    if isinstance(settings, EpisodeSettings):
        return _fixed_split(tuple(find_meshes(settings.meshes) if settings.meshes else ()), photos)
    if settings.meshes is None:
        return {"train": Assets((), photos), "val": Assets((), photos)}
    found = find_meshes(settings.meshes)
    if isinstance(settings, VideoSettings) and settings.scenes == "paper":
        shown = Assets(tuple(found), photos)
        return {"train": shown if settings.val_fraction < 1 else Assets((), photos), "val": shown}
    if len(found) < 2:
        raise ShowonceError(f"meshes={settings.meshes} needs two meshes or more, one per split.")
    meshes = tuple(found[i] for i in np.random.default_rng(settings.seed).permutation(len(found)))
    held_out = max(1, round(settings.val_fraction * len(meshes)))
    return {"train": Assets(meshes[held_out:], photos), "val": Assets(meshes[:held_out], photos)}
