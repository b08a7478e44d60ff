"""The settings of `showonce calibrate`."""

from dataclasses import dataclass, field
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import check_choice, check_range
from ..core.errors import ShowonceError
from ..robot.choices import CAMERAS, LENSES, MAX_PHOTOS, MIN_PHOTOS
from ..trials.operator.settings import MOVES, PreviewSettings


@dataclass
class CalibrateSettings:
    board: str = MISSING  # chessboard:9x6:0.025 or charuco:7x5:0.03:0.022:4x4_50, in metres
    images: Path | None = None  # a folder of photos; with rig=, the one to keep them in
    poses: Path | None = None  # CSV of image,x,y,z,rx,ry,rz; without it, intrinsics only
    camera: Path | None = None  # known intrinsics; default: find them from the photos
    lens: str = "pinhole"  # the model to find: pinhole or fisheye
    mount: str | None = None  # wrist or fixed; default: wrist, or the only camera of rig=
    out: Path | None = None  # the rig file to make or update; default: rig=. A .pdf gets the board
    rig: Path | None = None  # take the photos on this robot, with guidance
    move: str | None = None  # hand, keys or pendant; default: hand if the arm has free-drive
    photos: int = 15  # how many to ask for
    preview: PreviewSettings = field(default_factory=PreviewSettings)

    def __post_init__(self) -> None:
        check_choice("lens", self.lens, LENSES)
        check_choice("mount", self.mount or CAMERAS[0], CAMERAS)
        check_choice("move", self.move or MOVES[0], MOVES)
        check_range("photos", self.photos, MIN_PHOTOS, MAX_PHOTOS)
        if self.rig and self.poses:
            raise ShowonceError("rig= takes new photos. To use poses=, give the rig file as out=.")
