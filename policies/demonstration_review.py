"""Shows what the segmenter takes for the object in a demonstration, and warns if it is poor."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Image, Mask
from ..core.errors import ShowonceError
from ..core.images import overlay_mask, read_image, write_image
from .demonstration import Demonstration
from .demonstration_files import stage_folder

WARNINGS_FILE = "warnings.txt"
_MIN_SHARE = 0.005  # of the picture
_MAX_EDGE_SHARE = 0.012  # of the picture's shorter side: 6 px at 640x480
_WORKING_SIDE_PX = 480


def _edge_width_share(image: Image, mask: Mask) -> float:
    """The width of the object's sharper edges: an edge's contrast over its steepest slope."""
    scale = min(1.0, _WORKING_SIDE_PX / min(mask.shape))
    small, region = (
        cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for picture in (image.astype(np.float32), mask.astype(np.float32))
    )
    slopes = np.hypot(*(cv2.Sobel(small, cv2.CV_32F, *axis) / 8 for axis in ((1, 0), (0, 1))))
    window = np.ones((15, 15), np.uint8)
    contrast = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, window).max(axis=2)
    steepest = cv2.dilate(slopes, window).max(axis=2)
    near = cv2.dilate(region, np.ones((5, 5), np.uint8)) > 0
    edges = near & (contrast >= contrast[near].max() / 2)
    widths_px = contrast[edges] / np.maximum(steepest[edges], 1e-6)
    return float(np.percentile(widths_px, 25) / min(region.shape))


def reference_warnings(image: Image, mask: Mask) -> list[str]:
    """What makes this a poor picture to align with, and what to do about it."""
    if not mask.any():
        return ["no object was found: centre it in the picture, or give a point on it"]
    warnings = []
    if mask[:2].any() or mask[-2:].any() or mask[:, :2].any() or mask[:, -2:].any():
        warnings.append("the object is cut off by the picture's edge: centre it, or move back")
    if mask.mean() < _MIN_SHARE:
        warnings.append(f"the object is tiny, {mask.mean():.2%} of the picture: move closer")
    if _edge_width_share(image, mask) > _MAX_EDGE_SHARE:
        warnings.append("the object is blurred: hold still, and check the focus")
    return warnings


def review_demonstration(
    demonstration: Demonstration, masks: Sequence[Mask], folder: Path
) -> list[str]:
    """Adds each stage's mask.png, and warnings.txt if there are any, to the saved folder."""
    warnings = []
    for index, (stage, mask) in enumerate(zip(demonstration.stages, masks, strict=True)):
        write_image(stage_folder(folder, index) / "mask.png", overlay_mask(stage.image, mask))
        warnings += [
            f"Stage {index + 1}: {text}." for text in reference_warnings(stage.image, mask)
        ]
    if warnings:
        (folder / WARNINGS_FILE).write_text("".join(f"{text}\n" for text in warnings))
    return warnings


def reviewed_masks(demonstration: Demonstration, folder: Path) -> list[Mask]:
    """Those of an earlier review, with no segmenter: where mask.png was drawn on."""
    masks = []
    for index, stage in enumerate(demonstration.stages):
        path = stage_folder(folder, index) / "mask.png"
        if not path.is_file() or (drawn := read_image(path)).shape != stage.image.shape:
            raise ShowonceError(
                f"{path} is missing, or of another size than its picture. Teach the task again, or "
                "add servo to policy, which finds the object anew."
            )
        masks.append((drawn != stage.image).any(axis=2))
    return masks
