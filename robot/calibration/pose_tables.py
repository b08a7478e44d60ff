"""The table of photos and the tool's pose at each."""

import csv
import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import Array, Pose
from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...core.geometry import make_pose, rotation_vector
from ...core.spreadsheets import Row, read_table, refuse_rows

_MAX_REACH_M = 5.0
_POSITION = ("x", "y", "z")
_VECTOR, _QUATERNION = ("rx", "ry", "rz"), ("qx", "qy", "qz", "qw")
_ANGLES = ("roll", "pitch", "yaw")
_LENGTH = r"( in)?( [cm]?m| (milli|centi)?met(re|er)s)?"  # other units are refused by their values
_ANGLE = r"( in)?( rad(ians)?| deg(rees)?)?"
_HEADINGS = {
    "image": r"(image|img|photo|picture|file|image ?file)( ?(name|path))?|path",
    **{axis: rf"((t|p|pos|position|translation) ?)?{axis}{_LENGTH}" for axis in _POSITION},
    **{name: rf"r ?{name[1]}{_ANGLE}" for name in _VECTOR},
    **{name: rf"(q|quat|quaternion|orientation) ?{name[1]}" for name in _QUATERNION},
    **{name: name + _ANGLE for name in _ANGLES},
    "rw": r"r? ?w",  # a quaternion's, which would otherwise pass for a column of notes
}


@dataclass(frozen=True, eq=False)
class PoseTable:
    images: list[str]  # as written
    base_T_tool: Array  # Nx4x4
    misreadings: dict[str, Array]  # the poses if a common mistake was made, by its remedy


def read_poses(path: Path) -> PoseTable:
    rows = read_table(path, _HEADINGS, ("image", *_POSITION)).rows
    if rows[1:] and not any(map(str.isdigit, "".join(rows[0].cells.values()))):
        rows = rows[1:]  # units, under the headings
    forms = (_QUATERNION, _VECTOR, _ANGLES)
    if not (form := next((f for f in forms if set(f) <= set(rows[0].cells)), None)):
        raise ShowonceError(
            f"{path} needs the tool's rotation in columns headed rx,ry,rz (a rotation vector), "
            "qx,qy,qz,qw (a quaternion) or roll,pitch,yaw."
        )
    if form == _VECTOR and not {"rw", "qw"}.isdisjoint(rows[0].cells):
        raise ShowonceError(f"{path} has a w beside rx,ry,rz. Head a quaternion qx,qy,qz,qw.")
    numbers, problems = [], []
    for row in rows:
        try:
            numbers.append(_numbers(row, _POSITION + form))
        except ShowonceError as error:
            problems.append(f"row {row.number}: {error}")
    refuse_rows(path, problems)
    positions_m, values = np.hsplit(np.array(numbers), [3])
    _check_units(path, positions_m, values)
    rotations, others = _readings(form, values)
    return PoseTable(
        [row.cells["image"] for row in rows],
        _poses(positions_m, rotations),
        {remedy: _poses(positions_m, other) for remedy, other in others.items()},
    )


def write_poses(path: Path, base_T_tools: Mapping[str, Pose]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["image", *_POSITION, *_VECTOR])
    for image, pose in base_T_tools.items():
        numbers = (*pose[:3, 3], *rotation_vector(pose))
        writer.writerow([image, *(f"{number:.7f}" for number in numbers)])
    write_atomically(path, text.getvalue().encode())


def _numbers(row: Row, columns: tuple[str, ...]) -> list[float]:
    if empty := [name for name in ("image", *columns) if not row.cells[name]]:
        raise ShowonceError(f"there is no {' and no '.join(empty)}. Fill it in or delete the row.")
    numbers = [_number(row.cells[name], name) for name in columns]
    if columns[3:] == _QUATERNION and abs((length := math.hypot(*numbers[3:])) - 1) > 0.02:
        raise ShowonceError(f"the quaternion's length is {length:.3g}, not 1.")
    return numbers


def _number(text: str, column: str) -> float:
    """No pose reaches a thousand, so a comma can only mark decimals."""
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ShowonceError(f"{column} is {text!r}, which is not a plain number.")
    return number


def _check_units(path: Path, positions_m: Array, rotations: Array) -> None:
    problems = []
    if (reach_m := np.linalg.norm(positions_m, axis=1).max()) > _MAX_REACH_M:
        problems.append(
            f"x, y and z put the tool {reach_m:.0f} m from the base. Give metres, not millimetres."
        )
    if (angle_rad := np.abs(rotations).max()) > 2 * np.pi + 0.01:
        problems.append(f"a rotation holds {angle_rad:g}. Give radians, not degrees.")
    refuse_rows(path, problems)


def _readings(form: tuple[str, ...], values: Array) -> tuple[Rotation, dict[str, Rotation]]:
    """The rotations as headed, and as they would be under the wrong headings."""
    if form == _QUATERNION:
        return Rotation.from_quat(values), {
            "The quaternions fit with w first. Head those columns qw,qx,qy,qz.": Rotation.from_quat(
                values, scalar_first=True
            ),
            "The quaternions fit with w last. Head those columns qx,qy,qz,qw.": Rotation.from_quat(
                np.roll(values, 1, axis=1)
            ),
        }
    vectors, angles = Rotation.from_rotvec(values), Rotation.from_euler("xyz", values)
    if form == _VECTOR:
        remedy = "The rotations fit as angles about x, y and z. Head those columns roll,pitch,yaw."
        return vectors, {remedy: angles}
    return angles, {"The rotations fit as rotation vectors. Head those columns rx,ry,rz.": vectors}


def _poses(positions_m: Array, rotations: Rotation) -> Array:
    return np.array(list(map(make_pose, positions_m, rotations.as_rotvec(), strict=True)))
