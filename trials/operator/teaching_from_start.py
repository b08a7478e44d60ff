"""Teaching the whole task once more, from the pose at which trials begin."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Pose
from ...policies.demonstration import Demonstration, FromStart
from ...policies.demonstration_files import add_from_start, save_demonstration
from ..recording import FromStartRecorder
from .overlay import Prop
from .preparing import Preparation
from .starts import Place
from .station import Station
from .takes import new_take

_TITLE = "Now show the whole task from the arm's start"


def teach_from_start(
    station: Station,
    shown: Demonstration,
    out: Path,
    props: Sequence[Prop],
    base_T_start: Pose,
    by_hand: bool,
    max_pause_s: float,
) -> bool:
    """Adds it to `out`, which holds `shown`. False if the operator quits without it."""
    closed = shown.origin.get("starts_closed")
    preparation = Preparation(station, base_T_start, props, closed, "Start recording?")
    places = [Place.as_shown(prop.shown_at_m) for prop in props]
    while preparation.prepare(_TITLE, places):
        recorder = FromStartRecorder(base_T_start, _kept_opening_m(station))
        try:
            station.steer("Recording. Do the whole task", by_hand, recorder.add)
            station.settle(recorder.add)
        finally:  # whatever ends the motion, the take is saved
            take = recorder.finish(max_pause_s) if len(recorder) > 1 else None
            if take is not None:
                save_demonstration(replace(shown, from_start=take), new_take(out))
        if take is None:
            station.console.say("Nothing moved.")
        elif (answer := _review(station, take)) != "r":
            if answer == "k":
                add_from_start(replace(shown, from_start=take), out)
            return answer == "k"
        station.robot.check()
    return False


def _kept_opening_m(station: Station) -> float | None:
    return station.opening_m(["c" if station.is_closed(station.look()) else "o"])


def _review(station: Station, take: FromStart) -> str:
    trajectory = take.trajectory
    steps_m = np.diff(trajectory.bottleneck_T_tools[:, :3, 3], axis=0)
    length_cm = 100 * np.linalg.norm(steps_m, axis=1).sum()
    question = (
        f"Recorded {trajectory.times_s[-1]:.1f} s, {length_cm:.0f} cm and {len(take.images)} "
        "pictures. Keep this showing?"
    )
    with station.despite_faults():
        return station.console.choose(question, {"k": "keep", "r": "redo", "q": "quit without it"})
