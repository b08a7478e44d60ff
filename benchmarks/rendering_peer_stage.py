"""The plain BlenderProc script of rendering_peer.py, which runs on Blender's Python."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

if TYPE_CHECKING:
    from showonce.core.arrays import Array, Image, Pose
    from showonce.core.scene import Model, Scene

os.environ["OUTSIDE_OF_THE_INTERNAL_BLENDER_PYTHON_ENVIRONMENT_BUT_IN_RUN_SCRIPT"] = "1"

import bpy  # isort: skip
from blenderproc.api import camera, material, renderer, types
from blenderproc.api import object as objects
from blenderproc.python.utility.Initializer import _Initializer, clean_up
from blenderproc.python.utility.SetupUtility import SetupUtility
from mathutils import Color, Matrix


def _init(scratch: Path, samples: int, threads: int) -> None:
    """`blenderproc.init()` without its change of language, which the bpy wheel cannot make."""
    SetupUtility.setup_utility_paths(str(scratch))
    clean_up(clean_up_camera=True)
    bpy.context.scene.render.engine = "CYCLES"
    renderer.set_render_devices()
    _Initializer.set_default_parameters()
    renderer.set_cpu_threads(threads)
    if samples:
        renderer.set_max_amount_of_samples(samples)
        renderer.set_denoiser(None)
    renderer.enable_segmentation_output(map_by="instance")


def _add(model: Model, scratch: Path) -> types.MeshObject:
    body = objects.create_with_empty_mesh(model.name)
    starts = np.cumsum([0, *(len(part.vertices_m) for part in model.parts[:-1])])
    faces = np.concatenate([p.faces + s for p, s in zip(model.parts, starts, strict=True)])
    mesh = body.get_mesh()
    vertices_m = np.concatenate([part.vertices_m for part in model.parts])
    mesh.from_pydata(vertices_m.tolist(), [], faces.tolist(), shade_flat=False)
    uv = np.concatenate([part.uv for part in model.parts])[faces]
    mesh.uv_layers.new().data.foreach_set("uv", uv.astype(np.float32).ravel())
    slots = [slot for slot, part in enumerate(model.parts) for _ in part.faces]
    mesh.polygons.foreach_set("material_index", slots)
    for surface in (part.material for part in model.parts):
        shader, colour = material.create("surface"), [*_linear(surface.colour), 1]
        if surface.texture is not None:
            path = str(scratch / f"texture{len(bpy.data.images)}.bmp")
            cv2.imwrite(path, surface.texture[..., ::-1])
            colour = bpy.data.images.load(path)
        shader.set_principled_shader_value("Base Color", colour)
        shader.set_principled_shader_value("Roughness", float(surface.roughness))
        shader.set_principled_shader_value("Metallic", float(surface.metallic))
        body.add_material(shader)
    return body


def _linear(colour: tuple[float, float, float]) -> list[float]:
    return list(Color(colour).from_srgb_to_scene_linear())


def _render(scene: Scene, scratch: Path, opencv_T_opengl: Pose) -> list[tuple[Image, Array]]:
    bpy.context.scene.render.use_persistent_data = False  # or old textures come back
    clean_up()
    bpy.context.scene.render.use_persistent_data = True
    renderer.set_world_background([1.0, 1.0, 1.0])
    ambient = bpy.context.scene.world.node_tree.nodes["Background"].inputs["Color"]
    camera.set_intrinsics_from_K_matrix(scene.K, scene.width_px, scene.height_px, 0.01, 30)
    bodies = [_add(model, scratch) for model in scene.models]
    for number, body in enumerate(bodies[: scene.object_count], start=1):
        body.blender_obj.pass_index = number
    lamps = [types.Light("POINT") for _ in range(max(len(v.lights) for v in scene.views))]
    for frame, view in enumerate(scene.views):
        camera.add_camera_pose(view.world_T_camera @ opencv_T_opengl, frame)
        for body, pose in zip(bodies, view.world_T_models, strict=True):
            placed = Matrix.Translation((0, 0, -50)) if pose is None else Matrix(pose)
            body.set_location(placed.to_translation(), frame)
            body.set_rotation_euler(placed.to_euler(), frame)
        ambient.default_value = (*view.ambient, 1)
        ambient.keyframe_insert("default_value", frame=frame)
        for lamp in lamps:
            lamp.set_energy(0, frame)
        for lamp, light in zip(lamps, view.lights, strict=False):
            distance_m = np.linalg.norm(light.position_m)
            lamp.set_energy(light.strength * (2 * np.pi * distance_m) ** 2, frame)
            lamp.set_location(light.position_m, frame)
            lamp.set_color(_linear(light.colour), frame)
            lamp.set_radius(light.radius_m, frame)
    data = renderer.render(verbose=True)  # its progress bar would cost it time
    return [
        (image[..., :3], instances.astype(np.uint8))
        for image, instances in zip(data["colors"], data["instance_segmaps"], strict=True)
    ]


class Stage:
    def __init__(
        self, scratch: str, samples: int, threads: int, _turn: int, opencv_T_opengl: Pose
    ) -> None:
        self._scratch, self._opencv_T_opengl = Path(scratch), opencv_T_opengl
        _init(self._scratch, samples, threads)

    def render(self, scene: Scene) -> list[tuple[Image, Array]]:
        return _render(scene, self._scratch, self._opencv_T_opengl)

    @staticmethod
    def processor_s() -> float:
        return time.process_time()
