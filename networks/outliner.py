"""Outlines the object at a point with SAM 2.1. It takes a second, so only references get it."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from ..core.arrays import Array, Image, Mask
from ..core.errors import ShowonceError
from ..core.images import resize
from .encoder import normalised

_NAME = "facebook/sam2.1-hiera-tiny"
_SIZE_PX = 512  # half of SAM's own size: a fifth of the time, and enough for one large object


class Outline(NamedTuple):
    mask: Mask
    confidence: float  # SAM's estimate of its IoU
    stability: float  # 1 if the outline does not depend on the threshold


@cache
def _model() -> Any:
    from transformers import Sam2Config, Sam2Model, utils

    logging: Any = utils.logging
    logging.set_verbosity_error()  # it warns that the checkpoint also holds a video model
    logging.disable_progress_bar()
    try:
        config: Any = Sam2Config.from_pretrained(_NAME)
        config.prompt_encoder_config.image_size = _SIZE_PX
        config.vision_config.backbone_feature_sizes = [[_SIZE_PX // k] * 2 for k in (4, 8, 16)]
        return Sam2Model.from_pretrained(_NAME, config=config)
    except OSError as error:
        raise ShowonceError(
            f"Cannot load {_NAME}, which downloads on first use: {error}"
        ) from error


@torch.inference_mode()
def outlines(image: Image, point_px: Array, rough: Mask) -> list[Outline]:
    """Three readings of the point, and three more within the box of `rough` unless it is empty.

    The first tends to be the whole object, or else the table.
    """
    height_px, width_px = image.shape[:2]
    scale = _SIZE_PX / np.array([width_px, height_px])
    square = normalised(torch.from_numpy(resize(image, _SIZE_PX, _SIZE_PX))[None])
    prompt = {
        "image_embeddings": _model().get_image_embeddings(square),
        "input_points": torch.tensor(point_px * scale).float().view(1, 1, 1, 2),
    }
    corner_px, size_px = np.reshape(cv2.boundingRect(rough.astype(np.uint8)), (2, 2))
    box = torch.tensor(np.array([corner_px, corner_px + size_px]) * scale).float().view(1, 1, 4)
    found = []
    for boxes in (None, box) if rough.any() else (None,):
        output = _model()(**prompt, input_boxes=boxes, multimask_output=True)
        for logits, confidence in zip(
            output.pred_masks[0, 0], output.iou_scores[0, 0], strict=True
        ):
            stability = (logits > 1).sum() / (logits > -1).sum().clamp_min(1)
            mask = resize(logits.numpy(), width_px, height_px) > 0
            found.append(Outline(mask, confidence.item(), stability.item()))
    return found
