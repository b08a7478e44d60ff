"""`showonce teach`: records a demonstration on a rig, in the form that a policy learns from."""

from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from ...core.arrays import Image, Mask
from ...core.errors import NoObjectError, ShowonceError
from ...core.files import write_atomically
from ...core.video_truth import CLIP_FILE, PLAN_FILE
from ...perception.keyframes import read_keyframes
from ...policies.demonstration import Demonstration
from ...policies.demonstration_files import INDEX_FILE, load_demonstration
from ...policies.video.describing import describe_plan, encode_plan
from ...robot.rig import RigFile, read_rig
from ...trials.operator.filming import film_demonstration
from ...trials.operator.station import open_station
from ...trials.operator.takes import TAKES
from ...trials.operator.teaching import Point, Teacher, taught_poses
from ...trials.operator.teaching_from_start import teach_from_start
from ..run_folder import locked, require_unused
from ..trial_settings import CLONERS, LEARNERS, META, VIDEO
from .rigs import fitted, view_of
from .settings import TeachSettings
from .wrist_table import props_and_start

_COMMANDS_FILE = "commands.jsonl"
_PURPOSES = {
    VIDEO: "Move the objects with one hand, one at a time, and let go of each.",
    META: "Bring the object into the picture, and put it in its bin.",
}


def teach(settings: TeachSettings) -> bool:
    """Whether `out` then holds a demonstration for this policy."""
    rig, is_filmed = read_rig(settings.rig), settings.policy in _PURPOSES
    if is_filmed:
        rig.table_view()
    else:
        view_of(rig, "wrist", np.eye(4))
        rig.require_workspace()
    _require_free(settings, is_filmed)
    if settings.weights is not None:
        from ...networks.weights import load_weights  # torch is slow, so after the refusals

        load_weights(settings.weights, "actions" if is_filmed else "segmenter")
    with locked(settings.out):
        _require_free(settings, is_filmed)  # again, since another may have taken it
        return (_film if is_filmed else _move)(settings, rig)


def _require_free(settings: TeachSettings, is_filmed: bool) -> None:
    """What an attempt that recorded nothing leaves behind is not in the way."""
    out = settings.out
    names = {path.name for path in out.iterdir()} if out.is_dir() else set()
    if CLIP_FILE in names or (is_filmed and INDEX_FILE in names):
        raise ShowonceError(f"out={out} holds a demonstration already. Choose another.")
    if not ((settings.resume and TAKES in names) or (names and names <= {".lock", _COMMANDS_FILE})):
        advice = "Add resume=true to go on there, or choose another."
        require_unused(out, advice if TAKES in names else "Choose another.")


def _move(settings: TeachSettings, rig: RigFile) -> bool:
    from ...perception.segmenter import Segmenter

    out = settings.out
    shown, one_stage = _shown_so_far(out, rig), settings.policy in LEARNERS
    if one_stage:
        _require_unfinished(shown, settings)

    def outline(image: Image, point_px: Point | None) -> Mask:
        try:
            return Segmenter(image, point_px, settings.weights).reference_mask
        except NoObjectError:
            return np.zeros(image.shape[:2], bool)

    with open_station(rig, "wrist", settings.preview, out / _COMMANDS_FILE) as station:
        can_free_drive = station.robot.can_free_drive
        if settings.by == "hand" and not can_free_drive:
            raise ShowonceError("by=hand needs free-drive, which this arm lacks. Use by=keys.")
        by_hand = can_free_drive and settings.by != "keys"
        teacher = Teacher(station, shown, out, outline, by_hand, settings.max_pause_s, one_stage)
        is_armed = station.arm()
        if is_armed and not (one_stage and shown.stages):
            teacher.teach()
        shown = teacher.shown
        if settings.policy not in CLONERS or not shown.stages:
            return bool(shown.stages)
        props, start = props_and_start(shown, teacher.masks, rig, out)
        if is_armed and teach_from_start(
            station, shown, out, props, start, by_hand, settings.max_pause_s
        ):
            return True
    raise ShowonceError(
        f"out={out} holds its stage, but no showing from the start, which policy={settings.policy} "
        "needs. Give the command again with resume=true."
    )


def _require_unfinished(shown: Demonstration, settings: TeachSettings) -> None:
    """For a policy that learns a task of one stage."""
    out, policy = settings.out, settings.policy
    if len(shown.stages) > 1:
        raise ShowonceError(f"out={out} has several stages, and policy={policy} learns from one.")
    if shown.stages and (shown.from_start is not None or policy not in CLONERS):
        raise ShowonceError(f"out={out} holds all that policy={policy} needs. Choose another.")


def _shown_so_far(out: Path, rig: RigFile) -> Demonstration:
    if not (out / INDEX_FILE).exists():
        lens, tool_T_camera = rig.calibration("wrist")
        taught = datetime.now().astimezone().isoformat(timespec="seconds")
        origin = {"taught": taught, "rig": rig.path.name, "simulated": rig.simulated}
        return Demonstration([], lens.K, tool_T_camera, origin)
    shown = fitted(load_demonstration(out), rig, out)
    if taught_poses(shown) is None:
        raise ShowonceError(f"out={out} does not say where it was taught. Choose another.")
    return shown


def _film(settings: TeachSettings, rig: RigFile) -> bool:
    out, purpose = settings.out, _PURPOSES[settings.policy]
    read = partial(_read_plan, settings, rig) if settings.policy == VIDEO else _read_keyframes
    with open_station(rig, "fixed", settings.preview, None) as station:
        return film_demonstration(station, out, purpose, read)


def _read_plan(settings: TeachSettings, rig: RigFile, take: Path) -> tuple[str, Image | None]:
    from ...policies.video.watching import plan_video

    clip, table = take / CLIP_FILE, rig.table_view()
    plan = plan_video(clip, table, settings=settings.plan, weights=settings.weights)
    write_atomically(take / PLAN_FILE, encode_plan(plan))
    if plan.doubts or not plan.moves:
        raise ShowonceError(describe_plan(plan))
    return describe_plan(plan), None


def _read_keyframes(take: Path) -> tuple[str, Image | None]:
    words = (
        "The picture shows the three keyframes: before, on the way, and with the object in its bin."
    )
    return words, np.hstack(read_keyframes([take / CLIP_FILE]))
