from contextlib import closing, nullcontext

import numpy as np
import pytest

from showonce.core.geometry import (
    intrinsics,
    invert,
    looking_down,
    make_pose,
    project,
    transform_points,
)
from showonce.core.objects.shapes import circle, prism
from showonce.core.pairs import centroid_px
from showonce.core.scene import Light, Material, Model, Scene, View
from showonce.datagen.blender.renderer import BlenderRenderer
from showonce.datagen.scenery import bare_table
from showonce.sim.scene_renderer import MujocoRenderer


def disc_scene(seed):
    """A thin disc in pure red, green or blue, seen from two tilted cameras."""
    rng = np.random.default_rng(seed)
    texture = np.zeros((8, 8, 3), np.uint8)
    texture[..., seed % 3] = 220
    disc = Model("disc", tuple(prism(circle(0.02), 0.0002, Material(texture=texture))))
    views = [
        View(
            looking_down((0, 0, 0), rng.uniform(-3, 3), rng.uniform(-0.4, 0.4))
            @ make_pose((0, 0, -0.5)),
            (make_pose((*rng.uniform(-0.1, 0.1, 2), 0)),),
            (Light((0.2, 0, 1)),),
        )
        for _ in range(2)
    ]
    return Scene((disc,), 1, tuple(views), intrinsics(160, 120, 0.8), 160, 120)


def clip_scene():
    """A peg that crosses a table, with its shadow, and leaves the picture by a corner."""
    peg = Model("peg", tuple(prism(circle(0.02), 0.03, Material((0.9, 0.1, 0.1)))))
    views = [
        View(
            looking_down((0, 0, 0.5)),
            (make_pose((x_m, 0.7 * x_m, 0)), np.eye(4)),
            (Light((1, 0, 1)),),
        )
        for x_m in (-0.15, -0.14, 0.05, 0.27)
    ]
    return Scene((peg, bare_table()), 1, tuple(views), intrinsics(150, 110, 0.8), 150, 110)


@pytest.fixture(scope="module", params=["blender", "mujoco"])
def rendered(request, tmp_path_factory):
    """The disc scenes and their renderings, then the clip's images and its renderings."""
    scenes, clip = [disc_scene(seed) for seed in range(5)], clip_scene()
    with (
        nullcontext(MujocoRenderer())
        if request.param == "mujoco"
        else closing(BlenderRenderer(tmp_path_factory.mktemp("blender"), 2, 1, 0))
    ) as renderer:
        images, whole = [*renderer.images(clip)], renderer.render(clip)
        renderings = [*map(renderer.render, scenes)]
    return scenes, renderings, images, whole


def test_a_known_point_projects_onto_the_mask(rendered):
    for scene, renderings in zip(*rendered[:2], strict=True):
        for view, rendering in zip(scene.views, renderings, strict=True):
            centre = transform_points(invert(view.world_T_camera), view.world_T_models[0][:3, 3])
            miss_px = centroid_px(rendering.instances == 1) - project(scene.K, centre)
            assert np.abs(miss_px).max() < 0.4


def test_each_scene_gets_its_own_textures(rendered):
    for seed, (rendering, _) in enumerate(rendered[1]):
        assert rendering.image[rendering.instances == 1].mean(axis=0).argmax() == seed % 3


def test_a_clips_frames_are_those_of_whole_renderings(rendered):
    for image, whole in zip(*rendered[2:], strict=True):
        errors = np.abs(image.astype(int) - whole.image).max(axis=2)
        assert errors.mean() < 2 and (errors > 25).sum() < 0.1 * (whole.instances == 1).sum() + 5
