"""Where a taught demonstration's objects stood, and where the arm starts for it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Mask, Pose
from ...core.errors import ShowonceError
from ...core.geometry import levelled, make_pose
from ...policies.demonstration import Demonstration
from ...robot.rig import RigFile
from ...trials.operator.overlay import Prop, cut_out
from ...trials.operator.teaching import taught_poses
from ...trials.operator.ways import tilt_rad
from .rigs import start_of, view_of

_RISE_M = 0.2  # of the start above the bottleneck, for a view of the whole area
_SAME_TILT_RAD = np.radians(1)
_USUAL_DISTANCE_M = 0.25


def props_and_start(
    shown: Demonstration,
    masks: Sequence[Mask],
    rig: RigFile,
    folder: Path,
    centre_m: Sequence[float] | None = None,
) -> tuple[list[Prop], Pose]:
    """`centre_m` is the middle of the trials' area; by default, where the objects were shown."""
    bottlenecks, props = taught_poses(shown) or _guessed_poses(shown, rig), []
    for number, (stage, mask, pose) in enumerate(
        zip(shown.stages, masks, bottlenecks, strict=True), 1
    ):
        name = f"the object of stage {number}" if len(masks) > 1 else "the object"
        prop = cut_out(name, stage.image, mask, view_of(rig, "wrist", pose))
        if prop is None:
            raise ShowonceError(
                f"Stage {number} of demo={folder} shows no object on the table. Check "
                "table.height_m in the rig file, or teach it again."
            )
        props.append(replace(prop, base_T_tools=pose @ stage.trajectory.bottleneck_T_tools))
    middle_m = np.array(centre_m or np.mean([prop.shown_at_m for prop in props], axis=0))
    return props, _wrist_start(rig, bottlenecks, middle_m - props[0].shown_at_m, middle_m)


def _guessed_poses(shown: Demonstration, rig: RigFile) -> list[Pose]:
    """For a demonstration that `teach` did not make: straight below the start."""
    start = levelled(start_of(rig, "pointing down, with the table in the wrist camera's view"))
    view = view_of(rig, "wrist", start)
    height_m = view.base_T_camera[2, 3] - view.table_height_m
    distances_m = [stage.distance_m or _USUAL_DISTANCE_M for stage in shown.stages]
    return [make_pose((0, 0, distance_m - height_m)) @ start for distance_m in distances_m]


def _wrist_start(rig: RigFile, bottlenecks: list[Pose], shift_m: Array, centre_m: Array) -> Pose:
    """The rig's, unless that leans or looks elsewhere, as one that parks the arm does."""
    given = rig.base_T_start
    if (
        given is not None
        and tilt_rad(given) < _SAME_TILT_RAD
        and view_of(rig, "wrist", given).sees(centre_m, margin=0.3)
    ):
        return levelled(given)
    start = levelled(bottlenecks[0])
    above_m = (*(start[:2, 3] + shift_m), max(pose[2, 3] for pose in bottlenecks) + _RISE_M)
    start[:3, 3] = np.clip(above_m, rig.limits.workspace_low_m, rig.limits.workspace_high_m)
    return start
