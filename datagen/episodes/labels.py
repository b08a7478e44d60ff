"""Where things are in a picture and how much of them shows, by projection alone.

Solids count as their convex hulls, so that a table can be judged before it is rendered.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from ...core.arrays import Array, Pose
from ...core.episodes import Thing
from ...core.geometry import transform_points
from ...core.scene import Model
from .tables import Camera, Item, Table

type Poses = dict[Model, Pose]  # world_T_model of everything in a picture
type Cover = list[Array]  # an outline in pixels, and perhaps a hole in it


def silhouette_px(camera: Camera, model: Model, world_T_model: Pose) -> Array:
    pixels = camera.pixels(transform_points(world_T_model, model.vertices_m))
    return np.asarray(cv2.convexHull(pixels.astype(np.float32))[:, 0])


def covers_of(camera: Camera, poses: Poses) -> list[Cover]:
    return [[silhouette_px(camera, model, pose)] for model, pose in poses.items()]


def visible_share(camera: Camera, outline_px: Array, covers: Iterable[Cover]) -> float:
    """How much of an outline is inside the picture and under none of the covers."""
    outline = outline_px.round().astype(np.int32)
    left, top, width_px, height_px = cv2.boundingRect(outline)
    canvas = np.zeros((height_px, width_px), np.uint8)
    cv2.fillPoly(canvas, [outline], (1,), offset=(-left, -top))
    whole = np.count_nonzero(canvas)
    for cover in covers:
        rings = [ring.round().astype(np.int32) for ring in cover]
        cv2.fillPoly(canvas, rings, (0,), offset=(-left, -top))
    x, y = np.arange(width_px) + left, np.arange(height_px) + top
    inside = np.ix_((y >= 0) & (y < camera.height_px), (x >= 0) & (x < camera.width_px))
    return float(np.count_nonzero(canvas[inside]) / whole)


class Sight:
    """What the camera sees of a table."""

    def __init__(self, table: Table) -> None:
        self._table, self._camera = table, table.camera
        self._silhouettes_px, self.outlines_px, self._ranges_m, self._containers = {}, {}, {}, {}
        for item, pose in table.world_T_items.items():
            outline_px = self._silhouettes_px[item] = silhouette_px(self._camera, item.model, pose)
            if item.bin is not None:
                outline_px = self._camera.pixels(transform_points(pose, item.bin.rim_m))
            self.outlines_px[item] = outline_px
            self._ranges_m[item] = np.linalg.norm((pose - self._camera.world_T_camera)[:2, 3])
            self._containers[item] = None if item.bin else table.container_of(item, pose[:3, 3])

    def visible(self, item: Item, above: Iterable[Cover] = ()) -> float:
        """The share of a bin's mouth, or of an object, that shows. `above` hides everything."""
        covers = list(above)
        for other, silhouette in self._silhouettes_px.items():
            if other is self._containers[item]:
                covers.append([silhouette, self.outlines_px[other]])
            elif self._containers[other] is item or self._ranges_m[other] < self._ranges_m[item]:
                covers.append([silhouette])
        return visible_share(self._camera, self.outlines_px[item], covers)

    def thing(self, item: Item, above: Iterable[Cover]) -> Thing:
        top_m = (0, 0, item.bin.height_m if item.bin else item.model.extents_m[2])
        centre_px = self._camera.pixels(transform_points(self._table.world_T_items[item], top_m))
        outline_px, visible = self.outlines_px[item], self.visible(item, above)
        return Thing(item.identity, item.bin is not None, centre_px, outline_px, visible)
