"""A demonstration as a folder of JSON, pictures and CSV. docs/demonstrations.md describes it."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array, Pose
from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.geometry import make_pose, rotation_vector
from ..core.images import encode_jpeg, read_image, write_image
from .demonstration import Demonstration, FromStart, Stage, Trajectory
from .servo.inputs import check_distance, check_intrinsics

FORMAT_VERSION = 2  # 1 had no showing from the start
MAX_FILE_BYTES = 20_000_000  # half an hour of motion at 100 Hz
INDEX_FILE = "demonstration.json"
_FROM_START = "from-start"
_COLUMNS = ["time_s", "x_m", "y_m", "z_m", "rx_rad", "ry_rad", "rz_rad", "opening_m"]


def stage_folder(folder: Path, index: int) -> Path:
    return folder / f"stage-{index + 1}"


def save_demonstration(demonstration: Demonstration, folder: Path) -> None:
    """Writes the index last, so that a folder which has one is complete."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ShowonceError(f"{folder} exists and is not an empty folder. Choose another.")
    if demonstration.from_start is not None:
        _write_from_start(folder / _FROM_START, demonstration.from_start)
    extend_demonstration(demonstration, folder, 0)


def add_from_start(demonstration: Demonstration, folder: Path) -> None:
    """To a folder that holds the rest of this demonstration."""
    assert demonstration.from_start is not None
    _write_from_start(folder / _FROM_START, demonstration.from_start)
    extend_demonstration(demonstration, folder, len(demonstration.stages))


def extend_demonstration(demonstration: Demonstration, folder: Path, saved: int) -> None:
    """Adds the later stages to a folder that holds the first `saved`."""
    for index, stage in list(enumerate(demonstration.stages))[saved:]:
        stage_folder(folder, index).mkdir(parents=True, exist_ok=True)
        write_image(stage_folder(folder, index) / "bottleneck.png", stage.image)
        _write_trajectory(stage_folder(folder, index) / "trajectory.csv", stage.trajectory)
    content = {
        "format_version": FORMAT_VERSION,
        "K": demonstration.K.tolist(),
        "tool_T_camera": _encode_pose(demonstration.tool_T_camera),
        "stages": [
            {"point_px": stage.point_px, "distance_m": stage.distance_m}
            for stage in demonstration.stages
        ],
        "origin": dict(demonstration.origin),
    }
    if demonstration.from_start is not None:
        content["from_start"] = {"base_T_tool": _encode_pose(demonstration.from_start.base_T_start)}
    write_atomically(folder / INDEX_FILE, (json.dumps(content, indent=2) + "\n").encode())


def load_demonstration(folder: Path) -> Demonstration:
    path = folder / INDEX_FILE
    if not path.is_file():
        raise ShowonceError(f"{folder} is not a demonstration: it has no {INDEX_FILE}.")
    try:
        content = json.loads(_read_text(path))
        if content["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"its format_version is {content['format_version']}, and this release of showonce "
                f"reads up to {FORMAT_VERSION}. Upgrade it if a newer one wrote this"
            )
        notes, mount = list(content["stages"]), content["tool_T_camera"]
        if not notes:
            raise ValueError("it lists no stages")
        stages = [_read_stage(stage_folder(folder, i), note) for i, note in enumerate(notes)]
        height_px, width_px = stages[0].image.shape[:2]
        if any(stage.image.shape != stages[0].image.shape for stage in stages):
            raise ValueError("its stages' pictures differ in size")
        K = check_intrinsics(content["K"], width_px, height_px)
        origin, from_start = dict(content.get("origin", {})), None
        if "from_start" in content:
            from_start = _read_from_start(folder / _FROM_START, content["from_start"])
        return Demonstration(stages, K, _decode_pose(mount), origin, from_start)
    except (OSError, KeyError, TypeError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ShowonceError(f"Cannot use {path}: {reason}. Repair it, or record again.") from error


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes")
    return path.read_text(encoding="utf-8-sig")  # spreadsheets add a byte-order mark


def _numbers(content: dict[str, Any], key: str, count: int) -> Array:
    values = np.array(content[key], float)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise ValueError(f"{key} must be {count} finite numbers")
    return values


def _encode_pose(pose: Pose) -> dict[str, list[float]]:
    return {"position_m": pose[:3, 3].tolist(), "rotvec_rad": rotation_vector(pose).tolist()}


def _decode_pose(content: dict[str, Any]) -> Pose:
    return make_pose(*(_numbers(content, key, 3) for key in ("position_m", "rotvec_rad")))


def _write_from_start(folder: Path, from_start: FromStart) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for row, image in enumerate(from_start.images):
        (folder / f"{row:05}.jpg").write_bytes(encode_jpeg(image))
    _write_trajectory(folder / "trajectory.csv", from_start.trajectory)


def _read_from_start(folder: Path, note: dict[str, Any]) -> FromStart:
    trajectory = _read_trajectory(folder / "trajectory.csv")
    images = [read_image(folder / f"{row:05}.jpg") for row in range(len(trajectory.times_s))]
    if any(image.shape != images[0].shape for image in images):
        raise ValueError(f"the pictures in {folder.name} differ in size")
    return FromStart(_decode_pose(note["base_T_tool"]), trajectory, images)


def _read_stage(folder: Path, note: dict[str, Any]) -> Stage:
    image, point_px = read_image(folder / "bottleneck.png"), None
    if note["point_px"] is not None:
        x, y = _numbers(note, "point_px", 2).tolist()
        if not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
            raise ValueError(f"the point_px of {folder.name} is outside its picture")
        point_px = (x, y)
    distance_m = None if note["distance_m"] is None else check_distance(note["distance_m"])
    return Stage(image, _read_trajectory(folder / "trajectory.csv"), point_px, distance_m)


def _write_trajectory(path: Path, trajectory: Trajectory) -> None:
    samples = zip(
        trajectory.times_s, trajectory.bottleneck_T_tools, trajectory.openings_m, strict=True
    )
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for time_s, pose, opening_m in samples:
            values = [time_s, *pose[:3, 3], *rotation_vector(pose), opening_m]
            writer.writerow("" if np.isnan(value) else f"{value:.6f}" for value in values)


def _read_trajectory(path: Path) -> Trajectory:
    try:
        header, *rows = (row for row in csv.reader(_read_text(path).splitlines()) if row)
        if header != _COLUMNS or len(rows) < 2 or any(len(row) != len(header) for row in rows):
            raise ValueError(f"it needs two or more full rows under {','.join(_COLUMNS)}")
        table = np.array([[float(cell or "nan") for cell in row] for row in rows])
        times_s, openings_m = table[:, 0], table[:, -1]
        if not np.isfinite(table[:, :-1]).all() or (np.isinf(openings_m) | (openings_m < 0)).any():
            raise ValueError("it holds a value that is missing or out of range")
        if times_s[0] != 0 or (np.diff(times_s) <= 0).any():
            raise ValueError("time_s must start at 0 and rise")
    except (csv.Error, ValueError) as error:
        raise ValueError(f"{path} is not a trajectory: {error}") from error
    return Trajectory(
        times_s, np.array([make_pose(row[1:4], row[4:7]) for row in table]), openings_m
    )
