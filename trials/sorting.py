"""The task `sort` in simulation: a person's three keyframes, and the table that the robot finds."""

from pathlib import Path

import numpy as np
import shapely
from numpy.random import Generator

from ..core.arrays import Image, Pose
from ..core.episodes import KEYFRAMES, TARGET
from ..core.files import write_atomically
from ..core.geometry import invert, transform_points
from ..core.images import encode_jpeg, read_image
from ..core.objects.shapes import circle, moved, prism
from ..core.scene import Material, Model
from ..datagen.assets import Assets
from ..datagen.episodes.cast import TaskCast
from ..datagen.episodes.demonstrations import MIN_VISIBLE
from ..datagen.episodes.labels import Sight
from ..datagen.episodes.scenes import scene_of
from ..datagen.episodes.tables import Camera, arrange
from ..robot.rig import Rig, load_rig, save_rig
from ..sim.layout import Layout, Lighting
from ..sim.manipulator import TOOL_T_CAMERA
from ..sim.scene_renderer import MujocoRenderer
from ..sim.settings import Imperfections
from ..sim.setup import Origin, Setup
from ..sim.sorting.head import BASE_T_BINS, overhead_camera
from ..sim.sorting.sort import Sort
from ..sim.tabletop.head import BASE_T_PARKED
from ..sim.world import HEIGHT_PX, WIDTH_PX, World
from .origins import RIG_FILE

KEYFRAME_FILES = tuple(f"keyframe-{number + 1}.jpg" for number in range(KEYFRAMES))
_PEDESTAL_RADIUS_M, _PEDESTAL_HEIGHT_M = 0.09, 0.74


def _with_pedestal(room: Model) -> Model:
    """The room in the base frame. The arm has a stand of its own, since a table may be small."""
    stand = prism(circle(_PEDESTAL_RADIUS_M), _PEDESTAL_HEIGHT_M, Material((0.3, 0.3, 0.32)))
    parts = moved(room.parts, BASE_T_BINS[:3, 3]) + moved(stand, (0, 0, 0.001 - _PEDESTAL_HEIGHT_M))
    return Model(room.name, tuple(parts))


class SortStaging:
    """All that a demonstration and its trials share. The origin decides it.

    Every third variant has a second bin of the target's colour, and every second a complex table.
    """

    FILES = (*KEYFRAME_FILES, RIG_FILE)

    def __init__(
        self, origin: Origin, imperfections: Imperfections, distractors: bool = True
    ) -> None:
        for_cast, for_head = origin.setup_rng().spawn(2)
        twin, background = origin.variant % 3 == 0, ("plain", "complex")[origin.variant % 2]
        self._cast = cast = TaskCast(for_cast, Assets(), twin, background, (WIDTH_PX, HEIGHT_PX))
        self._shots = cast.episode("human").shots
        self._head = head = overhead_camera(for_head, imperfections)
        bins_T_camera = invert(BASE_T_BINS) @ head.true.base_T_camera
        self._table = cast.table(camera=Camera(bins_T_camera, head.true.K, WIDTH_PX, HEIGHT_PX))
        items = [item for item in self._table.world_T_items if distractors or item.bin]
        self._items = goal, *others = sorted(items, key=lambda item: item.identity != TARGET)
        assert goal.bin is not None
        self._goal = goal.bin
        carried = next(item for item in cast.carried if item.model in self._shots[-1].poses)
        task = Sort(goal.bin, [item.bin or item.model for item in others], carried.model)
        lighting = Lighting(cast.lighting.lights, cast.lighting.ambient)
        self.setup = Setup(
            task, _with_pedestal(cast.room), lighting, TOOL_T_CAMERA, imperfections, head
        )

    def record(self, folder: Path) -> None:
        """Writes the rig as calibrated, and the person's keyframes."""
        folder.mkdir(parents=True, exist_ok=True)
        save_rig(folder / RIG_FILE, Rig(self._head.believed, 0.0))
        images = MujocoRenderer().stills(scene_of(self._shots))
        for name, image in zip(KEYFRAME_FILES, images, strict=True):
            write_atomically(folder / name, encode_jpeg(image))

    def check_recording(self, folder: Path) -> None:
        """Raises unless the folder's files can be read. Any keyframes may stand in for its own."""
        read_recorded_keyframes(folder)
        load_rig(folder / RIG_FILE)

    def layout(self, rng: Generator) -> Layout:
        """New places and turns for everything. What lies in a bin stays in it."""
        before = self._table.world_T_items
        bins = {item: self._table.container_of(item, pose[:3, 3]) for item, pose in before.items()}
        standing = [item for item in before if bins[item] is None]
        clear = [item for item in standing if item.identity in (TARGET, self._cast.twin)]
        while True:
            if (table := arrange(rng, standing, self._table.camera)) is None:
                continue
            poses = table.world_T_items
            for item, container in bins.items():
                if container is not None:
                    poses[item] = poses[container] @ invert(before[container]) @ before[item]
            placed = {item: BASE_T_BINS @ pose for item, pose in poses.items()}
            room_m = min(np.linalg.norm(p[:2, 3]) - i.model.radius_m for i, p in placed.items())
            sight = Sight(table)
            if room_m > _PEDESTAL_RADIUS_M and min(map(sight.visible, clear)) >= MIN_VISIBLE:
                return Layout([placed[item] for item in self._items])

    def trial_world(self, rng: Generator) -> World:
        for_layout, for_lighting = rng.spawn(2)
        lighting = self.setup.lighting
        if self.setup.imperfections.lighting:
            varied = self._cast.lighting.varied(for_lighting)
            lighting = Lighting(varied.lights, varied.ambient)
        return World(self.setup, self.layout(for_layout), lighting, BASE_T_PARKED)

    def shows_the_goal(self, pixel: tuple[float, float], base_T_goal: Pose) -> bool:
        """Whether a pixel of the robot's camera is on the right bin's mouth."""
        rim_m = transform_points(invert(BASE_T_BINS) @ base_T_goal, self._goal.rim_m)
        return shapely.Polygon(self._table.camera.pixels(rim_m)).contains(shapely.Point(pixel))


def read_recorded_keyframes(folder: Path) -> list[Image]:
    return [read_image(folder / name) for name in KEYFRAME_FILES]
