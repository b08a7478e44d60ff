"""Plans a data set's shards, and renders those that are not there yet."""

from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..configs.launching import LAUNCHING_KEYS, Launching, Needs
from ..configs.loader import plain
from ..core.errors import ShowonceError
from ..core.machine import usable_cores
from ..core.shards import Manifest, Shard
from .assets import Assets, assets_by_split
from .blender.environment import blender_python
from .resuming import open_manifest
from .settings import GenerateSettings, VideoSettings
from .worker import ShardPlan, most_workers, render_shard

# Calls a function on named jobs, and yields names and results: experiments.launching's run_jobs.
type Runner = Callable[
    [Callable[[Any], Any], Mapping[str, Any], Launching, Needs, Path],
    Generator[tuple[str, Any]],
]

_CONTENT_FREE_SETTINGS = ("out", "count", "synthetic", "workers", *LAUNCHING_KEYS)
_SYNTHETIC_SHARD_SIZE = 250
_SHARDS_PER_SKIPPED_SAVE = 500


def _plan(settings: GenerateSettings) -> list[ShardPlan]:
    """Validation comes first, so that training can start before the rest is rendered."""
    held_out = max(1, round(settings.val_fraction * settings.count))
    synthetic = settings.synthetic if isinstance(settings, VideoSettings) else 0
    return [
        ShardPlan(series, start // size, range(count)[start : start + size])
        for series, count, size in (
            ("val", held_out, settings.shard_size),
            ("synthetic", synthetic, _SYNTHETIC_SHARD_SIZE),
            ("train", settings.count - held_out, settings.shard_size),
        )
        for start in range(0, count, size)
    ]


def _open(settings: GenerateSettings, plans: list[ShardPlan]) -> Manifest:
    given, defaults = plain(asdict(settings)), plain(asdict(type(settings)()))
    recorded = {key: value for key, value in given.items() if key not in _CONTENT_FREE_SETTINGS}
    sizes = {plan.name: len(plan.scenes) for plan in plans}
    manifest = open_manifest(settings.out, settings.kind, recorded, sum(sizes.values()), defaults)
    for shard in manifest.shards:
        if shard.samples > sizes.get(shard.name, 0):
            raise ShowonceError(
                f"These settings would drop samples of {settings.out / shard.name}: "
                "count and synthetic can only be raised."
            )
    return manifest


def shard_needs(settings: GenerateSettings) -> Needs:
    memory_gb = 4 if isinstance(settings, VideoSettings) else 2
    return Needs(memory_gb, workers=settings.workers, batch=4, fresh=True)


def _share_cores(
    settings: GenerateSettings, plans: Collection[ShardPlan]
) -> tuple[Needs, dict[str, int]]:
    """A shard's needs, and the threads of each: a few shards share the cores by their sizes."""
    needs = shard_needs(settings)
    if settings.launcher == "slurm":
        return needs, {plan.name: 1 for plan in plans}
    cores, scenes = settings.workers or usable_cores(), sum(len(plan.scenes) for plan in plans)
    workers = most_workers(settings, needs.local_workers(len(plans)))
    shares = {plan.name: round(cores * len(plan.scenes) / scenes) for plan in plans}
    threads = {name: max(cores // workers, share) for name, share in shares.items()}
    return replace(needs, workers=workers), threads


def _render(
    settings: GenerateSettings, assets: Mapping[str, Assets], job: tuple[ShardPlan, int]
) -> dict[str, Any]:
    plan, threads = job
    return asdict(render_shard(settings, assets[plan.split], plan, threads))


def _record(shards: Iterable[Shard], manifest: Manifest, out: Path, progress: tqdm) -> None:
    """A cluster can end shards faster than a long manifest is saved, so those saves are fewer."""
    by_name = {shard.name: shard for shard in manifest.shards}

    def save() -> None:
        manifest.shards = list(by_name.values())
        manifest.save(out)

    try:
        for count, shard in enumerate(shards, 1):
            by_name[shard.name] = shard
            progress.update(shard.samples)
            if count % (1 + len(by_name) // _SHARDS_PER_SKIPPED_SAVE) == 0:
                save()
    finally:
        save()


def generate(settings: GenerateSettings, run_jobs: Runner) -> Manifest:
    """Renders the data set, or the rest of it, the same with any `workers` or `launcher`."""
    assets, plans = assets_by_split(settings), _plan(settings)
    manifest = _open(settings, plans)
    manifest.save(settings.out)
    finished = {shard.name: shard.samples for shard in manifest.shards}
    plans = [plan for plan in plans if finished.get(plan.name) != len(plan.scenes)]
    if settings.renderer == "blender" and any(plan.is_rendered for plan in plans):
        blender_python()  # here, where a person sees it installing, and not on every node
    needs, threads = _share_cores(settings, plans)
    # The size is in the name, since the last shard is other work once `count` has been raised.
    jobs = {f"{plan.name}-{len(plan.scenes)}": (plan, threads[plan.name]) for plan in plans}
    render = partial(_render, settings, assets)
    done = manifest.planned_samples - sum(len(plan.scenes) for plan in plans)
    with (
        closing(run_jobs(render, jobs, settings, needs, settings.out)) as rendered,
        tqdm(total=manifest.planned_samples, initial=done, unit="sample", smoothing=0) as progress,
    ):
        _record((Shard(**result) for _, result in rendered), manifest, settings.out, progress)
    return manifest
