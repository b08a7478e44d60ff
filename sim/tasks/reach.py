"""Only reach the bottleneck, over a random object: the task of DOME's study of mask noise."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from ...core.objects.procedural import random_object
from ...core.objects.symmetry import ROUND, symmetry_order
from ..bodies import Body, hidden_hull, hull
from ..physics import Physics
from .task import Target, Task, Waypoint

_TOLERANCE_MM, _TOLERANCE_DEG = 3.75, 2.0
_MAX_HEIGHT_M = 0.12  # so that the bottleneck lies well below the start


class Reach(Task):
    def __init__(self, rng: Generator) -> None:
        symmetry = ROUND
        while symmetry == ROUND:  # a round object would have no error in angle to measure
            model = random_object(rng)
            symmetry = symmetry_order(model) if model.extents_m[2] < _MAX_HEIGHT_M else ROUND
        bounds_m = np.array([model.vertices_m.min(axis=0), model.vertices_m.max(axis=0)])
        crate = hidden_hull(np.array(list(product(*bounds_m.T))))  # keeps any shape from toppling
        body = Body("object", [hull(model.parts).decorative(), crate], 0.1)
        target = Target(body, [], symmetry, [(0, model.radius_m + 0.01)])
        x_m, y_m, z_m = target.target_T_bottleneck[:3, 3]
        self.targets = [replace(target, script=[Waypoint((x_m, y_m, z_m), 0.2)])]

    def failure(self, physics: Physics) -> str | None:
        error_m, error_rad = self.targets[0].bottleneck_error(physics)
        error_mm, error_deg = 1000 * error_m, np.degrees(error_rad)
        if error_mm > _TOLERANCE_MM or error_deg > _TOLERANCE_DEG:
            return f"the tool is {error_mm:.1f} mm and {error_deg:.1f}° from the bottleneck"
        return None
