"""The work of `showonce place`: the goal in a new photo, as text, JSON and pictures."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..core.arrays import Array, Image
from ..core.files import write_atomically
from ..core.images import overlay_heat, read_image, resize, write_image
from ..perception.keyframes import read_keyframes
from ..policies.meta.settings import SortSettings
from ..policies.meta.sorting import mouth_position_m
from ..robot.rig import Rig, load_rig
from .placing_settings import PlaceSettings
from .run_folder import new_folder, require_unused

if TYPE_CHECKING:
    from ..policies.meta.placer import Goal

FORMAT_VERSION = 1
GOAL_FILE, HEAT_FILE, KEYFRAMES_FILE = "goal.json", "heat_map.png", "keyframes.png"
_PICTURE_PX, _KEYFRAME_PX = 1280, 360  # the longest side of one, and the height of the other


def place(settings: PlaceSettings) -> None:
    out = settings.out or new_folder(Path("runs/places"), settings.image.stem)
    require_unused(out)
    image = read_image(settings.image)
    rig = None if settings.rig is None else _rig_for(settings.rig, image, str(settings.image))
    keyframes = read_keyframes(settings.demo)
    from ..policies.meta.placer import Placer  # slow, so after the refusals

    goal = Placer(keyframes, settings.weights)(image)
    position_m = _position_m(goal, rig, settings.sort)
    print(_describe(goal, position_m))
    require_unused(out)  # again: loading takes a while
    out.mkdir(parents=True, exist_ok=True)
    write_atomically(out / GOAL_FILE, _encode(goal, position_m, image))
    write_image(out / HEAT_FILE, _heat_picture(image, goal))
    write_image(out / KEYFRAMES_FILE, np.hstack([_at_height(each) for each in keyframes]))
    print(f"Wrote {GOAL_FILE}, {HEAT_FILE} and {KEYFRAMES_FILE} to {out}")


def _rig_for(path: Path, image: Image, name: str) -> Rig:
    rig = load_rig(path)
    height_px, width_px = image.shape[:2]
    return replace(rig, fixed_camera=rig.fixed_camera.at_size(width_px, height_px, name))


def _position_m(goal: Goal, rig: Rig | None, heights: SortSettings) -> Array | None:
    """Of the bin's foot on the table. None if there is no bin or rig, or it is off the table."""
    if goal.pixel is None or rig is None:
        return None
    K, distortion = rig.fixed_camera.K, np.array(rig.fixed_camera.distortion or (0.0,) * 4)
    pixel = cv2.undistortPoints(np.array([[goal.pixel]], float), K, distortion, P=K).ravel()
    x_m, y_m, _ = mouth_position_m(pixel, rig, heights)
    return None if np.isnan(x_m) else np.array([x_m, y_m, rig.table_height_m])


def _describe(goal: Goal, position_m: Array | None) -> str:
    if goal.pixel is None:
        return f"No bin matches the demonstration (confidence {goal.confidence:.2f})."
    text = "Place at pixel ({:.0f}, {:.0f})".format(*goal.pixel)
    if position_m is not None:
        text += ", over ({:.3f}, {:.3f}, {:.3f}) m in the base frame".format(*position_m)
    return f"{text}, with confidence {goal.confidence:.2f}."


def _encode(goal: Goal, position_m: Array | None, image: Image) -> bytes:
    content = {
        "format_version": FORMAT_VERSION,
        "found": goal.pixel is not None,
        "pixel": None if goal.pixel is None else np.round(goal.pixel, 1).tolist(),
        "confidence": round(float(goal.confidence), 4),
        "position_m": None if position_m is None else position_m.round(4).tolist(),
        "width_px": image.shape[1],
        "height_px": image.shape[0],
    }
    return json.dumps(content, indent=2).encode()


def _heat_picture(image: Image, goal: Goal) -> Image:
    scale = min(1, _PICTURE_PX / max(image.shape[:2]))
    height_px, width_px = (max(1, round(scale * side_px)) for side_px in image.shape[:2])
    picture = overlay_heat(resize(image, width_px, height_px), goal.heat_map)
    if goal.pixel is not None:
        x, y = (round(scale * each) for each in goal.pixel)
        cv2.drawMarker(picture, (x, y), (0, 255, 90), cv2.MARKER_CROSS, width_px // 25, 2)
    return picture


def _at_height(image: Image) -> Image:
    width_px = max(1, round(_KEYFRAME_PX * image.shape[1] / image.shape[0]))
    return resize(image, width_px, _KEYFRAME_PX)
