"""Teaching by moving the arm: for each stage a level bottleneck, its mask, and the motion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Image, Mask, Pose
from ...core.geometry import levelled
from ...core.images import overlay_mask
from ...policies.demonstration import Demonstration, Stage
from ...policies.demonstration_files import extend_demonstration, save_demonstration
from ...policies.demonstration_review import reference_warnings, review_demonstration
from ...robot.paths import path_problem
from ...robot.robot import Observation
from ..recording import StageRecorder
from .station import Station, sight_of
from .takes import new_take
from .ways import tilt_rad

type Point = tuple[float, float]
type Outliner = Callable[[Image, Point | None], Mask]  # empty where there is no object

_LEVEL_RAD, _MAX_TILT_RAD = np.radians(0.2), np.radians(45)
_STEPS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_STEPS_ACROSS = 64  # of the cross, over the picture's width


@dataclass(frozen=True, eq=False)
class _Bottleneck:
    observation: Observation
    point_px: Point | None
    mask: Mask
    is_closed: bool | None  # the gripper


def taught_poses(demonstration: Demonstration) -> list[Pose] | None:
    """base_T_tool at each bottleneck, if the demonstration was taught."""
    try:
        poses = np.array(demonstration.origin["base_T_bottlenecks"], float)
        return list(poses.reshape(len(demonstration.stages), 4, 4))
    except KeyError, TypeError, ValueError:
        return None


class Teacher:
    """Adds stages to `shown`, which `out` holds. A stage is on disk as soon as it is kept."""

    def __init__(
        self,
        station: Station,
        shown: Demonstration,
        out: Path,
        outline: Outliner,
        by_hand: bool,
        max_pause_s: float,
        one_stage: bool = False,
    ) -> None:
        self.shown, self._out, self._outline = shown, out, outline
        self._station, self._console = station, station.console
        self._by_hand, self._max_pause_s = by_hand, max_pause_s
        self._one_stage = one_stage
        self._opening_m: float | None = None
        self.masks = [outline(stage.image, stage.point_px) for stage in shown.stages]

    def teach(self) -> None:
        answer = ""
        while answer not in ("k", "q"):
            self._station.robot.check()
            bottleneck = self._bottleneck()
            stage = self._record(bottleneck)
            with self._station.despite_faults():
                self._describe(stage, bottleneck)
                choices = {"k": "keep, and finish", "n": "keep, and teach the next stage"}
                choices = {"k": "keep"} if self._one_stage else choices
                choices |= {"r": "redo", "q": "quit without it"}
                answer = self._console.choose("Keep this stage?", choices)
            if answer in ("k", "n"):
                self._keep(stage, bottleneck)

    def _bottleneck(self) -> _Bottleneck:
        purpose = (
            f"Stage {len(self.shown.stages) + 1}. Bring the camera over the object, so that all "
            "of it shows near the cross"
        )
        self._opening_m = None
        while True:
            with self._station.showing(lambda sight: _with_cross(sight.image)):
                self._station.steer(purpose, self._by_hand, self._note_gripper)
                is_level = self._level()
            if is_level and (bottleneck := self._review(self._station.settle())):
                return bottleneck

    def _note_gripper(self, _: Observation, opening_m: float | None) -> None:
        """The way between stages is not replayed, so the next stage begins with this."""
        if opening_m is not None and self.shown.stages:
            self._opening_m = opening_m

    def _level(self) -> bool:
        """A trial turns the tool about the vertical alone, so all its stages need one tilt."""
        here = self._station.settle().base_T_tool
        if problem := path_problem(self._station.rig.limits, here):
            self._console.say(f"No trial could come here: {problem}.")
            return False
        if (tilt := tilt_rad(here)) > _MAX_TILT_RAD:
            self._console.say(f"The tool leans by {np.degrees(tilt):.0f}°. Point it down.")
            return False
        question = f"Let go of the arm. Level the tool? It turns by {np.degrees(tilt):.1f}°."
        return tilt < _LEVEL_RAD or (
            self._console.confirm(question)
            and self._station.move([levelled(self._station.look().base_T_tool)])
        )

    def _review(self, observation: Observation) -> _Bottleneck | None:
        """None if the operator would rather move the arm."""
        image, point_px = sight_of(observation).image, None
        while True:
            mask = self._outline(image, point_px)
            drawn = overlay_mask(image, mask)
            for warning in reference_warnings(image, mask):
                self._console.say(f"Warning: {warning}.")
            choices = {"k": "keep it, and record"} if mask.any() else {}
            choices |= {"p": "point at the object", "m": "move the arm"}
            question = f"The green mask covers {mask.mean():.1%} of the picture. Is it the object?"
            with self._station.showing(drawn):
                answer = self._console.choose(question, choices)
            if answer == "m":
                return None
            if answer == "k":
                return _Bottleneck(
                    observation, point_px, mask, self._station.is_closed(observation)
                )
            point_px = self._point(drawn, point_px)

    def _point(self, image: Image, start_px: Point | None) -> Point:
        size_px = np.array(image.shape[1::-1])
        point_px = np.array(start_px or size_px // 2, float)
        with self._station.showing(lambda _: _with_cross(image, tuple(point_px))):
            self._console.prompt(
                "Move the cross onto the object with the arrows, then press Enter."
            )
            while True:
                self._station.idle()
                keys = self._console.keys()
                for key in keys:
                    if key == "enter":
                        return float(point_px[0]), float(point_px[1])
                    step_px = np.multiply(_STEPS.get(key, 0), size_px[0] / _STEPS_ACROSS)
                    point_px[:] = (point_px + step_px).clip(0, size_px - 1)

    def _record(self, bottleneck: _Bottleneck) -> Stage:
        """Whatever ends the motion, the take is saved."""
        station, recorder = self._station, StageRecorder(bottleneck.observation)

        def record(observation: Observation, opening_m: float | None) -> None:
            is_first = opening_m is None and not len(recorder)
            recorder.add(observation, self._opening_m if is_first else opening_m)

        def finish() -> Stage:
            stage = recorder.finish(station.rig.table_height_m or 0.0, self._max_pause_s)
            return replace(stage, point_px=bottleneck.point_px)

        try:
            station.steer("Recording. Do the task", self._by_hand, record)
            station.settle(record)
        finally:
            if len(recorder) > 1:
                alone = replace(self.shown, stages=[], from_start=None)
                save_demonstration(_with(alone, finish(), bottleneck), new_take(self._out))
        return finish()

    def _describe(self, stage: Stage, bottleneck: _Bottleneck) -> None:
        trajectory = stage.trajectory
        poses = bottleneck.observation.base_T_tool @ trajectory.bottleneck_T_tools
        length_m = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).sum()
        events = np.isfinite(trajectory.openings_m).sum()
        self._console.say(
            f"Recorded {trajectory.times_s[-1]:.1f} s, {100 * length_m:.0f} cm and "
            f"{events} gripper event(s)."
        )
        if problem := path_problem(self._station.rig.limits, poses):
            self._console.say(f"Warning: a trial will refuse this motion, for {problem}.")
        elif problem := path_problem(self._station.rig.limits, poses, trajectory.times_s):
            self._console.say(
                f"Warning: servo will repeat this motion more slowly, and dome will refuse it, "
                f"for {problem}."
            )

    def _keep(self, stage: Stage, bottleneck: _Bottleneck) -> None:
        self.shown = _with(self.shown, stage, bottleneck)
        self.masks.append(bottleneck.mask)
        extend_demonstration(self.shown, self._out, len(self.shown.stages) - 1)
        review_demonstration(self.shown, self.masks, self._out)


def _with(shown: Demonstration, stage: Stage, bottleneck: _Bottleneck) -> Demonstration:
    """One more stage. The origin says where it was taught, for laying out trials."""
    poses = [*(taught_poses(shown) or []), bottleneck.observation.base_T_tool]
    origin: dict[str, Any] = {**shown.origin, "base_T_bottlenecks": np.round(poses, 6).tolist()}
    if not shown.stages:
        origin["starts_closed"] = bottleneck.is_closed
    return replace(shown, stages=[*shown.stages, stage], origin=origin)


def _with_cross(image: Image, point_px: Point | None = None) -> Image:
    height_px, width_px = image.shape[:2]
    x, y = point_px or (width_px / 2, height_px / 2)
    size_px, thickness = width_px // 12, max(2, width_px // 160)
    return cv2.drawMarker(
        image.copy(), (round(x), round(y)), (255, 60, 220), cv2.MARKER_CROSS, size_px, thickness
    )
