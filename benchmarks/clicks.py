"""How good a mask `showonce label` makes from one, two and three clicks, and how soon.

    python benchmarks/clicks.py photos=DIR

DIR is as for photos.py. Each object's first reference and first query are used. The clicker is
simulated: it clicks deepest inside the largest error, and never asks for another outline.
"""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from omegaconf import MISSING

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.core.arrays import Mask
from showonce.core.images import read_image
from showonce.labelling.media import Media
from showonce.labelling.outlining import Click, Outlining
from showonce.perception.instances import iou


@dataclass
class Settings:
    photos: Path = MISSING
    outliner_px: int = 1024
    clicks: int = 3


def next_click(mask: Mask, truth: Mask) -> Click:
    errors = (truth & ~mask, mask & ~truth)
    depths = [cv2.distanceTransform(np.pad(e, 1).astype(np.uint8), cv2.DIST_L2, 5) for e in errors]
    which, y_px, x_px = np.unravel_index(np.argmax(depths), np.shape(depths))
    return Click(int(x_px) - 1, int(y_px) - 1, which == 0)


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    outlining = Outlining(Media(settings.photos), settings.outliner_px)
    objects = json.loads((settings.photos / "index.json").read_text())
    scores, photo_s, click_s = [], [], []
    for entry in (each[role][0] for each in objects for role in ("references", "queries")):
        truth = read_image(settings.photos / entry["mask"]).any(axis=2)
        started_s = time.process_time()
        outlining.prepare(entry["image"])
        photo_s.append(time.process_time() - started_s)
        mask, clicks = np.zeros_like(truth), []
        for _ in range(settings.clicks):
            clicks.append(next_click(mask, truth))
            started_s = time.process_time()
            mask = outlining.mask(entry["image"], clicks, 0)
            click_s.append(time.process_time() - started_s)
            scores.append(iou(mask, truth))
    means = np.reshape(scores, (-1, settings.clicks)).mean(axis=0)
    print(f"Mean IoU of {len(photo_s)} masks, by clicks: {', '.join(f'{x:.2f}' for x in means)}")
    print(
        f"Median core-seconds: {np.median(photo_s):.2f} a photo, {np.median(click_s):.2f} a click"
    )


if __name__ == "__main__":
    sys.exit(run(main))
