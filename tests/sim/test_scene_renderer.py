import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from showonce.core.geometry import invert, looking_down, make_pose, project, transform_points
from showonce.core.objects.shapes import circle, prism, rectangle
from showonce.core.pairs import centroid_px
from showonce.core.scene import Light, Material, Model, Scene, View
from showonce.sim.scene_renderer import MujocoRenderer

K = np.array([[300, 0, 170.3], [0, 330, 108.6], [0, 0, 1]])
TABLE = Model("table", tuple(prism(rectangle(2, 2), 0.01, Material((1, 1, 1), roughness=1))))
BELOW = make_pose((0, 0, -0.01))
ABOVE = View(looking_down((0, 0, 0.4)), (np.eye(4), BELOW), (), (1, 1, 1))


def render(model, *views):
    return MujocoRenderer().render(Scene((model, TABLE), 1, views, K, 320, 240))


def pixel(view, point_m):
    return project(K, transform_points(invert(view.world_T_camera), point_m))


def colour_at(rendering, view, point_m):
    x, y = pixel(view, point_m).round().astype(int)
    return rendering.image[y, x].astype(int)


def test_masks_lie_where_K_projects_the_object():
    rng, disc = (
        np.random.default_rng(0),
        Model("disc", tuple(prism(circle(0.012), 1e-4, Material()))),
    )
    views = [
        replace(
            ABOVE,
            world_T_camera=looking_down((0, 0, 0.4), rng.uniform(-3, 3), rng.uniform(-0.1, 0.1)),
            world_T_models=(make_pose((*rng.uniform(-0.05, 0.05, 2), 0)), BELOW),
        )
        for _ in range(8)
    ]
    *shown, absent = render(disc, *views, replace(ABOVE, world_T_models=(None, BELOW)))
    for view, rendering in zip(views, shown, strict=True):
        expected = pixel(view, view.world_T_models[0][:3, 3])
        assert np.abs(centroid_px(rendering.instances == 1) - expected).max() < 0.25
    assert not absent.instances.any()


def test_a_texture_is_neither_flipped_nor_recoloured():
    corners = np.array([[(200, 0, 0), (0, 200, 0)], [(0, 0, 200), (90, 90, 90)]], np.uint8)
    material = Material(texture=corners.repeat(32, 0).repeat(32, 1))
    (rendering,) = render(Model("card", tuple(prism(rectangle(0.1, 0.1), 0.001, material))), ABOVE)
    seen = [
        [colour_at(rendering, ABOVE, (x, y, 0)) for x in (-0.025, 0.025)] for y in (0.025, -0.025)
    ]
    np.testing.assert_allclose(seen, corners, atol=3)


def test_a_shadow_falls_away_from_the_lamp_and_leaves_the_ambient_light():
    view = replace(ABOVE, lights=(Light((1, 0, 1), strength=0.7),), ambient=(0.2, 0.2, 0.2))
    (rendering,) = render(Model("post", tuple(prism(circle(0.02), 0.1, Material()))), view)
    shade, lit = (colour_at(rendering, view, (x_m, 0, 0))[0] for x_m in (-0.07, 0.07))
    assert shade == pytest.approx(255 * 0.2 ** (1 / 2.2), abs=4)
    assert lit > shade + 60


@pytest.mark.skipif(sys.platform != "linux", reason="EGL is used on Linux only")
def test_without_an_EGL_driver_the_error_gives_the_install_line(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", _LOAD],
        env=os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")},
        capture_output=True,
        text=True,
    )
    assert "ShowonceError" in result.stderr
    assert "apt-get install" in result.stderr


_LOAD = """
import numpy
from showonce.core.scene import Scene
from showonce.sim.scene_renderer import LoadedScene
LoadedScene(Scene((), 0, (), numpy.eye(3), 8, 8))
"""
