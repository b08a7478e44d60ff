"""Finds and reads mesh files, as ShapeNet, ModelNet, YCB and Google's scans distribute them."""

import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
import trimesh
from trimesh.resolvers import FilePathResolver
from trimesh.visual.material import PBRMaterial

from ..errors import ShowonceError
from ..images import resize
from ..scene import Material, Model, Part
from .mesh_repair import renderable
from .shapes import moved, standing_model

SUFFIXES = (".obj", ".glb", ".gltf", ".ply", ".off", ".stl")  # the best for texture first
MAX_FILE_BYTES = 300_000_000
MAX_TEXTURE_PX = 1024
TABLE_TOP_SIZES_M = (0.005, 0.55)  # ShapeNet's unit diagonal makes its models at least 0.577 long
RESCALED_SIZES_M = (0.06, 0.2)

# These names say nothing about the object, which is then named by a folder above them.
_GENERIC_STEMS = ("textured", "model_normalized", "model", "nontextured", "merged_cloud")
_GENERIC_FOLDERS = (
    *("google_16k", "google_64k", "google_512k", "tsdf", "poisson", "clouds"),  # YCB, best first
    *("meshes", "models"),
)


def find_meshes(folder: Path) -> list[Path]:
    """One file per object under a folder, so that no object can be in two splits."""
    if not folder.is_dir():
        raise ShowonceError(f"meshes={folder} is not a folder.")
    best: dict[Path, Path] = {}
    for path in sorted(_mesh_files(folder), key=_preference):
        best.setdefault(_object_path(path.resolve()), path)
    if not best:
        raise ShowonceError(f"meshes={folder} holds no {', '.join(SUFFIXES)} files.")
    return sorted(best.values())


def load_mesh(path: Path) -> Model:
    """The object in metres, upright on z = 0, with few enough triangles to render quickly."""
    parts = _read_parts(path)
    extent = np.ptp(np.concatenate([part.vertices_m for part in parts]), axis=0).max()
    if not 0 < extent < np.inf:
        raise ShowonceError(f"The mesh {path} has no finite size. Repair or remove it.")
    name = _object_path(path.absolute()).name
    scale = _metres_per_unit(path, name, extent)
    parts = renderable([replace(part, vertices_m=part.vertices_m * scale) for part in parts])
    if not parts:
        raise ShowonceError(f"The mesh {path} has no triangles with an area. Repair or remove it.")
    return standing_model(name, moved(parts, rotvec_rad=(np.pi / 2 * _is_y_up(path), 0, 0)))


def _mesh_files(folder: Path) -> Iterator[Path]:
    visited = set()
    for parent, children, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        children[:] = [
            name
            for name in sorted(children)
            if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES)


def _preference(path: Path) -> tuple[int, int, Path]:
    folder = path.parent.name
    rank = _GENERIC_FOLDERS.index(folder) if folder in _GENERIC_FOLDERS else -1
    return SUFFIXES.index(path.suffix.lower()), rank, path


def _object_path(path: Path) -> Path:
    """What all the files of one object share."""
    if path.stem not in _GENERIC_STEMS:
        return path.with_suffix("")
    return path.parent.parent if path.parent.name in _GENERIC_FOLDERS else path.parent


def _is_y_up(path: Path) -> bool:
    """True for glTF, and for ShapeNet: version 2 by its file name, version 1 by its category."""
    category = _object_path(path.absolute()).parent.name
    in_shapenet = path.stem == "model" and re.fullmatch(r"0\d{7}", category) is not None
    return in_shapenet or path.stem == "model_normalized" or path.suffix.lower().startswith(".gl")


def _metres_per_unit(path: Path, name: str, extent: float) -> float:
    """Keeps a size that suits a table. Other files get one that depends only on their name."""
    low_m, high_m = TABLE_TOP_SIZES_M
    if low_m <= extent <= high_m:
        return 1.0
    if path.suffix.lower() == ".stl" and low_m <= extent / 1000 <= high_m:
        return 0.001
    rng = np.random.default_rng(zlib.crc32(os.fsencode(name)))
    return float(rng.uniform(*RESCALED_SIZES_M) / extent)


class _AssetFinder(FilePathResolver):  # type: ignore[misc]  # trimesh is not type-checked
    """Finds materials and textures where data sets keep them, and nowhere outside the object."""

    def get(self, name: str) -> bytes:
        name = name.split()[-1] if name.startswith("-") else name  # after options such as -s 1 1 1
        folder, named = Path(self.parent).resolve(), PureWindowsPath(name.strip().strip('"'))
        root = folder.parent if folder.name in _GENERIC_FOLDERS else folder
        places = (".", "textures", "images", "../materials/textures", "../images")
        for relative in (named.as_posix(), *(f"{place}/{named.name}" for place in places)):
            path = Path(os.path.normpath(folder / relative))
            if path.is_relative_to(root) and path.is_file():
                return path.read_bytes()
        raise FileNotFoundError(name)


def _read_parts(path: Path) -> list[Part]:
    """The file's triangles by material, in the file's own units."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
        if path.suffix.lower() == ".off":
            _check_off_length(path.read_bytes())
        scene = trimesh.load_scene(path, resolver=_AssetFinder(str(path)), process=False)
        meshes = [mesh for mesh in scene.dump() if isinstance(mesh, trimesh.Trimesh)]
        parts = [_part(mesh) for mesh in meshes if len(mesh.faces)]
    except Exception as error:  # trimesh's parsers raise whatever their input leads to
        raise ShowonceError(
            f"Cannot read the mesh {path}: {error}. Repair or remove it."
        ) from error
    if not parts:
        raise ShowonceError(f"The mesh {path} holds no triangles. Repair or remove it.")
    return parts


def _check_off_length(content: bytes) -> None:
    """trimesh would read a file that is cut among its faces as a smaller object."""
    body = re.sub(rb"#.*", b"", content).partition(b"OFF")[2]
    lines = [line for line in body.splitlines() if line.strip()]
    if lines and len(lines) <= sum(map(int, lines[0].split()[:2])):
        raise ValueError("it has fewer lines than its header says")


def _part(mesh: trimesh.Trimesh) -> Part:
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise ValueError("a face names a vertex that is not there")
    material = _material(mesh)
    if material.texture is not None:
        return Part(vertices, faces, np.array(mesh.visual.uv), material)
    # An oblique projection, so that a texture painted on later varies over every upright face.
    uv = (vertices - vertices.min(axis=0)) @ np.array([[1, 0], [0.4, 0.7], [0, 1]])
    return Part(vertices, faces, uv / max(uv.max(), 1e-12), material)


def _material(mesh: trimesh.Trimesh) -> Material:
    """The texture, or the colour where the texture is missing."""
    if mesh.visual.kind is None:
        return Material()
    if mesh.visual.kind == "texture":
        source = mesh.visual.material
        picture = source.baseColorTexture if isinstance(source, PBRMaterial) else source.image
        # trimesh stands a 2x2 picture in for a material file that is missing.
        if picture is not None and mesh.visual.uv is not None and picture.size != (2, 2):
            width_px, height_px = (min(side, MAX_TEXTURE_PX) for side in picture.size)
            return Material(texture=resize(np.array(picture.convert("RGB")), width_px, height_px))
        red, green, blue = source.main_color[:3] / 255
    else:
        red, green, blue = mesh.visual.vertex_colors[:, :3].mean(axis=0) / 255
    return Material((float(red), float(green), float(blue)))
