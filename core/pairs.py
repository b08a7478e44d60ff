"""The `pairs` sample: a bottleneck view and live views of one scene, with servo labels.

A sample made of photos has the same form, with no camera, poses or servo labels.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from .arrays import Array, Image, Mask, Pose
from .geometry import invert
from .images import decode_image, encode_jpeg
from .scene import Rendering, Scene
from .shards import Sample

KIND = "pairs"
TARGET_ID = 1  # in `instances`: the object that the bottleneck view is of
FIRST_BYSTANDER_ID = 200  # from here up: objects of another split, which are never a target
MIN_VISIBLE_PX = 12


@dataclass(frozen=True)
class ServoError:
    """How a live view differs from the bottleneck view, in DOME's terms."""

    e_xy_px: tuple[float, float]  # the object's centroid, live minus bottleneck
    e_s: float  # the object's area, bottleneck over live
    e_r_rad: float  # the turn about the camera's z axis that reaches the bottleneck


@dataclass(frozen=True, eq=False)
class PairView:
    image: Image
    instances: Array  # uint8: 0 for scenery, else the object's number, the same in every view
    world_T_camera: Pose | None
    world_T_objects: list[Pose | None]
    servo_error: ServoError | None  # None if the target is unseen or lies on another face

    @property
    def mask(self) -> Mask:
        return np.asarray(self.instances == TARGET_ID)


@dataclass(frozen=True, eq=False)
class Pairs:
    bottleneck: PairView
    live: list[PairView]
    K: Array | None
    object_names: list[str]

    @property
    def are_photos(self) -> bool:
        """If so, views may differ in size, and a name is the same object in every sample."""
        return self.K is None

    @property
    def views(self) -> list[PairView]:
        return [self.bottleneck, *self.live]


def centroid_px(mask: Mask) -> Array:
    """(x, y) of a mask that is not empty."""
    pixels = mask.astype(np.uint8)
    x, y, width, height = cv2.boundingRect(pixels)  # far quicker than the moments of it all
    moments = cv2.moments(pixels[y : y + height, x : x + width], binaryImage=True)
    return np.array([x + moments["m10"] / moments["m00"], y + moments["m01"] / moments["m00"]])


def servo_error(bottleneck_mask: Mask, live_mask: Mask, live_T_bottleneck: Pose) -> ServoError:
    """The labels, given both cameras' poses relative to the object."""
    e_x, e_y = centroid_px(live_mask) - centroid_px(bottleneck_mask)
    turn = live_T_bottleneck[:2, :2]
    e_r_rad = np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
    e_s = bottleneck_mask.sum() / live_mask.sum()
    return ServoError((float(e_x), float(e_y)), float(e_s), float(e_r_rad))


def _label(scene: Scene, renderings: Sequence[Rendering], index: int) -> ServoError | None:
    first, view = scene.views[0], scene.views[index]
    shown, now = first.world_T_models[0], view.world_T_models[0]
    masks = [renderings[i].instances == TARGET_ID for i in (0, index)]
    if shown is None or now is None or min(mask.sum() for mask in masks) < MIN_VISIBLE_PX:
        return None
    if not np.allclose(shown[2, :3], now[2, :3]):  # another side is up
        return None
    live_T_bottleneck = invert(view.world_T_camera) @ now @ invert(shown) @ first.world_T_camera
    return servo_error(masks[0], masks[1], live_T_bottleneck)


def encode_pairs(scene: Scene, renderings: Sequence[Rendering]) -> Sample:
    """The stored form of a scene whose first view is the bottleneck of its first object."""
    sample: Sample = {}
    views = []
    for index, (view, rendering) in enumerate(zip(scene.views, renderings, strict=True)):
        sample |= _pictures(index, encode_jpeg(rendering.image), rendering.instances)
        error, poses = _label(scene, renderings, index), view.world_T_models[: scene.object_count]
        views.append(
            {
                "world_T_camera": view.world_T_camera.tolist(),
                "world_T_objects": [None if pose is None else pose.tolist() for pose in poses],
                "servo_error": None if error is None else asdict(error),
            }
        )
    names = [model.name for model in scene.models[: scene.object_count]]
    labels = {"K": scene.K.tolist(), "object_names": names, "views": views}
    return sample | {"json": json.dumps(labels).encode()}


def encode_photos(photos: Sequence[tuple[bytes, Array]], object_names: list[str]) -> Sample:
    """The stored form of (JPEG, instances) photos. The first is the first object's reference."""
    sample: Sample = {}
    for index, (jpeg, instances) in enumerate(photos):
        sample |= _pictures(index, jpeg, instances)
    unknown = [None] * len(object_names)
    view = {"world_T_camera": None, "world_T_objects": unknown, "servo_error": None}
    labels = {"K": None, "object_names": object_names, "views": [view] * len(photos)}
    return sample | {"json": json.dumps(labels).encode()}


def _pictures(index: int, jpeg: bytes, instances: Array) -> Sample:
    png = cv2.imencode(".png", instances)[1].tobytes()
    return {f"image{index}.jpg": jpeg, f"instances{index}.png": png}


def _matrix(rows: list[list[float]] | None) -> Array | None:
    return None if rows is None else np.array(rows)


def decode_pairs(sample: Sample) -> Pairs:
    labels, views = json.loads(sample["json"]), []
    for index, view in enumerate(labels["views"]):
        error, png = view["servo_error"], np.frombuffer(sample[f"instances{index}.png"], np.uint8)
        views.append(
            PairView(
                decode_image(sample[f"image{index}.jpg"]),
                np.asarray(cv2.imdecode(png, cv2.IMREAD_GRAYSCALE)),
                _matrix(view["world_T_camera"]),
                [_matrix(pose) for pose in view["world_T_objects"]],
                error and ServoError(tuple(error["e_xy_px"]), error["e_s"], error["e_r_rad"]),
            )
        )
    return Pairs(views[0], views[1:], _matrix(labels["K"]), labels["object_names"])
