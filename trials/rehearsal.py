"""A rehearsal's table, and the part of the person beside it: laying out, guiding and judging."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..core.arrays import Pose
from ..core.geometry import make_pose
from ..core.video_truth import CLIP_FILE
from ..sim.layout import Layout
from ..sim.settings import REARRANGE, SORT, Imperfections
from ..sim.setup import Origin
from ..sim.standins.bench import Bench
from ..sim.standins.hand import Hand
from ..sim.standins.scenes import Scenes, wrist_scenes
from ..sim.tabletop.head import BASE_T_PARKED
from ..sim.tabletop.scenario import rearranged
from .operator.starts import load_schedule
from .rearranging import Staging
from .sorting import SortStaging

_FAULTS: dict[str, tuple[str, dict[str, float]]] = {
    "f": ("push the tool", {"force_n": 120.0}),
    "p": ("protective stop", {"protective_stop": True}),
    "s": ("freeze the arm's state", {"frozen_state": True}),
    "i": ("freeze the camera", {"frozen_image": True}),
    "l": ("cut the link", {"cut_link": True}),
}


def prepare_scenes(task: str, seed: int, folder: Path) -> tuple[Scenes, Path | None]:
    """A task's scenes and, if a person shows it, their clip or keyframes, filmed into `folder`."""
    origin = Origin(task, seed)
    if task not in (REARRANGE, SORT):
        return wrist_scenes(task, seed), None
    staging = (SortStaging if task == SORT else Staging)(origin, Imperfections())
    assert isinstance(staging, SortStaging | Staging)
    if not all((folder / name).exists() for name in staging.FILES):
        staging.record(folder)

    def layout(trial: int | None) -> Layout:
        rng = origin.trial_rng(seed, 0 if trial is None else trial + 1)
        if isinstance(staging, SortStaging):
            return staging.layout(rng)
        scenario = staging.scenario
        return Layout(scenario.base_T_items if trial is None else rearranged(scenario, rng))

    shown = folder / CLIP_FILE if task == REARRANGE else folder
    return Scenes(staging.setup, layout, BASE_T_PARKED), shown


class Stagehand:
    """Does what a key asks for. `starts` is where a run of trials keeps its start list."""

    def __init__(self, bench: Bench, starts: Path, say: Callable[[str], None]) -> None:
        self._bench, self._starts, self._say = bench, starts, say
        self._trial: int | None = None
        self._hand, self._then = Hand(bench), ""
        self._is_wrist = bench.scenes.setup.head is None
        self.keys = {
            "n": "lay out the next start",
            "r": "lay out the same again, and clear faults",
            "d": "lay out the demonstration",
            "v": "the judge's verdict",
        }
        if self._is_wrist:
            self.keys["h"] = "a hand guides the arm, in free-drive"
        self.keys |= {key: f"fault: {label}" for key, (label, _) in _FAULTS.items()}

    def press(self, key: str) -> None:
        if key in ("n", "r", "d"):
            following = 0 if self._trial is None else self._trial + 1
            self._lay_out({"n": following, "r": self._trial, "d": None}[key])
        elif key == "v":
            failure = self._bench.failure()
            self._say("Success." if failure is None else f"Failure: {failure}.")
        elif key == "h" and self._is_wrist:
            self._guide()
        elif key in _FAULTS:
            self._bench.inject(**_FAULTS[key][1])
            self._say(f"Fault: {_FAULTS[key][0]}. Press r to clear it.")

    def attend(self) -> None:
        if self._then and not self._hand.is_moving:
            self._say(f"The hand is there. In teach, {self._then}.")
            self._then = ""

    def _guide(self) -> None:
        if not self._bench.free_drive:
            self._say("The arm is not in free-drive.")
        elif not self._hand.is_moving:
            self._then = self._hand.begin_leg() or ""
            self._say("The hand moves." if self._then else "The task is shown. Press d to redo it.")

    def _lay_out(self, trial: int | None) -> None:
        poses = self._listed_poses(trial)
        self._bench.reset(trial, poses)
        self._hand.restart()
        self._trial, self._then = trial, ""
        what = "the demonstration" if trial is None else f"start {trial}"
        self._say(f"Laid out {what}{f', as in {self._starts}' if poses else ''}.")

    def _listed_poses(self, trial: int | None) -> list[Pose] | None:
        """Only a taught demonstration lists its objects in an order that is known here."""
        if trial is None or not self._is_wrist or not self._starts.is_file():
            return None
        starts = load_schedule(self._starts).starts
        if trial >= len(starts) or len(starts[trial].places) != len(
            self._bench.scenes.setup.task.targets
        ):
            return None
        return [
            make_pose((place.x_m, place.y_m, 0), (0, 0, np.radians(place.turn_deg)))
            for place in starts[trial].places
        ]
