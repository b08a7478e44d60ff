"""Whether a segmenter does as well on real photos from our renders as from 16-sample ones.

    python benchmarks/rendering_quality.py photos=DIR out=DIR [count=105] [steps=600] [seeds=[0,1]]

It renders the same scenes with `showonce generate` and with rendering_peer.py, and trains the same
recipe on each. It scores as photos.py does, with threshold 0 and the shipped matcher. The same
command continues a run that was stopped, or adds seeds.
"""

import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from omegaconf import MISSING
from rendering import SHOWONCE, finished, peer_shard
from scipy.stats import ttest_rel

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.core.errors import NoObjectError, ShowonceError
from showonce.core.files import write_atomically
from showonce.core.images import read_image
from showonce.core.shards import read_manifest
from showonce.perception.instances import iou
from showonce.perception.segmenter import Segmenter


@dataclass
class Settings:
    photos: Path = MISSING
    out: Path = MISSING
    count: int = 105  # scenes
    steps: int = 600
    seeds: list[int] = field(default_factory=lambda: [0])  # of training


def _render(settings: Settings) -> None:
    ours, peer = settings.out / "ours", settings.out / "peer"
    finished(*SHOWONCE, "generate", "kind=pairs", f"count={settings.count}", f"out={ours}")
    manifest, shards, starts = read_manifest(ours), [], {"train": 0, "val": 0}
    peer.mkdir(exist_ok=True)
    for shard in manifest.shards:
        file, start = peer / shard.name, starts[shard.split]
        starts[shard.split] += shard.samples
        if not file.exists():
            peer_shard(file, shard.split, range(start, start + shard.samples), 16, seed=0)
        data = file.read_bytes()
        shards.append(replace(shard, size_bytes=len(data), sha256=hashlib.sha256(data).hexdigest()))
    replace(manifest, shards=shards).save(peer)


def _train(data: Path, out: Path, steps: int, seed: int) -> None:
    if (out / "checkpoints/last.ckpt").exists():
        finished(*SHOWONCE, "train", f"resume={out}")
        return
    words = [f"data={data}", f"out={out}", f"seed={seed}", f"trainer.max_steps={steps}"]
    words += [f"trainer.val_check_interval={steps}", "trainer.threads=1", "loader.workers=0"]
    finished(*SHOWONCE, "train", "model=segmenter", "preset=cpu", *words)


def _object_iou(photos: Path, entry: dict, weights: Path) -> float:
    """The mean over an object's references and queries. A refused reference scores 0."""
    overlaps = []
    for shown in entry["references"]:
        try:
            find = Segmenter(
                read_image(photos / shown["image"]), shown["point"], weights, threshold=0
            )
        except NoObjectError:
            overlaps += [0.0] * len(entry["queries"])
            continue
        for query in entry["queries"]:
            truth = read_image(photos / query["mask"]).any(axis=2)
            overlaps.append(iou(find(read_image(photos / query["image"])), truth))
    return float(np.mean(overlaps))


def _scores(settings: Settings, source: str, seed: int) -> list[float]:
    """Per object, for a segmenter trained on this source's pictures."""
    folder = settings.out / f"{source}-{settings.steps}-steps-seed-{seed}"
    file = folder / "photos.json"
    if not file.exists():
        _train(settings.out / source, folder, settings.steps, seed)
        index = json.loads((settings.photos / "index.json").read_bytes())
        scores = {entry["object"]: _object_iou(settings.photos, entry, folder) for entry in index}
        write_atomically(file, json.dumps(scores, indent=1).encode())
    scores = list(json.loads(file.read_bytes()).values())
    print(f"{source}, seed {seed}: IoU {np.mean(scores):.3f}", flush=True)
    return scores


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    if not (settings.photos / "index.json").is_file():
        raise ShowonceError(f"photos={settings.photos} holds no index.json.")
    if (settings.out / "ours").exists() and (
        read_manifest(settings.out / "ours").planned_samples != settings.count
    ):
        raise ShowonceError(f"out={settings.out} was begun with another count.")
    _render(settings)
    runs = [[_scores(settings, each, seed) for each in ("ours", "peer")] for seed in settings.seeds]
    ours, peer = np.mean(runs, axis=0)
    low, high = ttest_rel(ours, peer).confidence_interval(0.95)
    print(
        f"IoU {ours.mean():.3f} from ours and {peer.mean():.3f} from the peer's: "
        f"{np.mean(ours - peer):+.3f}, 95% interval {low:+.3f} to {high:+.3f}, "
        f"paired over {len(ours)} objects."
    )


if __name__ == "__main__":
    sys.exit(run(main))
