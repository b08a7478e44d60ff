"""A user's photo with the masks of its objects, upright and at the size that is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags
from PIL import Image as PillowImage

from ...core.arrays import Array, Mask
from ...core.errors import ShowonceError
from ...core.images import encode_jpeg, read_image, resize, shrunk
from ...core.pairs import MIN_VISIBLE_PX
from .mask_files import MaskEntry, read_mask
from .video_files import name_key

MAX_OBJECTS = 50  # in a photo; three photos' objects must fit the numbers of one sample
_MAX_SHARED = 0.8  # IoU of two objects' masks


@dataclass(frozen=True, eq=False)
class MaskedPhoto:
    jpeg: bytes
    instances: Array  # uint8: 0 for scenery, else one more than the object's place in `keys`
    keys: list[str]

    def renumbered(self, numbers: dict[str, int]) -> tuple[bytes, Array]:
        table = np.array([0, *(numbers[key] for key in self.keys)], np.uint8)
        return self.jpeg, table[self.instances]


def read_masked_photo(path: Path, entries: Sequence[MaskEntry], side_px: int) -> MaskedPhoto:
    original = read_image(path)
    size_px, image = np.array(original.shape[1::-1]), shrunk(original, side_px)
    height_px, width_px = image.shape[:2]
    masks: dict[str, Mask] = {}
    for entry in entries:
        if entry.mask is None or not (mask := read_mask(entry.mask, entry.value)).any():
            continue
        _check_fit(entry.mask, mask, path, size_px)
        small = resize(mask * np.uint8(255), width_px, height_px) > 127
        _check_object(entry, small, masks)
        masks[name_key(entry.name)] = small
    instances: Array = np.zeros((height_px, width_px), np.uint8)
    keys = sorted(masks, key=lambda key: (-masks[key].sum(), key))  # the smaller lies on top
    for number, key in enumerate(keys, start=1):
        instances[masks[key]] = number
    if height_px > width_px:  # validation would squeeze it to the shape of a render
        image, instances = (cv2.rotate(x, cv2.ROTATE_90_CLOCKWISE) for x in (image, instances))
    return MaskedPhoto(encode_jpeg(image), instances, keys)


def _check_fit(mask_path: Path, mask: Mask, photo: Path, size_px: Array) -> None:
    height_px, width_px = mask.shape
    if np.isclose(width_px / height_px, size_px[0] / size_px[1], rtol=0.02):
        return
    with PillowImage.open(photo) as file:
        is_turned = file.getexif().get(ExifTags.Base.Orientation, 1) > 4
    raise ShowonceError(
        f"{mask_path} is {width_px}x{height_px}, but the photo is {size_px[0]}x{size_px[1]}"
        + (" when its EXIF tag turns it upright. Turn the mask too." if is_turned else ".")
    )


def _check_object(entry: MaskEntry, mask: Mask, others: dict[str, Mask]) -> None:
    if name_key(entry.name) in others:
        raise ShowonceError(f"{entry.name!r} has two masks. Give each object a name of its own.")
    if len(others) == MAX_OBJECTS:
        raise ShowonceError(f"it has more than {MAX_OBJECTS} objects.")
    if mask.sum() < MIN_VISIBLE_PX:
        raise ShowonceError(f"{entry.name!r} is too small to learn from. Crop, or raise side_px.")
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.9:
        raise ShowonceError(f"{entry.mask} fills the border. Make the object white, on black.")
    for key, other in others.items():
        if (mask & other).sum() > _MAX_SHARED * (mask | other).sum():
            raise ShowonceError(f"{entry.name!r} and {key!r} have the same outline. Delete one.")
