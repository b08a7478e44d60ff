"""How well and how fast Segmenter finds objects in real photos, beside DINOv2 and SAM 2.1.

    python benchmarks/photos.py photos=DIR

DIR holds index.json: a list of objects, each with `references` (image, mask, point) and `queries`
(image, mask). An object is absent from the query photos that are not listed under it.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from omegaconf import MISSING

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.core.arrays import Mask
from showonce.core.images import read_image
from showonce.perception.instances import iou
from showonce.perception.segmenter import Segmenter

T = TypeVar("T")


@dataclass
class Settings:
    photos: Path = MISSING
    weights: Path | None = None  # default: the shipped ones
    peer: bool = True


@dataclass(frozen=True)
class Result:
    """The best candidate for one reference in one photo."""

    name: str
    score: float
    iou: float | None  # None if the object is absent


def _timed[T](times_s: list[float], function: Callable[..., T], *arguments: object) -> T:
    start_s = time.perf_counter()
    value = function(*arguments)
    times_s.append(time.perf_counter() - start_s)
    return value


def _mask(folder: Path, entry: dict[str, Any]) -> Mask:
    return np.asarray(read_image(folder / entry["mask"]).any(axis=2))


def _scores(results: list[Result], threshold: float) -> str:
    """IoU is averaged per object, then over objects."""
    per_object = [
        np.mean(
            [
                r.iou * (r.score >= threshold)
                for r in results
                if r.name == name and r.iou is not None
            ]
        )
        for name in {result.name for result in results}
    ]
    empty = [result.score < threshold for result in results if result.iou is None]
    absent = (
        f", empty when absent {sum(empty)}/{len(empty)} ({np.mean(empty):.0%})" if empty else ""
    )
    return f"IoU {np.mean(per_object):.3f}{absent}"


def _ours(settings: Settings, index: list[dict[str, Any]]) -> float:
    folder, results, times_s = settings.photos, [], list[float]()
    photos = {q["image"]: read_image(folder / q["image"]) for o in index for q in o["queries"]}
    for entry in index:
        truths = {query["image"]: _mask(folder, query) for query in entry["queries"]}
        for shown in entry["references"]:
            find = Segmenter(read_image(folder / shown["image"]), shown["point"], settings.weights)
            for name, photo in photos.items():
                best = next(iter(_timed(times_s, find.candidates, photo)), None)
                overlap = (
                    None if name not in truths else iou(best.mask, truths[name]) if best else 0.0
                )
                results.append(Result(entry["object"], best.score if best else 0.0, overlap))
    median_s = float(np.median(times_s))
    print(f"Segmenter: {_scores(results, find.threshold)}, {1000 * median_s:.0f} ms a photo")
    for threshold in (0.0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95):
        print(f"  with threshold {threshold}: {_scores(results, threshold)}")
    return median_s


def _peer(folder: Path, index: list[dict[str, Any]]) -> float:
    from showonce.benchmarks.dino_sam import DinoSam

    peer, results, times_s = DinoSam(), [], list[float]()
    asked: dict[str, list[tuple[str, Any, Mask]]] = {}
    for entry in index:
        for shown in entry["references"]:
            description = peer.describe(read_image(folder / shown["image"]), _mask(folder, shown))
            for query in entry["queries"]:
                asked.setdefault(query["image"], []).append(
                    (entry["object"], description, _mask(folder, query))
                )
    for path, questions in asked.items():
        photo, (names, descriptions, truths) = (
            read_image(folder / path),
            zip(*questions, strict=True),
        )
        masks = _timed(times_s, peer.find, photo, descriptions[:1]) + peer.find(
            photo, descriptions[1:] or descriptions
        )
        results += [
            Result(n, 1.0, iou(m, t)) for n, m, t in zip(names, masks, truths, strict=False)
        ]
    median_s = float(np.median(times_s))
    print(f"DINOv2 + SAM 2.1: {_scores(results, 0)}, {1000 * median_s:.0f} ms a photo")
    return median_s


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    index = json.loads((settings.photos / "index.json").read_bytes())
    ours_s = _ours(settings, index)
    if settings.peer:
        print(f"Segmenter is {_peer(settings.photos, index) / ours_s:.1f} times as fast.")


if __name__ == "__main__":
    sys.exit(run(main))
