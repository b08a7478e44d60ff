"""Guides a person through the photos of a calibration, and saves each with the tool's pose."""

from itertools import count
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Array, Image, Pose
from ...core.errors import ShowonceError
from ...core.geometry import invert, rotation_vector
from ...core.images import read_image, write_image
from ...robot.calibration.boards import Board
from ...robot.calibration.hand_eye import tilt_spread_rad
from ...robot.calibration.mounting import MIN_TILT_RAD
from ...robot.calibration.photos import named_photos
from ...robot.calibration.pose_tables import read_poses, write_poses
from ...robot.choices import MAX_PHOTOS
from ...robot.robot import Observation
from .station import Station

POSES = "poses.csv"
_PARTS = ("top left", "top right", "bottom left", "bottom right")
_GOOD_TILT_RAD = 2 * MIN_TILT_RAD
_SAME_M, _SAME_RAD = 0.02, np.radians(4)  # a photo this near to another adds nothing
_STILL_M, _STILL_RAD = 0.0003, np.radians(0.05)
_PLACING = {
    "wrist": "Fix the board to the table. It must not move until the end.",
    "fixed": "Fix the board to the tool, facing the camera. It must not slip until the end.",
}


class CalibrationStation(Station):
    """Shows raw pictures, with a dot wherever a corner has been seen. Continues a folder."""

    def __init__(self, opened: Station, board: Board, folder: Path) -> None:
        super().__init__(opened.robot, opened.console, opened.preview)
        self._board, self._folder = board, folder
        self._base_T_tools: dict[str, Pose] = {}
        self._seen_px: Array = np.empty((0, 2))
        if (folder / POSES).exists():
            table = read_poses(folder / POSES)
            self._base_T_tools = dict(zip(table.images, table.base_T_tool, strict=True))
            for path in named_photos(folder, table.images):
                self._take_in(read_image(path))

    def look(self) -> Observation:
        dotted = self.robot.raw_frame().image.copy()
        for pixel in self._seen_px.round().astype(int).tolist():
            cv2.circle(dotted, pixel, max(1, dotted.shape[1] // 300), (0, 220, 90), cv2.FILLED)
        self.preview.show(dotted)
        return self.robot.observe(with_sight=False)

    def collect(self, mount: str, move: str | None, wanted: int) -> None:
        """`move` is one of MOVES. With `pendant` the robot is only read."""
        move = move or ("hand" if self.robot.can_free_drive else "keys")
        self.console.say(f"{_PLACING[mount]} Each photo is kept in {self._folder}.")
        if move != "pendant" and not self.arm():
            raise ShowonceError("The robot was not armed. To move it yourself, give move=pendant.")
        while not self._is_done(wanted):
            purpose = f"Photo {len(self._base_T_tools) + 1} of {wanted}. {self._advice()}"
            if move == "pendant":
                self.console.ask(f"{purpose}, then press Enter.")
            else:
                self.steer(purpose, by_hand=move == "hand")
            self.console.say(self._photograph())

    def _is_done(self, wanted: int) -> bool:
        if len(self._base_T_tools) >= MAX_PHOTOS:
            return True
        if len(self._base_T_tools) < wanted or self._tilt_rad() < MIN_TILT_RAD:
            return False
        return self.console.choose("That is enough.", {"c": "calibrate", "m": "one more"}) == "c"

    def _tilt_rad(self) -> float:
        return tilt_spread_rad(np.array(list(self._base_T_tools.values())))

    def _advice(self) -> str:
        if not self._base_T_tools:
            return "Make the board fill about a third of the picture"
        middle_px = np.array(self.robot.raw_frame().image.shape[1::-1]) / 2
        counts = np.bincount((self._seen_px > middle_px) @ np.array([1, 2]), minlength=4)
        turn = "Tilt the tool by 20 to 30° in a new direction"
        if self._tilt_rad() > _GOOD_TILT_RAD:
            turn = "Change the tool's tilt, its turn about its own axis and its distance"
        return f"{turn}, with the board at the picture's {_PARTS[counts.argmin()]}"

    def _photograph(self) -> str:
        """The pose is read before and after the exposure, so that no delay can matter."""
        before = self.settle()
        while (frame := self.robot.raw_frame()).time_s <= before.time_s:
            self.idle()
        base_T_tool = self.look().base_T_tool
        if not _is_near(before.base_T_tool, base_T_tool, _STILL_M, _STILL_RAD):
            return "Not kept: the arm is moving. Let go of it."
        if any(_is_near(p, base_T_tool, _SAME_M, _SAME_RAD) for p in self._base_T_tools.values()):
            return "Not kept: there is a photo from this pose already."
        if not self._take_in(frame.image):
            return f"Not kept: the board is not found. {self._board.hint}"
        self._folder.mkdir(parents=True, exist_ok=True)
        path = next(path for n in count(1) if not (path := self._folder / f"{n:03}.png").exists())
        write_image(path, frame.image)
        self._base_T_tools[path.name] = base_T_tool
        write_poses(self._folder / POSES, self._base_T_tools)
        return f"Kept {path.name}."

    def _take_in(self, image: Image) -> bool:
        if corners := self._board.find(image):
            self._seen_px = np.concatenate([self._seen_px, corners.pixels])
        return corners is not None


def _is_near(one: Pose, other: Pose, distance_m: float, angle_rad: float) -> bool:
    step = invert(one) @ other
    is_close = np.linalg.norm(step[:3, 3]) < distance_m
    return bool(is_close and np.linalg.norm(rotation_vector(step)) < angle_rad)
