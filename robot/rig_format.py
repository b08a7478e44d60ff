"""The sections of a rig file. Format 1 had `table` and `fixed_camera`, which format 2 keeps."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..configs.loader import check_choice
from ..core.arrays import Array, Pose
from ..core.errors import ShowonceError
from ..core.geometry import make_pose
from . import rig_values as read
from .choices import CAMERAS, LENSES
from .gripper_shape import GripperShape
from .lens import Lens
from .rig_parts import CameraEntry, Capture, Device, RigFile, Tool
from .safety import Limits

FORMAT = 2
_SECTIONS = ("arm", "gripper", "tool", "wrist_camera", "fixed_camera", "table", "limits")
_MAX_REACH_M = 10.0  # from the base; a longer length was given in another unit
_MAX_TOOL_M = 1.0
_MAX_TABLE_HEIGHT_M = 2.0
_MIN_CLEARANCE_M = 0.05  # of the camera above the table
_GRIPPER = {  # of the size of a Robotiq 2F-85
    "max_opening_m": 0.085,
    "finger_m": [0.008, 0.022],
    "finger_reach_m": 0.008,
    "housings_m": [[-0.065, -0.0375, 0.065, 0.0375, 0.06]],
}
# The lowest and highest values that make sense, and the unit.
_CAPTURE = {
    "rate_hz": (5, 1000, "frames a second"),
    "exposure_s": (1e-6, 0.1, "seconds, not milliseconds"),
    "gain": (0, 1e4, "the camera's own unit"),
    "white_balance_k": (1000, 15000, "kelvin"),
}
_LIMITS = {
    "speed_m_s": (0.001, 2, "metres a second, not millimetres"),
    "turn_rad_s": (0.01, 2 * np.pi, "radians a second, not degrees"),
    "acceleration_m_s2": (0.01, 15, "metres a second squared, not millimetres"),
    "turn_acceleration_rad_s2": (0.01, 40, "radians a second squared, not degrees"),
    "force_n": (1, 1000, "newtons"),
    "max_state_age_s": (0.02, 10, "seconds, not milliseconds"),
    "max_frame_age_s": (0.02, 10, "seconds, not milliseconds"),
    "watchdog_s": (0.05, 10, "seconds, not milliseconds"),
    "command_life_s": (0.12, 1, "seconds, not milliseconds"),
}
_WORKSPACE = ("workspace_low_m", "workspace_high_m")


def parse(content: dict[Any, Any], path: Path) -> RigFile:
    if str(content.get("format", FORMAT)) not in ("1", "2"):
        raise ShowonceError(
            f"format is {content['format']!r}, but this version of showonce reads formats 1 and 2."
        )
    read.check_keys(
        content, "", ("format",), (*_SECTIONS, "tool_T_camera", "start", "clock", "simulated")
    )
    given = {key: value for key, value in content.items() if value is not None}
    if not isinstance(given.get("simulated", False), bool):
        raise ShowonceError(f"simulated must be true or false, not {given['simulated']}.")
    rig = RigFile(path, cameras=_cameras(given), simulated=given.get("simulated", False))
    rig = replace(rig, arm=_plain_device(given, "arm"), clock=_plain_device(given, "clock"))
    if "arm" in given or "tool" in given:
        rig = replace(rig, tool=_tool(given.get("tool", {})))
    if "gripper" in given:
        shape = _gripper_shape(given["gripper"])
        rig = replace(rig, gripper=_device(given["gripper"], "gripper."), gripper_shape=shape)
    if "table" in given:
        read.check_keys(given["table"], "table.", ("height_m",))
        height = read.lengths_m(
            given["table"]["height_m"], "table.height_m", (), _MAX_TABLE_HEIGHT_M
        )
        rig = replace(rig, table_height_m=float(height))
    if "limits" in given:
        limits = _limits(given["limits"])
        rig = replace(rig, limits=limits, has_workspace=_WORKSPACE[0] in _filled(given["limits"]))
    if "start" in given:
        rig = replace(rig, base_T_start=_start(given["start"], rig))
    _check_table(rig)
    return rig


def _filled(section: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if value is not None}


def _device(section: dict[str, Any], prefix: str) -> Device | None:
    driver, settings = section.get("driver"), section.get("settings") or {}
    if not isinstance(settings, dict):
        raise ShowonceError(f"{prefix}settings must be a section of `key: value` lines.")
    if driver is None and settings:
        raise ShowonceError(f"Give {prefix}driver.")
    return None if driver is None else Device(str(driver), settings)


def _plain_device(given: dict[str, Any], key: str) -> Device | None:
    if key not in given:
        return None
    read.check_keys(given[key], f"{key}.", ("driver",), ("settings",))
    return _device(given[key], f"{key}.")


def _turn_rad(value: object, key: str) -> Array:
    turn_rad = read.numbers(value, key, (3,))
    if np.linalg.norm(turn_rad) > 2 * np.pi:
        raise ShowonceError(f"{key} is {value}. Give radians, not degrees.")
    return turn_rad


def _start(section: Any, rig: RigFile) -> Pose:
    read.check_keys(section, "start.", ("position_m", "rotation_rad"))
    position_m = read.lengths_m(section["position_m"], "start.position_m", (3,), _MAX_REACH_M)
    low_m, high_m = rig.limits.workspace_low_m, rig.limits.workspace_high_m
    if rig.has_workspace and (position_m != position_m.clip(low_m, high_m)).any():
        raise ShowonceError(f"start.position_m is outside the workspace, {low_m} to {high_m}.")
    return make_pose(position_m, _turn_rad(section["rotation_rad"], "start.rotation_rad"))


def _tool(section: Any) -> Tool:
    optional = ("rotation_rad", "payload_kg", "centre_of_mass_m")
    read.check_keys(section, "tool.", ("offset_m",), optional)
    given = _filled(section)
    offset_m = read.lengths_m(given["offset_m"], "tool.offset_m", (3,), _MAX_TOOL_M)
    turn_rad = _turn_rad(given.get("rotation_rad", [0, 0, 0]), "tool.rotation_rad")
    payload_kg = given.get("payload_kg")
    if payload_kg is not None:
        payload_kg = read.bounded(payload_kg, "tool.payload_kg", 0, 35, "kilograms, not grams")
    centre = given.get("centre_of_mass_m", offset_m / 2)
    centre_m = read.lengths_m(centre, "tool.centre_of_mass_m", (3,), _MAX_TOOL_M)
    return Tool(make_pose(offset_m, turn_rad), payload_kg, tuple(centre_m.tolist()))


def _gripper_shape(section: Any) -> GripperShape:
    read.check_keys(section, "gripper.", ("driver",), ("settings", *_GRIPPER))
    given = _GRIPPER | _filled(section)

    def lengths(key: str, *shape: int) -> Any:
        return read.lengths_m(given[key], f"gripper.{key}", shape, _MAX_TOOL_M / 2).tolist()

    opening_m, finger_m = lengths("max_opening_m"), tuple(lengths("finger_m", 2))
    housings_m = tuple(tuple(block) for block in lengths("housings_m", -1, 5))
    if min(opening_m, *finger_m) <= 0 or not housings_m:
        raise ShowonceError("gripper.max_opening_m, finger_m and housings_m must be above 0.")
    return GripperShape(opening_m, finger_m, lengths("finger_reach_m"), housings_m)


def _cameras(given: dict[str, Any]) -> dict[str, CameraEntry]:
    keys = {name: f"{name}_camera" for name in CAMERAS}
    cameras = {name: _camera(given[key], f"{key}.") for name, key in keys.items() if key in given}
    if "tool_T_camera" in given:
        pose = read.camera_pose(given["tool_T_camera"], "tool_T_camera", _MAX_TOOL_M)
        cameras["wrist"] = replace(cameras.get("wrist", CameraEntry()), pose=pose)
    return cameras


def _camera(section: Any, prefix: str) -> CameraEntry:
    if isinstance(section, dict) and "tool_T_camera" in section:
        raise ShowonceError(f"Move {prefix}tool_T_camera to the top level, without indentation.")
    sides = ("width_px", "height_px")
    keys = ["driver", "settings", *sides, *_CAPTURE, "K", "distortion", "lens"]
    read.check_keys(section, prefix, (), keys + ["base_T_camera"] * prefix.startswith("fixed"))
    given = _filled(section)
    if given.keys() & {"K", *sides}:
        read.check_keys(given, prefix, sides, list(given))
    size_px = {key: read.pixels(given[key], prefix + key) for key in sides if key in given}
    values: dict[str, Any] = size_px | _bounded(given, prefix, _CAPTURE)
    pose: Pose | None = None
    if "base_T_camera" in given:
        pose = read.camera_pose(given["base_T_camera"], f"{prefix}base_T_camera", _MAX_REACH_M)
    lens = _lens(given, prefix, **size_px) if "K" in given else None
    return CameraEntry(_device(given, prefix), Capture(**values), lens, pose)


def _lens(given: dict[str, Any], prefix: str, width_px: int, height_px: int) -> Lens:
    K = read.camera_matrix(given["K"], f"{prefix}K", width_px, height_px)
    distortion = read.distortion(given.get("distortion"), f"{prefix}distortion")
    model = str(given.get("lens", LENSES[0])).lower()
    check_choice(f"{prefix}lens", model, LENSES)
    if model == "fisheye" and len(distortion) != 4:
        raise ShowonceError(f"{prefix}distortion must hold a fisheye's k1, k2, k3 and k4.")
    return Lens(K, width_px, height_px, distortion, model)


def _bounded(
    given: dict[str, Any], prefix: str, ranges: dict[str, tuple[float, float, str]]
) -> dict[str, Any]:
    return {k: read.bounded(given[k], prefix + k, *ranges[k]) for k in ranges if k in given}


def _limits(section: Any) -> Limits:
    read.check_keys(section, "limits.", (), [field.name for field in fields(Limits)])
    given = _filled(section)
    values = _bounded(given, "limits.", _LIMITS)
    if given.keys() & set(_WORKSPACE):
        read.check_keys(given, "limits.", _WORKSPACE, list(given))
        for key in _WORKSPACE:
            values[key] = read.lengths_m(given[key], f"limits.{key}", (3,), _MAX_REACH_M).tolist()
    return Limits(**values)


def _check_table(rig: RigFile) -> None:
    height_m, base_T_camera = rig.table_height_m, rig.cameras.get("fixed", CameraEntry()).pose
    if height_m is None:
        return
    if rig.has_workspace and (floor_m := rig.limits.workspace_low_m[2]) < height_m:
        raise ShowonceError(
            f"limits.workspace_low_m reaches down to z = {floor_m:g} m, through the table at "
            f"table.height_m = {height_m:g}. Both are in the robot's base frame."
        )
    if base_T_camera is None:
        return
    if (camera_z_m := base_T_camera[2, 3]) < height_m + _MIN_CLEARANCE_M:
        raise ShowonceError(
            f"fixed_camera.base_T_camera puts the camera at z = {camera_z_m:.3f} m, which is not "
            f"above table.height_m = {height_m:g}. Give the camera's pose in the base frame, "
            "not its inverse, and the table's height above the base, not above the floor."
        )
    if base_T_camera[2, 2] >= 0:
        raise ShowonceError(
            "fixed_camera.base_T_camera does not look down at the table. Its third column is the "
            "direction of view: OpenCV's axes are x right, y down, z forward."
        )
