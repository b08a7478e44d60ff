"""The simulated arm, gripper and camera, behind robot/'s protocols."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Array, Image
from ..core.geometry import make_pose
from ..robot.protocols import ArmState, Frame, GripperState, RobotFault
from ..robot.robot import Robot
from ..robot.safety import Limits
from .manipulator import MAX_OPENING_M, TOOL_T_CAMERA
from .physics import STOP_FORCE_N
from .world import World

# Standard deviations.
_POSITION_NOISE_M, _TURN_NOISE_RAD = 2e-5, 5e-5
_FORCE_NOISE_N, _MOMENT_NOISE_N_M = 0.5, 0.02
_PIXEL_NOISE, _FLICKER, _BLUR_PX = 2.0, 0.01, 0.6


class SimArm:
    def __init__(self, world: World, rng: Generator) -> None:
        self._world, self._rng, self._force_rng = world, rng, rng.spawn(1)[0]

    def state(self) -> ArmState:
        self._require_running()
        pose, wrench = self._world.physics.pose("tool"), self._world.physics.wrench
        if self._world.setup.imperfections.noise:
            slip = self._rng.normal(0, [[_POSITION_NOISE_M], [_TURN_NOISE_RAD]], (2, 3))
            pose = pose @ make_pose(*slip)
            wrench += self._force_rng.normal(0, np.repeat([_FORCE_NOISE_N, _MOMENT_NOISE_N_M], 3))
        return ArmState(pose, self._world.now_s(), wrench)

    def move(self, twist: Array) -> Array:
        self._require_running()
        self._world.physics.twist = twist.copy()
        return twist

    def stop(self) -> None:
        self._world.physics.twist = np.zeros(6)

    def _require_running(self) -> None:
        if self._world.physics.stopped:
            raise RobotFault(f"Protective stop: the tool met more than {STOP_FORCE_N:.0f} N.")


class SimGripper:
    def __init__(self, world: World) -> None:
        self._world = world

    def state(self) -> GripperState:
        return GripperState(self._world.physics.opening_m, self._world.now_s())

    def move(self, opening_m: float) -> float:
        opening_m = float(np.clip(opening_m, 0, MAX_OPENING_M))
        self._world.physics.grip(opening_m)
        return opening_m


@cache
def _noise_bank(frame_size: int) -> Array:
    """Two frames of noise. A window at a random place costs far less than fresh noise."""
    noise = np.random.default_rng(0).normal(0, _PIXEL_NOISE, 2 * frame_size)
    return noise.round().astype(np.int8)


def degraded(image: Image, rng: Generator) -> Image:
    """With a real camera's blur, flicker and noise."""
    start = rng.integers(image.size)
    noise = _noise_bank(image.size)[start : start + image.size].reshape(image.shape)
    blurred, gain = cv2.GaussianBlur(image, (3, 3), _BLUR_PX), rng.normal(1, _FLICKER)
    return cv2.addWeighted(blurred, gain, noise, 1, 0, dtype=cv2.CV_8U)


class SimCamera:
    """Renders only when it is asked for a frame, whose sides are divided by `shrink`."""

    def __init__(self, world: World, rng: Generator, shrink: int = 1) -> None:
        self._world, self._rng, self._shrink = world, rng, shrink
        offset_px = (1 / shrink - 1) / 2  # a pixel's coordinates are those of its middle
        scale = np.array([[1 / shrink, 0, offset_px], [0, 1 / shrink, offset_px], [0, 0, 1]])
        self.K = scale @ world.lens.K

    def frame(self) -> Frame:
        world, imperfections = self._world, self._world.setup.imperfections
        snapshot = world.exposed()
        image = world.scene.image(world.camera_view(snapshot), self._shrink)
        return Frame(degraded(image, self._rng) if imperfections.noise else image, snapshot.time_s)


def simulated_robot(
    world: World, rng: Generator, limits: Limits | None = None, shrink: int = 1
) -> Robot:
    """The robot in a world. It believes its camera to be mounted as drawn or calibrated."""
    for_arm, for_camera = rng.spawn(2)
    arm, camera = SimArm(world, for_arm), SimCamera(world, for_camera, shrink)
    head = world.setup.head
    if head is None:
        return Robot(arm, SimGripper(world), camera, world, TOOL_T_CAMERA, limits)
    return Robot(arm, SimGripper(world), camera, world, None, limits, head.believed.base_T_camera)
