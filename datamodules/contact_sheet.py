"""Draws `pairs` samples with their labels, so that a wrong label shows at a glance."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..core.arrays import Image
from ..core.images import overlay_mask, resize
from ..core.pairs import Pairs, PairView, ServoError, centroid_px

_TILE_WIDTH_PX = 256
_CAPTION_PX = 18
_MAX_VIEWS = 7
_WHITE, _YELLOW, _MAGENTA = (255, 255, 255), (255, 220, 0), (255, 0, 255)


def contact_sheet(scenes: Sequence[Pairs]) -> Image:
    """A row per scene: the bottleneck view, then live views.

    The target is green. The yellow arrow is e_xy, from where the object was in the bottleneck
    view. The magenta needle is the bottleneck's "up" turned by e_r, so it turns with the object.
    """
    rows = []
    for scene in scenes:
        role = "reference" if scene.are_photos else "bottleneck"
        tiles = [_tile(scene.bottleneck, f"{role}: {scene.object_names[0]}")]
        tiles += [_tile(view, _caption(view)) for view in scene.live[: _MAX_VIEWS - 1]]
        rows.append(np.hstack(_padded(tiles, 0)))
    return np.vstack(_padded(rows, 1))


def _padded(pictures: list[Image], axis: int) -> list[Image]:
    """To one length along the axis, since photos differ in shape and number."""
    longest_px, is_axis = max(picture.shape[axis] for picture in pictures), np.arange(3) == axis
    return [np.pad(p, np.outer(is_axis, (0, longest_px - p.shape[axis]))) for p in pictures]


def _caption(view: PairView) -> str:
    if (error := view.servo_error) is None:
        return "no servo label" if view.mask.any() else "target absent"
    e_x, e_y = error.e_xy_px
    return f"xy {e_x:.0f},{e_y:.0f}  s {error.e_s:.2f}  r {np.degrees(error.e_r_rad):.0f} deg"


def _tile(view: PairView, caption: str) -> Image:
    scale = _TILE_WIDTH_PX / view.image.shape[1]
    height_px = round(scale * view.image.shape[0])
    tile = resize(overlay_mask(view.image, view.mask), _TILE_WIDTH_PX, height_px)
    if view.servo_error is not None:
        _draw_error(tile, view, view.servo_error, scale)
    return captioned(tile, caption)


def captioned(tile: Image, caption: str) -> Image:
    strip = np.zeros((_CAPTION_PX, tile.shape[1], 3), np.uint8)
    cv2.putText(strip, caption, (3, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.42, _WHITE, 1, cv2.LINE_AA)
    return np.pad(np.vstack([tile, strip]), ((1, 1), (1, 1), (0, 0)))


def _draw_error(tile: Image, view: PairView, error: ServoError, scale: float) -> None:
    centre_px = scale * centroid_px(view.mask)
    origin_px = centre_px - scale * np.array(error.e_xy_px)
    tip_px = centre_px + 30 * np.array([np.sin(error.e_r_rad), -np.cos(error.e_r_rad)])
    origin, centre, tip = np.round([origin_px, centre_px, tip_px]).astype(int).tolist()
    cv2.arrowedLine(tile, origin, centre, _YELLOW, 1, cv2.LINE_AA)
    cv2.line(tile, centre, tip, _MAGENTA, 2, cv2.LINE_AA)
