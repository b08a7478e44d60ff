"""Turns scans and CAD exports into light meshes that both renderers draw alike."""

from collections.abc import Sequence
from dataclasses import replace

import fast_simplification
import numpy as np
import trimesh
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Array
from ..scene import Part

TARGET_FACES = 4000
_WELD_M = 1e-6
_CREASE_RAD = np.radians(50)
_SHEET_THICKNESS_M = 1e-4


def renderable(parts: Sequence[Part]) -> list[Part]:
    """Parts without repeated faces, decimated, creased, and visible from outside."""
    parts = _without_repeats(parts)
    if not parts:
        return []
    share = TARGET_FACES / sum(len(part.faces) for part in parts)
    solid = _faces_outwards(parts)
    parts = [_creased(_decimated(_welded(part), share)) for part in parts]
    return [part if solid else _two_sided(part) for part in parts]


def _row_ids(rows: Array) -> tuple[Array, Array]:
    """For whole numbers: the first of each distinct row, and which of those each row equals."""
    packed = np.ascontiguousarray(rows, np.int64).view(f"V{8 * rows.shape[1]}").ravel()
    _, first, ids = np.unique(packed, return_index=True, return_inverse=True)
    return first, ids


def _joined_faces(parts: Sequence[Part]) -> tuple[Array, Array]:
    """All the parts' vertices and faces, with vertices at one place made one."""
    vertices_m = np.concatenate([part.vertices_m for part in parts])
    starts = np.cumsum([0, *(len(part.vertices_m) for part in parts)])
    first, ids = _row_ids(np.round(vertices_m / _WELD_M))
    faces = [ids[part.faces + start] for part, start in zip(parts, starts, strict=False)]
    return vertices_m[first], np.concatenate(faces)


def _without_repeats(parts: Sequence[Part]) -> list[Part]:
    """ShapeNet stores each face once per side, and a ray tracer draws such twins black."""
    parts = sorted(parts, key=lambda part: part.material.texture is None)  # keep the textured twin
    vertices_m, faces = _joined_faces(parts)
    keep = np.zeros(len(faces), bool)
    keep[_row_ids(np.sort(faces, axis=1))[0]] = True
    keep &= trimesh.triangles.area(vertices_m[faces]) > _WELD_M**2
    kept = np.split(keep, np.cumsum([len(part.faces) for part in parts])[:-1])
    return [replace(p, faces=p.faces[k]) for p, k in zip(parts, kept, strict=True) if k.any()]


def _faces_outwards(parts: Sequence[Part]) -> bool:
    """Whether the surface is closed, but for a scan's pinholes, and wound the right way."""
    vertices_m, faces = _joined_faces(parts)
    starts, ends = trimesh.geometry.faces_to_edges(faces).T
    has_opposite = np.isin(starts << 32 | ends, ends << 32 | starts)
    volume = np.linalg.det(vertices_m[faces] - vertices_m.mean(axis=0)).sum()
    return bool(has_opposite.mean() > 0.999 and volume > 0)


def _reindexed(part: Part, sources: Array, faces: Array) -> Part:
    return Part(part.vertices_m[sources], faces, part.uv[sources], part.material)


def _welded(part: Part) -> Part:
    """Joins vertices that agree in place and in texture, and drops unused ones."""
    used, faces = np.unique(part.faces, return_inverse=True)
    first, ids = _row_ids(np.round(np.hstack([part.vertices_m, part.uv])[used] / _WELD_M))
    return _reindexed(part, used[first], ids[faces].reshape(-1, 3))


def _decimated(part: Part, share: float) -> Part:
    """Collapses edges, but none on a texture seam or an open border.

    Each group of collapsed vertices becomes its member nearest to the best position. So every
    vertex left is an original one, and its texture coordinates are still exact.
    """
    # Each fixed edge holds on to a face. Without room for those, the rest would be crushed.
    edges = np.sort(trimesh.geometry.faces_to_edges(part.faces), axis=1)
    fixed = int(np.count_nonzero(np.bincount(_row_ids(edges)[1]) == 1))
    target = max(round(share * len(part.faces)) + fixed, 100)
    if target >= len(part.faces):
        return part
    # The library's error thresholds are absolute. At this size they start low and rise gently.
    points = part.vertices_m * (100 / np.ptp(part.vertices_m, axis=0).max())
    best, _, collapses = fast_simplification.simplify(
        points, part.faces, target_count=target, return_collapses=True, preserve_border=True
    )
    groups = _components(collapses, len(points))
    distances, _ = KDTree(best).query(points)
    order = np.lexsort((distances, groups))
    chosen = order[np.unique(groups[order], return_index=True)[1]]
    faces = groups[part.faces]
    return _reindexed(part, chosen, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)])


def _components(links: Array, count: int) -> Array:
    """A label for each of `count` nodes, shared by those that the (N, 2) links connect."""
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _creased(part: Part) -> Part:
    """Splits vertices along sharp edges, or smooth shading would round a box off."""
    mesh = trimesh.Trimesh(part.vertices_m, part.faces, process=False)
    smooth = mesh.face_adjacency_angles < _CREASE_RAD
    pairs, edges = mesh.face_adjacency[smooth], mesh.face_adjacency_edges[smooth]
    # Link the corners of two faces that meet at each end of their smooth edge.
    at_end = part.faces[pairs][:, None] == edges[:, :, None, None]
    corners = 3 * pairs[:, None] + at_end.argmax(axis=3)
    fans = _components(corners.reshape(-1, 2), part.faces.size)
    first = np.unique(fans, return_index=True)[1]
    return _reindexed(part, part.faces.ravel()[first], fans.reshape(-1, 3))


def _two_sided(part: Part) -> Part:
    """A thin sheet, for surfaces with no known outside: MuJoCo draws only a face's front."""
    normals = trimesh.Trimesh(part.vertices_m, part.faces, process=False).vertex_normals
    offsets_m = normals * _SHEET_THICKNESS_M / 2
    vertices_m = np.vstack([part.vertices_m + offsets_m, part.vertices_m - offsets_m])
    faces = np.vstack([part.faces, part.faces[:, ::-1] + len(normals)])
    return Part(vertices_m, faces, np.vstack([part.uv, part.uv]), part.material)
