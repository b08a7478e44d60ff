"""The peer of `showonce generate`: a plain BlenderProc script, in the manner of its examples.

    python benchmarks/rendering_peer.py FILE SPLIT FIRST STOP SAMPLES THREADS [key=value ...]

It renders scenes FIRST to STOP of `kind=pairs` into one shard, with a keyframe for each view and
instance masks. SAMPLES=0 keeps BlenderProc's defaults; any other number turns the denoiser off.
In its favour, it takes meshes from memory and not from files, and writes JPEG and not HDF5. Its
last line on stderr gives the seconds, on the clock and of the processor, since Blender was ready.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from showonce.configs.loader import load_settings
from showonce.core.geometry import OPENCV_T_OPENGL
from showonce.core.pairs import encode_pairs
from showonce.core.scene import Model, Rendering, Scene
from showonce.core.shards import write_shard
from showonce.datagen.assets import assets_by_split
from showonce.datagen.pair_scenes import sample_pair_scene
from showonce.datagen.settings import PairSettings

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
    mesh.from_pydata(model.vertices_m.tolist(), [], faces.tolist(), shade_flat=False)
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


def _render(scene: Scene, scratch: Path) -> list[Rendering]:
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
        camera.add_camera_pose(view.world_T_camera @ OPENCV_T_OPENGL, frame)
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
        Rendering(image[..., :3], instances.astype(np.uint8))
        for image, instances in zip(data["colors"], data["instance_segmaps"], strict=True)
    ]


def main(file: str, split: str, *arguments: str) -> None:
    first, stop, samples, threads = map(int, arguments[:4])
    settings = load_settings(PairSettings, [f"out={Path(file).parent}", *arguments[4:]])
    assets = assets_by_split(settings)[split]
    with TemporaryDirectory() as scratch:
        _init(Path(scratch), samples, threads)
        started_s = np.array([time.perf_counter(), time.process_time()])
        scenes = ((i, sample_pair_scene(settings, assets, split, i)) for i in range(first, stop))
        rendered = (
            (f"{split}-{index:08d}", encode_pairs(scene, _render(scene, Path(scratch))))
            for index, scene in scenes
        )
        write_shard(Path(file), split, rendered)
        print(*[time.perf_counter(), time.process_time()] - started_s, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # the bpy wheel can crash while Python shuts down
