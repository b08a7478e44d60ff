"""Scores every clip of a data set, and writes the lines and their summary."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...configs.launching import LAUNCHING_KEYS, Needs
from ...configs.loader import plain
from ...core.columns import aligned
from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...core.labelled_videos import KIND
from ...core.provenance import code_version, file_sha256
from ...core.shards import Shard, read_manifest
from ...core.video_truth import CLIP_FILE, TRUTH_FILE
from ...datamodules.samples import Place, ShardIndex
from ...policies.video.watching import planning_predictor
from ...trials.counts import count_metrics, count_rows, summed
from ...trials.plan_scores import NEAR_M
from ..artifacts import local_weights, use_data, use_weights
from ..evaluation_resuming import RUN_FILE, continue_run
from ..launching.jobs import check_launcher, run_jobs
from ..run_folder import locked, require_unused
from ..termination import Termination
from ..threads import DETECTOR_MEMORY_GB, workers_that_share_a_gpu
from ..tracking import tracked_run
from .scoring import CLIPS, FORMAT_VERSION, ClipJob, score_clip
from .settings import ClipSettings

type Record = dict[str, Any]

_RECORD_FILE = "score.json"
_MAY_CHANGE = ("out", "clips", "reuse", "resume", "workers", *LAUNCHING_KEYS)
_CLIPS_PER_TASK = 20


def evaluate_clips(settings: ClipSettings) -> list[Record]:
    out = settings.out
    resumes = settings.resume and (out / RUN_FILE).is_file()
    if not resumes:
        require_unused(out, "Choose another, or add resume=true.")
    workers = workers_that_share_a_gpu(settings, DETECTOR_MEMORY_GB)
    needs = Needs(DETECTOR_MEMORY_GB, workers=workers, batch=_CLIPS_PER_TASK)
    check_launcher(settings, needs, out)
    manifest = read_manifest(settings.clips, KIND)
    shards = manifest.split(settings.split) if settings.split else manifest.shards
    places, weights = _filmed(settings, shards), local_weights(settings.weights, "actions")
    planning_predictor(weights)  # or refuse
    provenance = _provenance(settings, shards, weights)
    if settings.reuse is not None:
        _require_reusable(settings.reuse, provenance["settings"])
    with locked(out):
        if resumes:
            continue_run(out, provenance, _MAY_CHANGE)
        write_atomically(out / RUN_FILE, json.dumps(provenance, indent=2).encode())
        files = {name: out / CLIPS / name / _RECORD_FILE for name in places}
        left = [name for name, file in files.items() if not file.exists()]
        jobs = {name: ClipJob(name, places[name], settings, weights) for name in left}
        with tracked_run(out, "clips", provenance["settings"]) as run:
            use_data(run, [manifest])
            use_weights(run, "actions", weights)
            scored = run_jobs(score_clip, jobs, settings, needs, out)
            with Termination().handled(), closing(scored):
                for name, record in tqdm(scored, total=len(jobs), unit="clip", disable=None):
                    write_atomically(files[name], json.dumps(record).encode())
            records = [json.loads(file.read_bytes()) for file in files.values()]
            run.log(_write_summary(out, records, provenance))
    return records


def _filmed(settings: ClipSettings, shards: Sequence[Shard]) -> dict[str, Place]:
    """By a name that is fit for a folder: a shard's keys may be a stranger's."""
    places: dict[str, Place] = {}
    for shard in shards:
        index = ShardIndex(settings.clips, shard)
        for place in map(index.__getitem__, range(shard.samples)):
            if {CLIP_FILE, TRUTH_FILE} <= {suffix for suffix, *_ in place.files}:
                name = re.sub(r"[^\w-]", "_", place.key)
                places[f"{name}-{len(places)}" if name in places else name] = place
    if not places:
        raise ShowonceError(
            f"clips={settings.clips} holds no filmed {f'{settings.split} ' * bool(settings.split)}"
            "clips with their truth. Make them with `showonce generate kind=videos`."
        )
    return places


def _provenance(settings: ClipSettings, shards: Sequence[Shard], weights: Path) -> dict[str, Any]:
    """The clips go by their content, so their folder may move."""
    digest = hashlib.sha256("".join(sorted(shard.sha256 for shard in shards)).encode())
    return {
        "code_version": code_version(),
        "weights_sha256": {"actions": file_sha256(weights)},
        "settings": plain(asdict(settings))
        | {"clips_sha256": digest.hexdigest(), "reuses": settings.reuse is not None},
    }


def _require_reusable(reuse: Path, now: Mapping[str, Any]) -> None:
    try:
        earlier = json.loads((reuse / RUN_FILE).read_bytes())["settings"]
        same_clips = earlier["clips_sha256"] == now["clips_sha256"]
        changed = [k for k in ("detector", "prompts") if earlier["plan"][k] != now["plan"][k]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ShowonceError(f"reuse={reuse} is not a run of evaluate.py clips=DIR.") from error
    if not same_clips:
        raise ShowonceError(f"reuse={reuse} is of other clips, or another split. Leave it out.")
    for key in changed:
        raise ShowonceError(
            f"reuse={reuse} was tracked with plan.{key}={earlier['plan'][key]}. "
            "Give the same, or leave out reuse."
        )


def _averages(records: Sequence[Record]) -> dict[str, float]:
    averages = {}
    for name in ("edit", "f1_50", "false_objects"):
        if values := [record[name] for record in records if record[name] is not None]:
            averages[name] = float(np.mean(values))
    if found_mm := [mm for record in records for mm in record["errors_mm"] if mm is not None]:
        averages["median_error_mm"] = float(np.median(found_mm))
    return averages


def _write_summary(
    out: Path, records: Sequence[Record], provenance: Mapping[str, Any]
) -> dict[str, float]:
    """Returns the metrics."""
    metrics = count_metrics(summed(record["counts"] for record in records)) | _averages(records)
    row = {"metrics": metrics, "clips": len(records), "simulated": True, **provenance}
    lines = "".join(f"{json.dumps(record)}\n" for record in records)
    write_atomically(out / "clips.jsonl", lines.encode())
    summary = json.dumps([row | {"format_version": FORMAT_VERSION}], indent=1)
    write_atomically(out / "summary.json", summary.encode())
    return metrics


def describe(records: Sequence[Record]) -> str:
    """What went wrong in each clip, and then the totals."""
    lines = []
    for record in records:
        far_mm = [f"{mm:.0f}" for mm in record["errors_mm"] if mm and mm > 1000 * NEAR_M]
        notes = [record["mistake"], f"off by {', '.join(far_mm)} mm" if far_mm else None]
        if any(notes):
            lines.append(f"{record['clip']}: {'; '.join(filter(None, notes))}")
    rows = count_rows(summed(record["counts"] for record in records))
    rows += [[k.replace("_", " "), "", f"{value:.3g}"] for k, value in _averages(records).items()]
    return "\n".join([*lines, aligned([[f"{len(records)} simulated clips", "", ""], *rows])])
