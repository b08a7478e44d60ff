import numpy as np
import pytest

from showonce.core.geometry import transform_points
from showonce.core.objects.procedural import KINDS, random_object
from showonce.core.objects.shapes import random_resting_pose


@pytest.mark.parametrize("kind", KINDS)
def test_objects_are_sound_and_rest_on_the_table(kind):
    rng = np.random.default_rng(3)
    for _ in range(4):
        model = random_object(rng, kind)
        assert 0.02 < model.extents_m.max() < 0.3
        for part in model.parts:
            assert part.faces.max() < len(part.vertices_m) == len(part.uv)
        for pose in (np.eye(4), random_resting_pose(model, rng)):
            assert transform_points(pose, model.vertices_m)[:, 2].min() == pytest.approx(
                0, abs=1e-9
            )
