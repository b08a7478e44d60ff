"""Which turns about the vertical leave an object the same."""

import numpy as np
import trimesh
from scipy.spatial import KDTree

from ..geometry import make_pose
from ..scene import Model

ROUND = 0  # as an order of symmetry


def symmetry_order(model: Model) -> int:
    """How many turns about the vertical leave the model the same, or ROUND for any.

    Print tells the sides of a box apart, but a round object counts as round whatever is on it.
    """
    mesh = trimesh.util.concatenate(
        [trimesh.Trimesh(part.vertices_m, part.faces, process=False) for part in model.parts]
    )
    surface = KDTree(trimesh.sample.sample_surface(mesh, 30_000, seed=0)[0])

    def miss_m(turn_rad: float) -> float:
        turned_m = surface.data[::30] @ make_pose(rotvec_rad=(0, 0, turn_rad))[:3, :3]
        return float(np.quantile(surface.query(turned_m)[0], 0.97))

    tolerance_m = 0.0015 + 0.04 * model.radius_m  # a scan is never exactly symmetric
    if all(miss_m(turn_rad) < tolerance_m for turn_rad in (0.2, 0.5, 1.3, 2.8)):
        return ROUND
    looks = {id(part.material) for part in model.parts}
    if len(looks) > 1 or model.parts[0].material.texture is not None:
        return 1
    misses_m = {order: miss_m(2 * np.pi / order) for order in range(2, 17)}
    tolerance_m = min(tolerance_m, 1.25 * min(misses_m.values()))
    return max((order for order in misses_m if misses_m[order] < tolerance_m), default=1)
