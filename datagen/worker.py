"""Renders one shard. Blender's memory grows with each scene, so each shard gets its own process."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.errors import ShowonceError
from ..core.pairs import encode_pairs
from ..core.scene import Renderer
from ..core.shards import Sample, Shard, write_shard
from ..core.system import missing_library_error
from .assets import Assets
from .pair_scenes import sample_pair_scene
from .settings import GenerateSettings


@dataclass(frozen=True)
class ShardPlan:
    name: str
    split: str
    scenes: range


def _open_renderer(settings: GenerateSettings, scratch: Path, threads: int) -> Renderer:
    if settings.renderer == "mujoco":
        from ..sim.scene_renderer import MujocoRenderer

        return MujocoRenderer()
    if not (find_spec("bpy") and find_spec("blenderproc")):
        raise ShowonceError(
            "renderer=blender needs Python 3.11 and the datagen extra: "
            'run `pip install ".[datagen]"` in the checkout, or set renderer=mujoco.'
        )
    try:
        from .blender_renderer import BlenderRenderer
    except ImportError as error:
        raise missing_library_error(error) from error
    return BlenderRenderer(scratch, settings.samples_per_pixel, threads)


def render_shard(
    settings: GenerateSettings, assets: Assets, plan: ShardPlan, threads: int
) -> Shard:
    # Blender and libpng print several lines a frame, from C. Errors travel back as exceptions.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    with TemporaryDirectory(prefix="showonce-") as scratch:
        renderer = _open_renderer(settings, Path(scratch), threads)

        def render(index: int) -> tuple[str, Sample]:
            scene = sample_pair_scene(settings, assets, plan.split, index)
            return f"{plan.split}-{index:08d}", encode_pairs(scene, renderer.render(scene))

        return write_shard(settings.out / plan.name, plan.split, map(render, plan.scenes))
