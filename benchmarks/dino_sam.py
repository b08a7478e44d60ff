"""The peer for finding an object: DINOv2's best-matching patch prompts SAM 2.1."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, Sam2Model, Sam2Processor

from showonce.core.arrays import Image, Mask
from showonce.networks.encoder import masked_mean, normalised
from showonce.perception.object_maps import scaled_to

_PATCH_PX = 14
_LONG_SIDE_PX = 448


class DinoSam:
    """Unlike ours, it is given the reference's true mask, and it never says "not there"."""

    def __init__(self) -> None:
        self._dino = AutoModel.from_pretrained("facebook/dinov2-small").eval()
        self._sam = Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny").eval()
        self._prompts = Sam2Processor.from_pretrained("facebook/sam2.1-hiera-tiny")

    def _patches(self, image: Image) -> Tensor:
        small = scaled_to(image, _LONG_SIDE_PX, _PATCH_PX)
        tokens = self._dino(normalised(torch.from_numpy(small)[None])).last_hidden_state[:, 1:]
        return functional.normalize(tokens.mT.unflatten(2, (len(small) // _PATCH_PX, -1)))

    @torch.inference_mode()
    def describe(self, reference: Image, mask: Mask) -> Tensor:
        return masked_mean(self._patches(reference), torch.from_numpy(mask)[None, None].float())

    @torch.inference_mode()
    def find(self, image: Image, descriptions: Sequence[Tensor]) -> list[Mask]:
        """One mask per description. Both encoders run once, however many there are."""
        likeness = (self._patches(image) * torch.cat(list(descriptions))).sum(1, keepdim=True)
        peaks = (
            functional.interpolate(likeness, image.shape[:2], mode="bicubic").flatten(1).argmax(1)
        )
        points = [[[peak % image.shape[1], peak // image.shape[1]]] for peak in peaks.tolist()]
        inputs = self._prompts(
            images=image,
            input_points=[points],
            input_labels=[[[1]] * len(points)],
            return_tensors="pt",
        )
        output = self._sam(**inputs, multimask_output=True)
        masks = self._prompts.post_process_masks(output.pred_masks, inputs["original_sizes"])[0]
        return [
            np.asarray(m[best])
            for m, best in zip(masks, output.iou_scores[0].argmax(1), strict=True)
        ]
