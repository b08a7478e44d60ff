"""Open-vocabulary detection of objects, hands and people."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.arrays import Image
from ..core.boxes import Box, as_box
from ..core.errors import ShowonceError
from ..core.pretrained import DEFAULT_DETECTOR
from ..networks.open_vocabulary import load_zero_shot_model

_SUPPORT_PROMPTS = ("plate", "bowl", "tray", "basket", "pot", "coaster")
DEFAULT_PROMPTS = (
    *("box", "can", "cup", "bottle", "bag", "toy", "block", "ball", "fruit", "food", "tool"),
    *_SUPPORT_PROMPTS,
    "object",
)
BODY_PROMPTS = ("hand", "arm", "person")
_THRESHOLD = 0.03  # low, since what is found is checked against the clip's own changes
_MAX_PROMPTS = 200


@dataclass(frozen=True)
class Detection:
    box_px: Box
    score: float
    name: str

    @property
    def is_hand(self) -> bool:
        return self.name == "hand"

    @property
    def is_object(self) -> bool:
        return self.name not in BODY_PROMPTS


class Detector:
    """`prompts` name the objects; people and things to put them on are always looked for."""

    def __init__(self, model: str = DEFAULT_DETECTOR, prompts: Sequence[str] | None = None) -> None:
        names = [name.strip().lower() for name in prompts or DEFAULT_PROMPTS]
        if len(names) > _MAX_PROMPTS or not all(names):
            raise ShowonceError(
                f"prompts must be at most {_MAX_PROMPTS} names, none of them empty."
            )
        prompts = tuple(dict.fromkeys((*BODY_PROMPTS, *names, *_SUPPORT_PROMPTS)))
        self.prompts = prompts[len(BODY_PROMPTS) :]  # those of objects
        self._model = load_zero_shot_model(model, prompts)

    def __call__(self, image: Image, rough: bool = False) -> list[Detection]:
        """Best first. `rough` halves the time of OWL-ViT, and misses more of the small objects."""
        corners_px, scores, names = self._model(image, _THRESHOLD, rough)
        corners_px = corners_px.clip(0, image.shape[1::-1] * 2)
        rectangles = np.hstack([corners_px[:, :2], corners_px[:, 2:] - corners_px[:, :2]]).tolist()
        # A hand's box must not suppress that of the object in it.
        groups = [(*BODY_PROMPTS, name).index(name) for name in names]
        return [
            Detection(as_box(corners_px[index]), float(scores[index]), names[index])
            for index in cv2.dnn.NMSBoxesBatched(rectangles, scores.tolist(), groups, 0, 0.5)
        ]
