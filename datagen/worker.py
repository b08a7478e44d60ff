"""Renders one shard. Blender's memory grows with each scene, so each shard gets its own process."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.episodes import encode_task
from ..core.pairs import encode_pairs
from ..core.scene import Renderer
from ..core.shards import Sample, Shard, write_shard
from ..perception.features.extractors import FeatureExtractor, feature_extractor
from .assets import Assets
from .blender.renderer import BlenderRenderer, count_gpus
from .episodes.tasks import TaskPlan
from .pair_scenes import sample_pair_scene
from .settings import EpisodeSettings, GenerateSettings, PairSettings, VideoSettings
from .videos.samples import filmed_sample, synthetic_sample

WORKERS_PER_GPU = 4


@dataclass(frozen=True)
class ShardPlan:
    series: str  # "val", "train" or "synthetic"
    number: int
    scenes: range

    @property
    def name(self) -> str:
        return f"{self.series}-{self.number:06d}.tar"

    @property
    def split(self) -> str:
        return "val" if self.series == "val" else "train"

    @property
    def is_rendered(self) -> bool:
        return self.series != "synthetic"

    @property
    def keys(self) -> list[str]:
        return [f"{self.series}-{index:08d}" for index in self.scenes]


def _silence() -> None:
    """Encoders and drivers print from C. Errors travel back as exceptions."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def most_workers(settings: GenerateSettings, cores: int) -> int:
    """How many shards this machine should render at once: a GPU's memory holds only a few."""
    if settings.workers or settings.renderer != "blender" or cores <= WORKERS_PER_GPU:
        return cores
    return min(cores, WORKERS_PER_GPU * count_gpus() or cores)


def _open_renderer(
    settings: GenerateSettings, scratch: Path, threads: int, turn: int
) -> AbstractContextManager[Renderer]:
    if settings.renderer == "mujoco":
        from ..sim.scene_renderer import MujocoRenderer

        return nullcontext(MujocoRenderer())
    return closing(BlenderRenderer(scratch, settings.samples_per_pixel, threads, turn))


def _extractor(kind: str) -> FeatureExtractor | None:
    if kind == "none":
        return None
    import torch

    torch.set_num_threads(1)  # sums, and so the shards, would depend on the number of threads
    return feature_extractor(kind)


def _samples(
    settings: GenerateSettings, assets: Assets, plan: ShardPlan, scratch: Path, threads: int
) -> Iterator[Sample]:
    if isinstance(settings, VideoSettings) and not plan.is_rendered:
        yield from (synthetic_sample(settings, assets, key) for key in plan.keys)
        return
    with _open_renderer(settings, scratch, threads, plan.number) as renderer:
        yield from _rendered(settings, assets, plan, scratch, renderer)


def _rendered(
    settings: GenerateSettings, assets: Assets, plan: ShardPlan, scratch: Path, renderer: Renderer
) -> Iterator[Sample]:
    if isinstance(settings, VideoSettings):
        extractor = _extractor(settings.features)
        for key in plan.keys:
            yield filmed_sample(settings, assets, renderer, extractor, scratch, key)
    elif isinstance(settings, EpisodeSettings):
        yield from (encode_task(TaskPlan(settings, assets, k).render(renderer)) for k in plan.keys)
    elif isinstance(settings, PairSettings):
        for index in plan.scenes:
            scene = sample_pair_scene(settings, assets, plan.split, index)
            yield encode_pairs(scene, renderer.render(scene))


def render_shard(
    settings: GenerateSettings, assets: Assets, plan: ShardPlan, threads: int
) -> Shard:
    _silence()
    with TemporaryDirectory(prefix="showonce-") as scratch:
        samples = _samples(settings, assets, plan, Path(scratch), threads)
        return write_shard(
            settings.out / plan.name, plan.split, zip(plan.keys, samples, strict=True)
        )
