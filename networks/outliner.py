"""Outlines objects with SAM 2.1. A picture takes a second, so no control loop uses it."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from ..core.arrays import Array, Image, Mask
from ..core.boxes import box_around
from ..core.images import resize
from ..core.pretrained import SAM
from .encoder import normalised
from .hub import hub_folder, quiet_transformers

_SIZE_PX = 512  # half of SAM's own size: a fifth of the time, and enough for one large object


class Outline(NamedTuple):
    mask: Mask
    confidence: float  # SAM's estimate of its IoU
    stability: float  # 1 if the outline does not depend on the threshold


@cache
def _model(size_px: int) -> Any:
    from transformers import Sam2Config, Sam2Model

    quiet_transformers()
    folder = hub_folder(SAM)
    config: Any = Sam2Config.from_pretrained(folder)
    config.prompt_encoder_config.image_size = size_px
    config.vision_config.backbone_feature_sizes = [[size_px // k] * 2 for k in (4, 8, 16)]
    return Sam2Model.from_pretrained(folder, config=config)


class Reading(NamedTuple):
    """One answer to a prompt."""

    logits: Array  # at a quarter of the square's size
    confidence: float

    @property
    def stability(self) -> float:
        return float((self.logits > 1).sum() / max((self.logits > -1).sum(), 1))


class Outliner:
    """Encodes a square picture once, for any number of prompts. Its side is a multiple of 32."""

    @torch.inference_mode()
    def __init__(self, square: Image) -> None:
        self._model = _model(len(square))
        self._encoded = self._model.get_image_embeddings(normalised(torch.from_numpy(square)[None]))

    @torch.inference_mode()
    def read(self, points_px: Array | None = None, boxes_px: Array | None = None) -> list[Reading]:
        """For points (N, 2), boxes (N, 4) or both: three readings each, or one of a box alone."""
        output = self._model(
            image_embeddings=self._encoded,
            input_points=None
            if points_px is None
            else torch.tensor(points_px).float()[None, :, None],
            input_boxes=None if boxes_px is None else torch.tensor(boxes_px).float()[None],
            multimask_output=points_px is not None,
        )
        return _readings(output)

    @torch.inference_mode()
    def clicked(self, points_px: Array, is_inside: Array) -> list[Reading]:
        """One object, from clicks (N, 2) on and off it. One click alone has three readings."""
        output = self._model(
            image_embeddings=self._encoded,
            input_points=torch.tensor(points_px).float()[None, None],
            input_labels=torch.tensor(is_inside).int()[None, None],
            multimask_output=len(points_px) == 1,
        )
        return _readings(output)


def _readings(output: Any) -> list[Reading]:
    logits, confidences = output.pred_masks.flatten(0, 2), output.iou_scores.flatten()
    return list(map(Reading, logits.numpy(), confidences.tolist(), strict=True))


def outlines(image: Image, point_px: Array, rough: Mask) -> list[Outline]:
    """Three readings of the point, and three more within the box of `rough` unless it is empty.

    The first tends to be the whole object, or else the table.
    """
    height_px, width_px = image.shape[:2]
    scale = _SIZE_PX / np.array([width_px, height_px])
    outliner, points_px = Outliner(resize(image, _SIZE_PX, _SIZE_PX)), (point_px * scale)[None]
    readings = outliner.read(points_px)
    if rough.any():
        readings += outliner.read(points_px, np.array([box_around(rough)]) * np.tile(scale, 2))
    return [
        Outline(resize(each.logits, width_px, height_px) > 0, each.confidence, each.stability)
        for each in readings
    ]
