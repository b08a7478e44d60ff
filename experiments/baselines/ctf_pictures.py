"""The pictures that Coarse-to-Fine imitation collects, and what they say about the object."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array, Image, Pose
from ...core.geometry import invert, project, transform_points
from ...core.images import decode_image
from ...policies.baselines.ctf_views import SmallCamera
from .experience import Episode

# As shares of the shorter side of the demonstration's picture, about the point on the object.
_SURE, _LEAST, _LIKELY, _POSSIBLE = 0.03, 0.08, 0.22, 0.48
_GRABCUT_ROUNDS = 5
_HIGHEST = 0.6  # of the way from the table to the camera, for the object's face
_HEIGHTS, _COMPARED = 40, 24


@dataclass(frozen=True, eq=False)
class Picture:
    jpeg: bytes  # raw, those of 40 minutes would take 700 MB
    base_T_camera: Pose  # at the exposure

    @property
    def frame(self) -> Image:
        return decode_image(self.jpeg)


def as_episode(pictures: Sequence[Picture]) -> Episode:
    return {
        "jpegs": np.frombuffer(b"".join(each.jpeg for each in pictures), np.uint8),
        "ends": np.cumsum([len(each.jpeg) for each in pictures], dtype=np.int64),
        "base_T_cameras": np.array([each.base_T_camera for each in pictures]).reshape(-1, 4, 4),
    }


def from_episodes(episodes: Iterable[Episode]) -> list[Picture]:
    return [
        Picture(jpeg.tobytes(), pose)
        for each in episodes
        for jpeg, pose in zip(
            np.split(each["jpegs"], each["ends"])[:-1], each["base_T_cameras"], strict=True
        )
    ]


def spread_out(pictures: Sequence[Picture], count: int) -> Sequence[Picture]:
    """About this many, from all through the collection."""
    return pictures[:: max(1, len(pictures) // count)]


def outline_px(frame: Image, point_px: Array) -> Array:
    """A convex polygon (N, 2) around the object at the point, by its colours alone (GrabCut).

    It may be rough. It holds at least a small disc about the point.
    """
    rows, columns = np.indices(frame.shape[:2])
    reach = np.hypot(columns - point_px[0], rows - point_px[1]) / min(frame.shape[:2])
    labels = np.select(
        [reach < _SURE, reach < _LIKELY, reach < _POSSIBLE],
        [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD],
        cv2.GC_BGD,
    ).astype(np.uint8)
    cv2.setRNGSeed(0)  # of its k-means
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(frame, labels, (0, 0, 0, 0), *models, _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK)
    found = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.uint8)
    found = cv2.morphologyEx(found, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))  # the table's lines
    _, parts = cv2.connectedComponents((found | (reach < _LEAST)).astype(np.uint8))
    inside = np.argwhere(parts == parts.flat[reach.argmin()])[:, ::-1]
    return np.asarray(cv2.convexHull(inside.astype(np.float32))[:, 0])


@dataclass(frozen=True, eq=False)
class Face:
    """The object as something flat and level."""

    base_T_object: Pose
    outline_m: Array  # (N, 3) in the object's frame

    def outline_px(self, camera: SmallCamera, picture: Picture) -> Array:
        camera_T_object = invert(picture.base_T_camera) @ self.base_T_object
        return project(camera.K, transform_points(camera_T_object, self.outline_m))


def find_face(
    camera: SmallCamera,
    outline: Array,
    base_T_camera: Pose,
    pictures: Sequence[Picture],
    table_height_m: float,
) -> Face:
    """Puts an outline, seen from the bottleneck, at the height where the pictures agree on it."""
    moments = cv2.moments(outline)
    middle_px = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    side_px = int(2 * np.abs(outline - middle_px).max()) + 7
    inside = np.zeros((side_px, side_px), np.uint8)
    cv2.fillConvexPoly(inside, (outline - middle_px + side_px / 2).astype(np.int32), (1,))
    inside = cv2.dilate(inside, np.ones((5, 5), np.uint8))  # a plain object has only its edge
    compared = [(each.frame, each.base_T_camera) for each in spread_out(pictures, _COMPARED)]

    def disagreement(height_m: float) -> float:
        base_T_view = camera.view_at(base_T_camera, middle_px, height_m)
        pixel_m = camera.footprint_m(base_T_camera, height_m)
        views = np.array(
            [camera.top_view(*each, base_T_view, pixel_m, inside.shape) for each in compared]
        )
        return float(views[:, inside > 0].std(axis=0).mean())

    room_m = _HIGHEST * (base_T_camera[2, 3] - table_height_m)
    height_m = min(table_height_m + np.linspace(0, room_m, _HEIGHTS), key=disagreement)
    base_T_object = camera.view_at(base_T_camera, middle_px, height_m)
    outline_m = camera.on_plane(base_T_camera, outline, height_m)
    return Face(base_T_object, transform_points(invert(base_T_object), outline_m))
