"""Makes renders look as real cameras would show them."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array, Image, Mask
from ..core.pairs import FIRST_BYSTANDER_ID, PairView

DARK_TABLE_CHANCE = 0.3
_MIN_REFERENCE_PX = 60
_GAMMA = 2.2
_TO_LINEAR = (np.arange(256, dtype=np.float32) / 255) ** _GAMMA
_REACH_PX = 8  # beyond that of the blurs
_JPEG_BLOCK_PX = 16
_NOISE = np.random.default_rng(0).standard_normal(2**20, np.float32)


def saturation_matrix(saturation: float) -> Array:
    return np.asarray(saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.55, 0.15]))


def recoloured(views: list[PairView], rng: Generator) -> list[PairView]:
    """The views of one scene with other hues, the same in each: new objects for free."""
    mixing = saturation_matrix(rng.uniform(0.6, 1.1)) @ np.eye(3)[rng.permutation(3)]
    return [replace(view, image=cv2.transform(view.image, mixing)) for view in views]


def smooth_field(rng: Generator, shape: tuple[int, ...], spread: float) -> Array:
    coarse = np.exp(rng.normal(0, spread, (3, 4))).astype(np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC).clip(0.1)


def _on_table(view: PairView, painted: Image) -> PairView:
    """The view with its scenery, and only that, taken from `painted`."""
    on_object = cv2.GaussianBlur((view.instances > 0).astype(np.float32), (3, 3), 0.45)
    return replace(view, image=cv2.blendLinear(view.image, painted, on_object, 1 - on_object))


def _overlap(shift_px: int, size_px: int) -> slice:
    """Where a shifted row or column still lies in the picture."""
    return slice(max(shift_px, 0), max(size_px + shift_px, 0))


def with_hard_shadows(view: PairView, rng: Generator) -> PairView:
    """Adds the crisp, dark shadows of sunlight or a spot lamp, which the rendered lamps lack."""
    height_px, width_px = view.instances.shape
    objects: Array = (view.instances > 0) * np.uint8(255)
    shadow = np.zeros_like(objects)
    reach_px, taper = rng.normal(0, rng.uniform(0.03, 0.2) * height_px, 2), rng.random() ** 2
    for x_px, y_px in np.linspace(0, reach_px, 13)[1:].round().astype(int).tolist():
        if rng.random() < taper:  # what is near the camera looks larger than its shadow
            objects = cv2.erode(objects, np.ones((3, 3), np.uint8))
        cast = shadow[_overlap(y_px, height_px), _overlap(x_px, width_px)]
        cast |= objects[_overlap(-y_px, height_px), _overlap(-x_px, width_px)]
    depth = cv2.GaussianBlur(shadow, (0, 0), rng.uniform(0.2, 0.9))
    loss = rng.uniform(0.15, 0.7) * rng.uniform(0.9, 1.1, 3)
    levels = (255 - np.arange(256)[:, None, None] * loss).round().astype(np.uint8)
    lit = cv2.LUT(cv2.cvtColor(depth, cv2.COLOR_GRAY2RGB), levels)
    return _on_table(view, cv2.multiply(view.image, lit, scale=1 / 255))


def with_table_marks(view: PairView, rng: Generator) -> PairView:
    """Draws a grid, or a few seams, that run under the objects."""
    painted, size_px = view.image.copy(), max(view.instances.shape)
    ink = rng.integers(0, 256, 3) if rng.random() < 0.5 else np.full(3, rng.integers(256))
    width_px, turn_rad = int(size_px * rng.exponential(0.012)) + 1, rng.uniform(0, np.pi)
    step_px = width_px + size_px * rng.uniform(0.07, 0.7)
    for angle_rad in (turn_rad, turn_rad + np.pi / 2)[: rng.integers(1, 3)]:
        along = np.array([np.cos(angle_rad), np.sin(angle_rad)])
        for offset_px in np.arange(-size_px * rng.uniform(1, 2), size_px, step_px):
            middle_px = size_px / 2 + offset_px * along[::-1] * [1, -1]
            start, end = (
                (middle_px + sign * size_px * along).astype(int).tolist() for sign in (1, -1)
            )
            cv2.line(painted, start, end, ink.tolist(), width_px, cv2.LINE_AA)
    opacity = rng.uniform(0.3, 1)
    return _on_table(view, cv2.addWeighted(painted, opacity, view.image, 1 - opacity, 0))


def _around(mask: Array, margin_px: int, grid_px: int = 1) -> tuple[slice, slice]:
    """The rows and columns that hold the mask and a margin, starting on the grid."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    top, left = (max(low - margin_px, 0) // grid_px * grid_px for low in (y, x))
    return slice(top, y + height + margin_px), slice(left, x + width + margin_px)


def gaussian_noise(rng: Generator, shape: tuple[int, ...]) -> Array:
    """Of spread 1, from a store: drawing it afresh would cost more than all the other changes."""
    start, count = rng.integers(len(_NOISE) // 2), math.prod(shape)
    stretch = _NOISE[start : start + count]
    return stretch.reshape(shape) if len(stretch) == count else np.resize(stretch, shape)


def photographed(
    image: Image,
    instances: Array,
    rng: Generator,
    dark_table: bool = False,
    only: Mask | None = None,
    relit: bool = True,
) -> Image:
    """Adds uneven light, exposure, white balance, tone, blur, noise and compression.

    On a dark table a camera's automatic exposure burns out the objects. A caller that keeps
    `only` a mask's pixels can say so, and what is far from them is then left as it was.
    Unless `relit`, the light stays as it was rendered: as even, as strong and of that colour.
    """
    part = np.s_[:, :] if only is None else _around(only, _REACH_PX, _JPEG_BLOCK_PX)
    if relit:
        gain = smooth_field(rng, image.shape, rng.uniform(0, 0.35))[part]
        gain, balance = _exposed(gain, instances[part], rng, dark_table)
    else:
        gain, balance = np.ones(instances[part].shape, np.float32), np.ones(3)
    seen = _through_camera(image[part], gain, balance, rng)
    if only is None:
        return seen
    photo = image.copy()
    photo[part] = seen
    return photo


def _exposed(
    gain: Array, instances: Array, rng: Generator, dark_table: bool
) -> tuple[Array, Array]:
    """The factors on the light, per pixel and per channel."""
    if dark_table:
        on_object = cv2.GaussianBlur((instances > 0).astype(np.float32), (3, 3), 0.6)
        gain = gain * (rng.uniform(0.08, 0.4) * (1 - on_object) + on_object)
    stops = rng.uniform(0, 3) if dark_table else rng.normal(0.3, 0.6)
    return gain, 2**stops * np.exp(rng.normal(0, 0.06, 3))


def _through_camera(image: Image, gain: Array, balance: Array, rng: Generator) -> Image:
    # The tone curve is a power, so it can be applied to the levels and to the gain apart.
    power = rng.uniform(0.85, 1.3) / _GAMMA
    levels = ((_TO_LINEAR[:, None, None] * balance) ** power).astype(np.float32)
    toned: Array = cv2.LUT(image, levels) * cv2.cvtColor(cv2.pow(gain, power), cv2.COLOR_GRAY2RGB)
    toned.clip(1e-5**power, 1, out=toned)
    toned = cv2.transform(toned, 255 * saturation_matrix(rng.uniform(0.75, 1.25)))
    blurred = cv2.GaussianBlur(toned, (0, 0), rng.uniform(0.4, 1.1))
    cv2.addWeighted(blurred, (blur := rng.uniform(-1.2, 1)), toned, 1 - blur, 0, dst=toned)
    spread = rng.uniform(0, 6)
    quality = int(rng.integers(50, 95)) if rng.random() < 0.3 else None
    photo = cv2.addWeighted(
        toned, 1, gaussian_noise(rng, image.shape), spread, -0.5, dtype=cv2.CV_8U
    )
    if quality is None:
        return photo
    _, jpeg = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def warped(view: PairView, warp: Array, size_px: tuple[int, int], border: int) -> PairView:
    """The view's image and instances under a 2x3 warp. Its poses and labels no longer apply."""
    image = cv2.warpAffine(view.image, warp, size_px, borderMode=border)
    instances = cv2.warpAffine(
        view.instances, warp, size_px, flags=cv2.INTER_NEAREST, borderMode=border
    )
    return replace(view, image=image, instances=instances)


def roughened(mask: Mask, rng: Generator) -> Mask:
    """A mask with the small errors of a predicted one."""
    rough, part = np.zeros_like(mask), _around(mask, _REACH_PX)
    soft = cv2.GaussianBlur(mask[part].astype(np.float32), (0, 0), rng.uniform(0.5, 1.3))
    rough[part] = soft > rng.uniform(0.3, 0.6)
    return rough if rough.any() else mask


def areas_px(instances: Array) -> Array:
    """Per object number."""
    return cv2.calcHist([instances], [0], None, [256], [0, 256]).ravel().astype(int)


def reference_weights(instances: Array) -> Array:
    """Per object number, how fit it is to be a reference: large, and not cut off."""
    areas = areas_px(instances)
    weights = np.sqrt(areas) * (areas >= _MIN_REFERENCE_PX)
    weights[0] = weights[FIRST_BYSTANDER_ID:] = 0
    weights[np.concatenate([instances[[0, -1]].ravel(), instances[:, [0, -1]].ravel()])] *= 0.1
    return np.asarray(weights)
