"""One episode's world: the physics, and pictures of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Image, Pose
from ..core.geometry import intrinsics, invert, looking_down, make_pose
from ..core.objects.shapes import circle, prism
from ..core.scene import Material, Model, Scene, View
from ..robot.rig import FixedCamera
from .bodies import Body, hull
from .layout import BASE_T_AREA, Layout, Lighting
from .manipulator import TOOL_T_CAMERA, manipulator
from .mjcf_arm import load_arm
from .physics import STEP_S, Physics
from .scene_renderer import LoadedScene
from .settings import Imperfections
from .setup import Setup

WIDTH_PX, HEIGHT_PX = 640, 480  # of a head camera, and of pictures for people
START_HEIGHT_M = 0.45
# The tool at its starting height, with the camera over the middle of the area.
BASE_T_START: Pose = BASE_T_AREA @ looking_down((0, TOOL_T_CAMERA[1, 3], START_HEIGHT_M))
_BASE_T_SPECTATOR = BASE_T_AREA @ looking_down((0.55, 0.45, 0.52), np.radians(128), np.radians(66))
_CLOSE_UP = looking_down((0.19, 0.15, 0.2), np.radians(128), np.radians(60))
_AREA_T_BASE = invert(BASE_T_AREA)  # pictures are composed about the area, where shadows are sharp
_FILL_LIGHT = (0.5, 0.5, 0.5)  # so that people can follow a dimly lit trial
_SETTLE_S = 0.3
_INK_DOTS = 64


def wrist_lens(imperfections: Imperfections) -> FixedCamera:
    """The wrist camera's intrinsics and size, in its own frame."""
    width_px = imperfections.wrist_width_px
    height_px = width_px * 3 // 4
    return FixedCamera(
        intrinsics(width_px, height_px, np.radians(50)), width_px, height_px, np.eye(4)
    )


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Where everything was at one time, so that a picture can be drawn later, or never."""

    time_s: float
    base_T_bodies: dict[str, Pose]


class World:
    """Starts at rest, with the tool at `base_T_tool`. Close it after use."""

    def __init__(
        self, setup: Setup, layout: Layout, lighting: Lighting, base_T_tool: Pose = BASE_T_START
    ) -> None:
        self.setup, self._layout, self._lighting = setup, layout, lighting
        self.lens = wrist_lens(setup.imperfections) if setup.head is None else setup.head.true
        arm = load_arm(setup.imperfections.arm, setup.imperfections.flange)
        task, robot = setup.task, manipulator(setup.task.fixed_tool, arm)
        objects = [
            target.body.placed(pose, free=True)
            for target, pose in zip(task.targets, layout.base_T_targets, strict=True)
        ]
        if task.held is not None:
            objects.append(task.held.placed(base_T_tool @ task.held.parent_T_body, free=True))
        for index, (model, pose) in enumerate(layout.distractors):  # solid, and fixed in place
            objects.append(Body(f"distractor{index}", [hull(model.parts)], 0.1, pose))
        self._bodies = [body for root in (*objects, robot) for body in root.tree()]
        self.physics = Physics(robot, objects, base_T_tool, task.opening_m, arm)
        if task.held is not None:
            self.physics.grip(0)
        self.previous = self.snapshot()  # as things were one wait ago
        self.wait_until(_SETTLE_S)
        self.wait_until(_SETTLE_S + STEP_S)

    def restarted(self, base_T_tool: Pose) -> World:
        """As it was laid out. It takes over the loaded scene, so close it in place of this one."""
        world = World(self.setup, self._layout, self._lighting, base_T_tool)
        world.scene = self.scene
        return world

    def now_s(self) -> float:
        return self.physics.time_s

    def wait_until(self, time_s: float) -> None:
        self.previous = self.snapshot()
        for _ in range(round((time_s - self.now_s()) / STEP_S)):
            self.physics.step()
            self.setup.task.watch(self.physics)

    def snapshot(self) -> Snapshot:
        poses = {body.name: self.physics.pose(body.name) for body in self._bodies}
        return Snapshot(self.now_s(), poses)

    def exposed(self) -> Snapshot:
        """What a frame that arrives now shows."""
        return self.previous if self.setup.imperfections.latency else self.snapshot()

    def camera_view(self, snapshot: Snapshot) -> View:
        """Through the head if the robot has one, else through the wrist camera."""
        if self.setup.head is not None:
            return self._view(snapshot, self.setup.head.true.base_T_camera)
        return self._view(snapshot, snapshot.base_T_bodies["tool"] @ self.setup.true_tool_T_camera)

    def spectator_image(self, shrink: int) -> Image:
        """The present scene from across the table, for people."""
        return self._image_for_people(_BASE_T_SPECTATOR, shrink)

    def close_up_image(self, stage: int, shrink: int) -> Image:
        """The same from close by the place where a stage's target started, or from the head."""
        if self.setup.head is not None:
            return self._image_for_people(self.setup.head.true.base_T_camera, shrink)
        base_T_place = make_pose(self._layout.base_T_targets[stage][:3, 3])
        return self._image_for_people(base_T_place @ _CLOSE_UP, shrink)

    @cached_property
    def scene(self) -> LoadedScene:
        """Loaded on first use. The objects that its masks number are the targets' bodies."""
        dot = Model("ink", tuple(prism(circle(0.0018, 6), 0.0005, Material((0.05, 0.05, 0.3)))))
        models = (
            *(body.model for body in self._bodies),
            self.setup.table,
            *[dot] * self._dot_count,
        )
        count = sum(len(list(target.body.tree())) for target in self.setup.task.targets)
        scene = Scene(models, count, (), self.lens.K, self.lens.width_px, self.lens.height_px)
        return LoadedScene(scene, wide=self.setup.head is not None)

    def close(self) -> None:
        if "scene" in vars(self):
            self.scene.close()

    @property
    def _dot_count(self) -> int:
        return 0 if self.setup.task.inked is None else _INK_DOTS

    def _image_for_people(self, base_T_camera: Pose, shrink: int) -> Image:
        view = replace(self._view(self.snapshot(), base_T_camera), ambient=_FILL_LIGHT)
        return self.scene.image(view, max(1, shrink * self.lens.width_px // WIDTH_PX))

    def _view(self, snapshot: Snapshot, base_T_camera: Pose) -> View:
        poses = [*snapshot.base_T_bodies.values(), np.eye(4), *self._dots(snapshot)]
        area_T_models = tuple(None if pose is None else _AREA_T_BASE @ pose for pose in poses)
        lighting = self._lighting
        return View(_AREA_T_BASE @ base_T_camera, area_T_models, lighting.lights, lighting.ambient)

    def _dots(self, snapshot: Snapshot) -> list[Pose | None]:
        """Dots spread evenly along the ink, on the face of the inked body."""
        inked, ink_m = self.setup.task.inked, np.array(self.physics.ink_m)
        if inked is None or len(ink_m) == 0:
            return [None] * self._dot_count
        along_m = np.cumsum([0, *np.linalg.norm(np.diff(ink_m, axis=0), axis=1)])
        chosen = np.searchsorted(along_m, np.linspace(0, along_m[-1], _INK_DOTS))
        base_T_inked, face_m = snapshot.base_T_bodies[inked.name], inked.model.extents_m[2]
        return [base_T_inked @ make_pose((x_m, y_m, face_m)) for x_m, y_m, _ in ink_m[chosen]]
