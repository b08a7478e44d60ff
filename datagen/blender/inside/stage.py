"""Renders scenes with BlenderProc on the `bpy` wheel. Both are GPL and hold global state.

Scenes arrive with their fields alone, and no methods or properties.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

if TYPE_CHECKING:
    from ....core.arrays import Array, Image, Pose
    from ....core.scene import Colour, Material, Model, Scene, View
    from ...patching import Window

# BlenderProc refuses to be imported outside `blenderproc run` unless this is set.
os.environ["OUTSIDE_OF_THE_INTERNAL_BLENDER_PYTHON_ENVIRONMENT_BUT_IN_RUN_SCRIPT"] = "1"

import bpy  # isort: skip
from blenderproc.api import camera, material, renderer, types
from blenderproc.python.utility.GlobalStorage import GlobalStorage
from blenderproc.python.utility.Initializer import _Initializer, clean_up
from blenderproc.python.utility.SetupUtility import SetupUtility
from mathutils import Matrix

# Hiding an object would make Cycles rebuild the scene for each view; moving it does not.
_OUT_OF_SIGHT = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, -50], [0, 0, 0, 1.0]])


def _linear(colour: Colour) -> list[float]:
    return [c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour]


def gpus() -> list[Any]:
    """Cycles' GPUs of the type that BlenderProc prefers: OptiX, CUDA, HIP or Metal."""
    renderer.set_render_devices()
    preferences = bpy.context.preferences.addons["cycles"].preferences
    devices = preferences.get_devices_for_type(preferences.compute_device_type)
    return [device for device in devices if device.type != "CPU"]


def choose_device(turn: int) -> None:
    """The GPU whose turn it is, if there is any.

    BlenderProc would split each picture between all GPUs and the CPU, by their speed of the moment.
    Every worker would then take memory on every GPU, and no picture could be made again.
    """
    found, preferences = gpus(), bpy.context.preferences.addons["cycles"].preferences
    for device in preferences.devices:
        device.use = bool(found) and device == found[turn % len(found)]
    bpy.context.scene.cycles.denoising_use_gpu = preferences.has_oidn_gpu_devices()


class Stage:
    def __init__(
        self, scratch: str, samples_per_pixel: int, threads: int, turn: int, opencv_T_opengl: Pose
    ) -> None:
        self._scratch, self._opencv_T_opengl = Path(scratch), opencv_T_opengl
        self._clip_bodies: list[types.MeshObject] = []
        SetupUtility.setup_utility_paths(scratch)
        # These are the steps of `blenderproc.init()`, but for its change of language, which the
        # wheel cannot make.
        clean_up(clean_up_camera=True)
        bpy.context.scene.render.engine = "CYCLES"
        choose_device(turn)
        _Initializer.set_default_parameters()
        GlobalStorage.add("bproc_init_complete", True)

        renderer.set_cpu_threads(threads)
        renderer.set_max_amount_of_samples(samples_per_pixel)
        renderer.set_noise_threshold(0)
        renderer.set_denoiser(None)  # its own runs in the compositor, several times more slowly
        cycles = bpy.context.scene.cycles
        cycles.use_denoising = bpy.context.view_layer.cycles.use_denoising = True
        cycles.denoiser, cycles.denoising_quality = "OPENIMAGEDENOISE", "FAST"
        cycles.denoising_prefilter = "NONE"
        renderer.set_light_bounces(1, 1, ao_bounces_render=0, max_bounces=2)
        renderer.set_output_format(view_transform="Standard")
        renderer.enable_segmentation_output(map_by="instance")
        bpy.context.scene.render.image_settings.compression = 0
        cycles.sample_clamp_indirect = 2.0  # no fireflies at few samples
        cycles.filter_width = 1.2
        cycles.use_light_tree = False  # it only pays with many lamps

    @staticmethod
    def gpu_count() -> int:
        return len(gpus())

    def render(self, scene: Scene) -> list[tuple[Image, Array]]:
        self._animate(scene)
        output = renderer.render(verbose=True)
        return [
            (image[..., :3], instances.astype(np.uint8))
            for image, instances in zip(output["colors"], output["instance_segmaps"], strict=True)
        ]

    def stills(self, scene: Scene) -> list[Image]:
        self._animate(scene)
        bpy.context.scene.render.use_compositing = False
        images = renderer.render(load_keys={"colors"}, verbose=True)["colors"]
        bpy.context.scene.render.use_compositing = True
        return [np.ascontiguousarray(image[..., :3]) for image in images]

    def begin_clip(self, scene: Scene) -> None:
        self._clip_bodies, lamps = self._load(scene)
        camera.add_camera_pose(scene.views[0].world_T_camera @ self._opencv_T_opengl, 0)
        self._light(scene.views[0], lamps, 0)

    def move(self, view: View) -> None:
        self._place(view, self._clip_bodies, None)

    @staticmethod
    def picture(window: Window, shrink: int = 1) -> Image:
        """Part of the present view, without the compositor's pass for instances."""
        render, (left, top, right, bottom) = bpy.context.scene.render, window
        width_px, height_px = render.resolution_x, render.resolution_y
        # Blender counts rows from the bottom, and rounds down.
        render.border_min_x, render.border_max_x = (np.array([left, right]) + 0.25) / width_px
        render.border_min_y, render.border_max_y = 1 - (np.array([bottom, top]) - 0.25) / height_px
        render.use_border = render.use_crop_to_border = True
        render.resolution_percentage, render.use_compositing = 100 // shrink, False
        (image,) = renderer.render(load_keys={"colors"}, verbose=True)["colors"]
        render.resolution_percentage, render.use_compositing, render.use_border = 100, True, False
        return np.ascontiguousarray(image[..., :3])

    def _animate(self, scene: Scene) -> None:
        """Loads the scene, with a frame for each view."""
        bodies, lamps = self._load(scene)
        lens = bpy.context.scene.camera.data
        lens.animation_data_clear()
        focal_length = lens.lens
        for frame, view in enumerate(scene.views):
            camera.add_camera_pose(view.world_T_camera @ self._opencv_T_opengl, frame)
            lens.lens = view.zoom * focal_length
            lens.keyframe_insert("lens", frame=frame)
            self._place(view, bodies, frame)
            self._light(view, lamps, frame)

    def _load(self, scene: Scene) -> tuple[list[types.MeshObject], list[types.Light]]:
        # Cycles keeps textures by their address in memory, which a new scene's may reuse.
        bpy.context.scene.render.use_persistent_data = False
        clean_up()
        bpy.context.scene.render.use_persistent_data = True
        renderer.set_world_background([1.0, 1.0, 1.0])
        bpy.context.scene.world.cycles.sampling_method = "NONE"  # even light needs no map
        camera.set_intrinsics_from_K_matrix(scene.K, scene.width_px, scene.height_px, 0.01, 30)
        bodies = [self._add_model(model) for model in scene.models]
        for number, body in enumerate(bodies[: scene.object_count], start=1):
            body.blender_obj.pass_index = number
        lamp_count = max(len(view.lights) for view in scene.views)
        return bodies, [types.Light("POINT") for _ in range(lamp_count)]

    @staticmethod
    def _place(view: View, bodies: list[types.MeshObject], keyframe: int | None) -> None:
        for body, pose in zip(bodies, view.world_T_models, strict=True):
            placed = Matrix(_OUT_OF_SIGHT if pose is None else pose)
            body.set_location(placed.to_translation(), keyframe)
            body.set_rotation_euler(placed.to_euler(), keyframe)

    @staticmethod
    def _light(view: View, lamps: list[types.Light], frame: int) -> None:
        ambient = bpy.context.scene.world.node_tree.nodes["Background"].inputs["Color"]
        ambient.default_value = (*view.ambient, 1)
        ambient.keyframe_insert("default_value", frame=frame)
        for lamp in lamps[len(view.lights) :]:
            lamp.set_energy(0, frame)
        for lamp, light in zip(lamps, view.lights, strict=False):
            # A lamp of P watts gives a white surface at distance d the value P / (2 pi d)^2.
            watts = light.strength * (2 * np.pi * np.linalg.norm(light.position_m)) ** 2
            lamp.set_energy(watts, frame)
            lamp.set_location(light.position_m, frame)
            lamp.set_color(_linear(light.colour), frame)
            lamp.set_radius(light.radius_m, frame)

    def _add_model(self, model: Model) -> types.MeshObject:
        starts = np.cumsum([0, *(len(part.vertices_m) for part in model.parts[:-1])])
        faces = np.concatenate([p.faces + s for p, s in zip(model.parts, starts, strict=True)])
        mesh = bpy.data.meshes.new(model.name)
        vertices_m = np.concatenate([part.vertices_m for part in model.parts])
        mesh.from_pydata(vertices_m.tolist(), [], faces.tolist(), shade_flat=False)
        uv = np.concatenate([part.uv for part in model.parts])[faces]
        mesh.uv_layers.new().data.foreach_set("uv", uv.astype(np.float32).ravel())
        slots = np.repeat(np.arange(len(model.parts)), [len(part.faces) for part in model.parts])
        mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
        for part in model.parts:
            mesh.materials.append(self._add_material(part.material).blender_obj)
        body = bpy.data.objects.new(model.name, mesh)
        bpy.context.collection.objects.link(body)
        return types.MeshObject(body)

    def _add_material(self, surface: Material) -> types.Material:
        shader = material.create("surface")
        colour = [*_linear(surface.colour), 1]
        if surface.texture is not None:
            path = str(self._scratch / f"texture{len(bpy.data.images)}.bmp")
            cv2.imwrite(path, cv2.cvtColor(surface.texture, cv2.COLOR_RGB2BGR))
            colour = bpy.data.images.load(path)
        shader.set_principled_shader_value("Base Color", colour)
        shader.set_principled_shader_value("Roughness", float(surface.roughness))
        shader.set_principled_shader_value("Metallic", float(surface.metallic))
        return shader
