"""Scores a detector on one frame of a simulated video, as the human-imitation paper does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.boxes import overlaps
from ..core.video_truth import VideoTruth
from ..perception.detector import Detection
from .counts import Counts, count

_MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class FrameScore:
    counts: Counts
    false_objects: int


def score_detections(
    detections: Sequence[Detection],
    truth: VideoTruth,
    frame: int,
    prompts: Sequence[str],
    synonyms: Sequence[tuple[str, str]] = (),
) -> FrameScore:
    """Keeps the best boxes, as many as the table has objects. A hidden object counts as missed.

    A detected object is classified if its prompt names it. One that no prompt names is left out.
    """
    kept = [each for each in detections if each.is_object][: len(truth.object_names)]
    true_px = truth.object_boxes_px[frame].clip(0, (truth.width_px, truth.height_px) * 2)
    kept_px = np.reshape([each.box_px for each in kept], (1, -1, 4))
    overlap = overlaps(true_px[:, None], kept_px)
    fits = overlap >= _MIN_OVERLAP
    pairs = zip(*linear_sum_assignment(-overlap * fits), strict=True)
    found = [(truth.object_names[row], kept[col].name) for row, col in pairs if fits[row, col]]
    classified = count(
        _names(given, name, synonyms)
        for name, given in found
        if any(_names(prompt, name, synonyms) for prompt in prompts)
    )
    counts = {"detected": [len(found), len(true_px)], "classified": classified}
    return FrameScore(counts, len(kept) - len(found))


def _names(prompt: str, name: str, synonyms: Sequence[tuple[str, str]]) -> bool:
    """By its last word, as `metal can` names `005_tomato_soup_can`, or by a synonym of a word."""
    words = re.findall(r"[^\W_]+", name.lower())
    return prompt.split()[-1] in words or any((word, prompt) in synonyms for word in words)
