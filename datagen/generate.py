"""Plans a data set's shards, and renders those that are not there yet."""

import json
import os
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..core.errors import ShowonceError
from ..core.shards import MANIFEST_NAME, Manifest, Shard, read_manifest, read_verified
from .assets import assets_by_split
from .settings import GenerateSettings
from .worker import ShardPlan, render_shard

_CONTENT_FREE_SETTINGS = ("out", "count", "workers")


def _plan(settings: GenerateSettings) -> list[ShardPlan]:
    """Validation comes first, so that training can start before the rest is rendered."""
    held_out, size = max(1, round(settings.val_fraction * settings.count)), settings.shard_size
    return [
        ShardPlan(f"{split}-{start // size:06d}.tar", split, range(count)[start : start + size])
        for split, count in (("val", held_out), ("train", settings.count - held_out))
        for start in range(0, count, size)
    ]


def _recorded(settings: GenerateSettings) -> dict[str, Any]:
    plain = json.loads(json.dumps(asdict(settings), default=str))
    return {key: value for key, value in plain.items() if key not in _CONTENT_FREE_SETTINGS}


def _is_whole(folder: Path, shard: Shard) -> bool:
    try:
        read_verified(folder, shard)
    except ShowonceError:
        return False
    return True


def _open_manifest(settings: GenerateSettings) -> Manifest:
    """A new manifest, or that of the run to continue, without its damaged shards."""
    out, recorded = settings.out, _recorded(settings)
    if not (out / MANIFEST_NAME).exists():
        if out.is_file() or any(out.glob("[!.]*")):
            raise ShowonceError(f"out={out} is not empty and holds no data set. Choose another.")
        out.mkdir(parents=True, exist_ok=True)
        return Manifest(settings.kind, recorded, settings.count)
    manifest = read_manifest(out, settings.kind)
    for key, value in recorded.items():
        if (before := manifest.settings.get(key)) != value:
            raise ShowonceError(
                f"{out} was made with {key}={before}, not {value}. "
                "Repeat its settings to continue it, or choose another out."
            )
    if settings.count < manifest.planned_samples:
        raise ShowonceError(
            f"{out} was made with count={manifest.planned_samples}, which can only be raised."
        )
    whole = [shard for shard in manifest.shards if _is_whole(out, shard)]
    return Manifest(settings.kind, recorded, settings.count, whole)


def generate(settings: GenerateSettings) -> Manifest:
    """Renders the data set, or the rest of it. The result does not depend on `workers`."""
    assets, manifest = assets_by_split(settings), _open_manifest(settings)
    manifest.save(settings.out)
    finished = {shard.name: shard.samples for shard in manifest.shards}
    plans = [plan for plan in _plan(settings) if finished.get(plan.name) != len(plan.scenes)]
    if not plans:
        return manifest
    cores = settings.workers or os.cpu_count() or 1
    workers = min(cores, len(plans))
    done = settings.count - sum(len(plan.scenes) for plan in plans)
    pool = ProcessPoolExecutor(workers, get_context("spawn"), max_tasks_per_child=1)
    try:
        jobs = [
            pool.submit(render_shard, settings, assets[plan.split], plan, cores // workers)
            for plan in plans
        ]
        with tqdm(total=settings.count, initial=done, unit="scene", smoothing=0) as progress:
            for job in as_completed(jobs):
                shard = job.result()
                manifest.shards = [*(s for s in manifest.shards if s.name != shard.name), shard]
                manifest.save(settings.out)
                progress.update(shard.samples)
    except BrokenProcessPool as error:
        raise ShowonceError(
            "A render process died, perhaps for lack of memory. Repeat the command to continue."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
    return manifest
