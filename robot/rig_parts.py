"""What a rig file describes: the devices, their calibration, the table and the limits."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array, Pose
from ..core.errors import ShowonceError
from .gripper_shape import GripperShape
from .lens import Lens
from .safety import Limits

_ASPECT_TOLERANCE = 0.005  # encoders round sides to even numbers


@dataclass(frozen=True, eq=False)
class FixedCamera:
    """A camera that watches the table, with OpenCV's axes and distortion coefficients."""

    K: Array
    width_px: int
    height_px: int
    base_T_camera: Pose
    distortion: tuple[float, ...] = ()

    def at_size(self, width_px: int, height_px: int, name: str = "The picture") -> FixedCamera:
        """The same camera for resized pictures. Another aspect means an unknown crop."""
        x_scale, y_scale = width_px / self.width_px, height_px / self.height_px
        if abs(x_scale / y_scale - 1) > _ASPECT_TOLERANCE:
            raise ShowonceError(
                f"{name} is {width_px}x{height_px}, but the rig's fixed_camera was calibrated at "
                f"{self.width_px}x{self.height_px}, another aspect. Record in the mode that was "
                "calibrated, without cropping or turning, or calibrate this mode."
            )
        # The picture's corner stays put, and it lies at pixel (-0.5, -0.5).
        resized_T_own = np.array(
            [[x_scale, 0, (x_scale - 1) / 2], [0, y_scale, (y_scale - 1) / 2], [0, 0, 1]]
        )
        return replace(self, K=resized_T_own @ self.K, width_px=width_px, height_px=height_px)


@dataclass(frozen=True, eq=False)
class Rig:
    """The part of a rig that turns pixels into places on the table."""

    fixed_camera: FixedCamera
    table_height_m: float  # z of the table top in the base frame


@dataclass(frozen=True)
class Device:
    """A driver's name, and its settings as typed. They are checked when the driver is loaded."""

    driver: str
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Tool:
    flange_T_tool: Pose = field(default_factory=lambda: np.eye(4))
    payload_kg: float | None = None  # None leaves the controller's own setting
    centre_of_mass_m: tuple[float, ...] = (0.0, 0.0, 0.0)  # in the flange's frame


@dataclass(frozen=True)
class Capture:
    """How a camera is to take its pictures. A size or rate of None leaves the device's own.

    Exposure, gain and white balance are locked in any case: at the value given, or else where
    the camera's automatic control has settled.
    """

    width_px: int | None = None
    height_px: int | None = None
    rate_hz: float | None = None
    exposure_s: float | None = None
    gain: float | None = None  # in the device's own unit
    white_balance_k: float | None = None


@dataclass(frozen=True, eq=False)
class CameraEntry:
    """A camera of the rig. What has not been calibrated yet is None."""

    device: Device | None = None
    capture: Capture = Capture()
    lens: Lens | None = None
    pose: Pose | None = None  # tool_T_camera on the wrist, base_T_camera if fixed


@dataclass(frozen=True, eq=False)
class RigFile:
    """All that a rig file holds. Any part may be missing until something needs it."""

    path: Path
    arm: Device | None = None
    gripper: Device | None = None
    gripper_shape: GripperShape | None = None  # there whenever the gripper is
    tool: Tool = field(default_factory=Tool)
    cameras: dict[str, CameraEntry] = field(default_factory=dict)  # by a name in CAMERAS
    table_height_m: float | None = None
    limits: Limits = field(default_factory=Limits)
    has_workspace: bool = False  # if not, the limits hold the simulator's, and nothing may move
    base_T_start: Pose | None = None  # of the tool, when a trial begins
    clock: Device | None = None  # a stand-in's; None is real time
    simulated: bool = False  # the devices are stand-ins, so its trials are no real ones

    def lacks(self, what: str, fix: str) -> ShowonceError:
        return ShowonceError(f"{self.path}: it has no {what}. {fix}")

    def require_workspace(self) -> None:
        if not self.has_workspace:
            fix = "Give limits.workspace_low_m and limits.workspace_high_m."
            raise self.lacks("workspace, so nothing may move", fix)

    def camera(self, name: str) -> CameraEntry:
        if name not in self.cameras:
            raise self.lacks(f"{name}_camera", "Add that section, as in configs/rigs/.")
        return self.cameras[name]

    def calibration(self, name: str) -> tuple[Lens, Pose]:
        """A camera's lens and pose."""
        camera = self.camera(name)
        if camera.lens is None or camera.pose is None:
            pose_key = "tool_T_camera" if name == "wrist" else "fixed_camera.base_T_camera"
            missing = f"{name}_camera.K" if camera.lens is None else pose_key
            raise self.lacks(missing, "Run `showonce calibrate`.")
        return camera.lens, camera.pose

    def table_view(self) -> Rig:
        lens, base_T_camera = self.calibration("fixed")
        if self.table_height_m is None:
            raise self.lacks("table", "Give table.height_m, the z of its top in the base frame.")
        if lens.model != "pinhole":
            raise ShowonceError(f"{self.path}: measuring the table takes a pinhole fixed_camera.")
        camera = FixedCamera(lens.K, lens.width_px, lens.height_px, base_T_camera, lens.distortion)
        return Rig(camera, self.table_height_m)
