"""Before a trial: the arm goes back to its start, and the operator lays out the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Image, Pose
from ...core.images import read_image
from ...robot.motion import twist_between
from ...robot.paths import path_problem
from ...robot.robot import Observation, Sight
from .overlay import Prop, TableView, describe_places, draw_places
from .starts import Place
from .station import Station

_AT_START = (0.003, 0.02)  # m and rad


@dataclass
class Preparation:
    station: Station
    base_T_start: Pose
    props: Sequence[Prop]
    starts_closed: bool | None  # the gripper; None leaves it to the operator
    question: str = "Start the trial?"
    returning_s: float = 0.0  # that the arm has spent on its way back

    def prepare(self, title: str, places: Sequence[Place], photo: Path | None = None) -> bool:
        """True once the trial is to begin, and False to quit.

        `photo` is the table as another policy had it, which shows through the live picture.
        """
        station, earlier = self.station, None if photo is None else read_image(photo)

        def overlay(sight: Sight) -> Image:
            image = sight.image
            if earlier is not None:
                image = cv2.addWeighted(image, 0.6, earlier, 0.4, 0)
            table_m, size_px = station.rig.table_height_m or 0.0, (image.shape[1], len(image))
            view = TableView(station.robot.K, sight.base_T_camera, table_m, size_px)
            return draw_places(image, view, self.props, places)

        while True:
            now = station.settle()
            is_home = self._is_home(now)
            question = "Return the arm to its start? It goes straight up, across, and down."
            if is_home:
                question = f"{title}. Lay out the table as the picture shows:\n"
                question += f"{describe_places(self.props, places)}\n{self._last_words(now)}"
            choices = (
                {"y": "yes"} | station.gripper_keys | {"m": "move the arm myself", "q": "quit"}
            )
            with station.showing(overlay if is_home else None):
                answer = station.console.command(question, choices)
            if answer == "q":
                return False
            if answer == "m":
                station.steer("Move the arm", station.robot.can_free_drive)
            elif answer != "y":
                station.grip(answer)
            elif not is_home:
                self._go_home()
            elif self._begin():
                return True

    def _is_home(self, now: Observation) -> bool:
        way = twist_between(now.base_T_tool, self.base_T_start, 1).reshape(2, 3)
        return bool((np.linalg.norm(way, axis=1) < _AT_START).all())

    def _go_home(self) -> None:
        corners = self.station.way_to_start(self.base_T_start)
        if problem := path_problem(self.station.rig.limits, corners):
            self.station.console.say(f"The way is refused: {problem}. Move the arm in yourself.")
        else:
            began_s = self.station.robot.clock.now_s()
            self.station.move(corners)
            self.returning_s += self.station.robot.clock.now_s() - began_s

    def _is_gripper_wrong(self, now: Observation) -> bool:
        return {self.starts_closed, self.station.is_closed(now)} == {True, False}

    def _last_words(self, now: Observation) -> str:
        if not self._is_gripper_wrong(now):
            return f"Stand clear. {self.question}"
        if self.starts_closed:
            return f"First close the gripper, on what it is to hold. {self.question}"
        return f"Stand clear. The gripper opens first. {self.question}"

    def _begin(self) -> bool:
        """Looks again, since the question may have been open for long."""
        now = self.station.look()
        if not self._is_home(now) or (self.starts_closed and self._is_gripper_wrong(now)):
            return False
        if self._is_gripper_wrong(now):
            self.station.grip("o")
        self.station.mark_start()
        return True
