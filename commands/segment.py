"""Finds the object of one photo in another, and writes its mask and an overlay."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from omegaconf import MISSING

from ..configs.loader import load_settings
from ..experiments.run_folder import require_unused
from ..perception.settings import THRESHOLD


@dataclass
class SegmentSettings:
    reference: Path = MISSING  # a photo of the object
    image: Path = MISSING  # the photo to find it in
    out: Path = MISSING  # a new or empty folder
    point: list[float] = field(default_factory=list)  # x,y on the object; default: the centre
    weights: Path | None = None  # default: the shipped ones
    matcher: Path | None = None  # likewise
    threshold: float = THRESHOLD  # lower it if you know that the object is there


def main(argv: Sequence[str]) -> None:
    settings = load_settings(SegmentSettings, argv)
    require_unused(settings.out)
    # Slow, so after the settings have been checked.
    from ..core.images import overlay_mask, read_image, write_image
    from ..core.pairs import centroid_px
    from ..perception.segmenter import Segmenter

    reference, image = read_image(settings.reference), read_image(settings.image)
    find = Segmenter(
        reference,
        settings.point or None,
        settings.weights,
        matcher=settings.matcher,
        threshold=settings.threshold,
    )
    mask = find(image)
    settings.out.mkdir(parents=True, exist_ok=True)
    write_image(settings.out / "reference.png", overlay_mask(reference, find.reference_mask))
    write_image(settings.out / "mask.png", mask)
    write_image(settings.out / "overlay.png", overlay_mask(image, mask))
    if mask.any():
        x, y = np.round(centroid_px(mask)).astype(int)
        print(f"Found at ({x}, {y}), {mask.sum()} pixels.")
    else:
        print("Not there. reference.png shows what was looked for.")
    print(f"Wrote mask.png, overlay.png and reference.png to {settings.out}")
