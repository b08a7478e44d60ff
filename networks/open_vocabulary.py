"""Zero-shot object detectors from `transformers`, behind one call."""

from functools import lru_cache
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..core.arrays import Array, Image
from ..core.errors import ShowonceError
from ..core.images import resize
from .hub import hub_folder, quiet_transformers

_ROUGH_PATCH_SHARE = 0.5  # of the patches that OWL-ViT was trained with


class Boxes(NamedTuple):
    corners_px: Array  # (N, 4)
    scores: Array  # (N,)
    names: list[str]


class ZeroShotModel(Protocol):
    def __call__(self, image: Image, threshold: float, rough: bool) -> Boxes:
        """Every box over the threshold. `rough` allows a quicker, coarser look."""


class AnyModel:
    """Any detector, through its own processor."""

    def __init__(self, model: Any, processor: Any, prompts: tuple[str, ...]) -> None:
        self._model, self._processor, self._prompts = model, processor, [list(prompts)]

    @torch.inference_mode()
    def __call__(self, image: Image, threshold: float, rough: bool) -> Boxes:
        inputs = self._processor(images=image, text=self._prompts, return_tensors="pt")
        read_boxes = self._processor.post_process_grounded_object_detection
        # Grounding DINO names a box by the words over a threshold of their own.
        by_words = "text_threshold" in signature(read_boxes).parameters
        (found,) = read_boxes(
            self._model(**inputs.to(self._model.device)),
            threshold=threshold,
            target_sizes=[image.shape[:2]],
            **({"text_threshold": threshold} if by_words else {"text_labels": self._prompts}),
        )
        corners_px, scores = (found[key].numpy(force=True) for key in ("boxes", "scores"))
        return Boxes(corners_px, scores, [self._prompt_in(text) for text in found["text_labels"]])

    def _prompt_in(self, text: str) -> str:
        """The prompt that a box's words are, or else the first that they hold."""
        held = (prompt for prompt in self._prompts[0] if f" {prompt} " in f" {text} ")
        return text if text in self._prompts[0] else next(held, "object")


class OwlVit:
    """OWL-ViT with its prompts embedded once, and a rough look at fewer patches."""

    @torch.inference_mode()
    def __init__(self, model: Any, processor: Any, prompts: tuple[str, ...]) -> None:
        self._model, self._prompts = model, prompts
        texts = [f"a photo of a {prompt}" for prompt in prompts]
        tokens = processor.tokenizer(texts, return_tensors="pt", padding=True, truncation=True)
        words = model.owlvit.text_model(**tokens.to(model.device)).pooler_output
        self._queries = model.owlvit.text_projection(words)[None]
        self._mean = 255 * torch.tensor(processor.image_processor.image_mean)
        self._spread = 255 * torch.tensor(processor.image_processor.image_std)

    @torch.inference_mode()
    def __call__(self, image: Image, threshold: float, rough: bool) -> Boxes:
        model, (height_px, width_px) = self._model, image.shape[:2]
        native = np.array([model.num_patches_width, model.num_patches_height])
        stretch = (width_px / height_px) ** np.array([0.2, -0.2])
        patches = (native * stretch * _ROUGH_PATCH_SHARE**0.5).round() if rough else native
        columns, rows = np.maximum(patches, 4).astype(int).tolist()
        patch_px = model.config.vision_config.patch_size
        pixels = torch.from_numpy(resize(image, columns * patch_px, rows * patch_px))
        pixels = ((pixels - self._mean) / self._spread).permute(2, 0, 1)[None].to(model.device)
        features = model.image_embedder(pixels, interpolate_pos_encoding=rough)[0].flatten(1, 2)
        scores, labels = model.class_predictor(features, self._queries)[0][0].sigmoid().max(1)
        logits = model.box_head(features)[0] + self._box_bias(rows, columns)
        kept = scores > threshold
        centre, size = logits[kept].sigmoid().split(2, 1)
        corners = torch.cat([centre - size / 2, centre + size / 2], 1).numpy(force=True)
        names = [self._prompts[label] for label in labels[kept].tolist()]
        return Boxes(corners * ([width_px, height_px] * 2), scores[kept].numpy(force=True), names)

    def _box_bias(self, rows: int, columns: int) -> Tensor:
        """The head learned boxes against native patches; larger ones would shift and grow them."""
        native_logits = self._model.box_bias[0, 2:]
        patches = torch.tensor([columns, rows]).to(native_logits)
        grid = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1).to(patches)
        corners = (grid + 0.5) / patches + native_logits.sigmoid() / 2
        sizes = (native_logits + (1 / patches).logit()) / 2  # measured: half way between the two
        return torch.cat([corners.logit(1e-4), sizes.expand_as(corners)], 1)


@lru_cache(maxsize=2)
def load_zero_shot_model(name: str, prompts: tuple[str, ...]) -> ZeroShotModel:
    """A detector by its name on the model hub or its folder, shared between callers."""
    from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor

    quiet_transformers()
    folder = Path(name) if Path(name).is_dir() else hub_folder(name)
    try:
        model: Any = AutoModelForZeroShotObjectDetection.from_pretrained(
            folder, trust_remote_code=False
        )
        processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise ShowonceError(
            f"Cannot load detector={name} as a zero-shot object detector: {cause}"
        ) from error
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    return (OwlVit if model.config.model_type == "owlvit" else AnyModel)(model, processor, prompts)
