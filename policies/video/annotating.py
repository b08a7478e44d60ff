"""The clip with its plan drawn on it, above a timeline.

Whatever stands still is drawn once for each move. A frame then costs one blend and a cursor.
"""

import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as PillowImage
from PIL import ImageDraw, ImageFont

from ...core.actions import ACTION_RATE_HZ, ACTIONS
from ...core.arrays import Array, Image
from ...core.images import resize
from ...core.video import probe_clip, read_frames, write_video
from .describing import ASK_AGAIN, describe_move
from .plan import Move, Plan

type Colour = tuple[int, int, int]

_MAX_SIDE_PX, _MIN_WIDTH_PX = 960, 540
_MARGIN_PX, _LINE_PX, _PANEL_PX = 16, 18, 116
_BAR_ROWS_PX = (58, 76)  # the timeline's top and bottom, in the panel
_MAX_DOUBT_LINES = 6
_LINGER_S = 0.7  # how long a move stays on show after its release
_FINE = 2  # Pillow does not smooth lines, so they are drawn this much larger and shrunk

_PAPER, _INK, _FAINT, _WARNING = (22, 25, 31), (240, 242, 245), (150, 157, 170), (255, 138, 120)
_ACTION_COLOURS = dict(zip(ACTIONS, [(72, 79, 92), (86, 160, 233), (240, 170, 40)], strict=True))
_MOVE_COLOURS = [(46, 220, 150), (255, 120, 200), (245, 230, 80), (110, 220, 255), (190, 160, 255)]


def write_annotated_video(path: str | Path, clip_path: str | Path, plan: Plan) -> None:
    write_video(path, _annotated_frames(clip_path, plan), ACTION_RATE_HZ)


def _annotated_frames(clip_path: str | Path, plan: Plan) -> Iterator[Image]:
    duration_s = probe_clip(clip_path).duration_s
    scale = max(min(1, _MAX_SIDE_PX / max(plan.size_px)), _MIN_WIDTH_PX / max(plan.size_px))
    width_px, height_px = (max(1, round(side * scale)) for side in plan.size_px)
    canvas_px = max(width_px, _MIN_WIDTH_PX)
    left_px = (canvas_px - width_px) // 2
    drawn_for = None
    for index, frame in enumerate(read_frames(clip_path, ACTION_RATE_HZ, _MAX_SIDE_PX)):
        time_s = index / ACTION_RATE_HZ
        if (current := _current_move(plan, time_s)) != drawn_for:
            drawn_for = current
            overlay = _overlay(plan, current, scale, (width_px, height_px))
            panel = _panel(plan, current, duration_s, canvas_px)
            page = np.vstack([np.full((height_px, canvas_px, 3), _PAPER, np.uint8), panel])
        picture = PillowImage.fromarray(resize(frame, width_px, height_px))
        picture.paste(overlay, mask=overlay)
        canvas = page.copy()
        canvas[:height_px, left_px : left_px + width_px] = picture
        _draw_cursor(canvas[height_px:], time_s, duration_s)
        yield canvas


def _current_move(plan: Plan, time_s: float) -> int:
    """The index of the move that is under way or comes next; at the end, of the last."""
    return sum(
        time_s > min(move.release_s + _LINGER_S, following.grasp_s)
        for move, following in pairwise(plan.moves)
    )


def _move_colour(index: int) -> Colour:
    return _MOVE_COLOURS[index % len(_MOVE_COLOURS)]


@cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)


def _overlay(plan: Plan, current: int, scale: float, size_px: tuple[int, int]) -> PillowImage.Image:
    """Where earlier moves ended, and the current move in full."""
    fine_px = (size_px[0] * _FINE, size_px[1] * _FINE)
    layer = PillowImage.new("RGBA", fine_px)
    draw = ImageDraw.Draw(layer)
    for index, move in enumerate(plan.moves[: current + 1]):
        colour = _move_colour(index)
        before, after = (np.multiply(s.box_px, scale * _FINE) for s in (move.before, move.after))
        if index < current:
            _draw_box(draw, after, colour, 1)
            _draw_tag(draw, after, str(index + 1), colour, fine_px)
            continue
        _draw_box(draw, after, colour, 2, fill=(*colour, 50))
        _draw_box(draw, before, colour, 3)
        _draw_arrow(draw, (before[:2] + before[2:]) / 2, (after[:2] + after[2:]) / 2, colour)
        _draw_tag(draw, after, _destination(move), colour, fine_px, below=True)
        _draw_tag(draw, before, f"{index + 1}  {move.name}", colour, fine_px)
    return layer.resize(size_px, PillowImage.Resampling.BOX)


def _destination(move: Move) -> str:
    return f"{move.support.relation} {move.support.name}" if move.support else "to here"


def _draw_box(
    draw: ImageDraw.ImageDraw,
    box: Array,
    colour: Colour,
    width_px: int,
    fill: tuple[int, ...] | None = None,
) -> None:
    draw.rounded_rectangle(box.tolist(), 4 * _FINE, fill, colour, width_px * _FINE)


def _draw_tag(
    draw: ImageDraw.ImageDraw,
    box: Array,
    text: str,
    colour: Colour,
    limits_px: tuple[int, int],
    below: bool = False,
) -> None:
    font = _font(13 * _FINE)
    size = np.array([font.getlength(text) + 12 * _FINE, 19 * _FINE])
    wanted = (box[0], box[3] + _FINE if below else box[1] - size[1] - _FINE)
    corner = np.maximum(np.minimum(wanted, limits_px - size), 0)
    draw.rounded_rectangle([*corner, *(corner + size)], 4 * _FINE, colour)
    draw.text(tuple(corner + size / 2), text, _PAPER, font, "mm")


def _draw_arrow(draw: ImageDraw.ImageDraw, start: Array, end: Array, colour: Colour) -> None:
    """An arc that rises, as a carried object does."""
    if (length := np.linalg.norm(end - start)) < 10 * _FINE:
        return
    sideways = np.array([end[1] - start[1], start[0] - end[0]])
    control = (start + end) / 2 - 0.25 * np.copysign(1, sideways[1]) * sideways
    share = np.linspace(0, 1 - 8 * _FINE / length, 32)[:, None]
    arc = (1 - share) ** 2 * start + 2 * share * (1 - share) * control + share**2 * end
    along = (end - control) / np.linalg.norm(end - control) * _FINE
    across = np.array([-along[1], along[0]])
    head = np.array([end, end - 16 * along + 8 * across, end - 16 * along - 8 * across])
    for ink, width_px in ((_PAPER, 5), (colour, 3)):  # the dark edge shows on any background
        draw.line(arc.ravel().tolist(), ink, width_px * _FINE, "curve")
    draw.polygon(head.ravel().tolist(), colour, _PAPER, _FINE)
    draw.circle(start.tolist(), 5 * _FINE, colour, _PAPER, _FINE)


def _x_px(time_s: float, duration_s: float, width_px: int) -> int:
    share = min(max(time_s / duration_s, 0), 1)
    return _MARGIN_PX + round(share * (width_px - 2 * _MARGIN_PX))


def _panel(plan: Plan, current: int, duration_s: float, width_px: int) -> Image:
    """The caption, the timeline with its legend, and the doubts."""
    lines = _doubt_lines(plan, width_px)
    height_px = _PANEL_PX + (len(lines) * _LINE_PX + 8 if lines else 0)
    panel = PillowImage.new("RGB", (width_px, height_px), _PAPER)
    draw = ImageDraw.Draw(panel)
    caption = "No moves"
    if plan.moves:
        caption = f"Move {current + 1} of {len(plan.moves)}: {describe_move(plan.moves[current])}"
    draw.text((_MARGIN_PX, 20), caption, _INK, _font(17), "lm")
    _draw_timeline(draw, plan, duration_s, width_px)
    _draw_legend(draw)
    for row, line in enumerate(lines):
        draw.text((_MARGIN_PX, _PANEL_PX + row * _LINE_PX), line, _WARNING, _font(14))
    return np.array(panel)


def _doubt_lines(plan: Plan, width_px: int) -> list[str]:
    columns = (width_px - 2 * _MARGIN_PX) // 7
    lines = [line for doubt in plan.doubts for line in textwrap.wrap(f"Doubt: {doubt}", columns)]
    if len(lines) > _MAX_DOUBT_LINES:
        lines[_MAX_DOUBT_LINES - 1 :] = ["..."]
    return [*lines, ASK_AGAIN] if lines else []


def _draw_timeline(draw: ImageDraw.ImageDraw, plan: Plan, duration_s: float, width_px: int) -> None:
    top, bottom = _BAR_ROWS_PX
    for span in plan.timeline:
        left, right = (_x_px(t, duration_s, width_px) for t in (span.start_s, span.end_s))
        draw.rectangle((left, top, right, bottom), _ACTION_COLOURS.get(span.action, _FAINT))
    for index, move in enumerate(plan.moves):
        left, right = (_x_px(t, duration_s, width_px) for t in (move.grasp_s, move.release_s))
        draw.rounded_rectangle((left, top - 18, right, top - 4), 3, _move_colour(index))
        draw.text(((left + right) / 2, top - 11), str(index + 1), _PAPER, _font(12), "mm")


def _draw_legend(draw: ImageDraw.ImageDraw) -> None:
    x_px, y_px = float(_MARGIN_PX), _BAR_ROWS_PX[1] + 21
    for action, colour in _ACTION_COLOURS.items():
        text = action.replace("_", " ")
        draw.rounded_rectangle((x_px, y_px - 5, x_px + 10, y_px + 5), 2, colour)
        draw.text((x_px + 16, y_px), text, _FAINT, _font(13), "lm")
        x_px += 36 + _font(13).getlength(text)


def _draw_cursor(panel: Image, time_s: float, duration_s: float) -> None:
    width_px, (top, bottom) = panel.shape[1], _BAR_ROWS_PX
    x_px = _x_px(time_s, duration_s, width_px)
    panel[top - 20 : bottom + 4, x_px - 1 : x_px + 1] = _INK
    cv2.circle(panel, (x_px, bottom + 4), 4, _INK, cv2.FILLED, cv2.LINE_AA)
    corner = panel[bottom + 11 : bottom + 31, -_MARGIN_PX - 120 : -_MARGIN_PX]
    clock = PillowImage.fromarray(corner)
    text = f"{time_s:.1f} / {duration_s:.1f} s"
    ImageDraw.Draw(clock).text((120, 10), text, _INK, _font(13), "rm")
    corner[:] = clock
