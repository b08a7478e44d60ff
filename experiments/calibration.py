"""The work of `showonce calibrate`: a board to print, photos to take, and the rig file's entry."""

from pathlib import Path

from PIL import Image as PillowImage

from ..core.errors import ShowonceError
from ..core.images import write_image
from ..robot.calibration import report
from ..robot.calibration.boards import Board, parse_board
from ..robot.calibration.calibration import calibrate
from ..robot.calibration.camera_files import read_lens
from ..robot.rig import read_rig, update_rig
from ..trials.operator.calibrating import POSES, CalibrationStation
from ..trials.operator.station import open_station
from .calibration_settings import CalibrateSettings
from .run_folder import new_folder

_PRINTED_SQUARE_PX = 240
_INCH_M = 0.0254


def calibrate_camera(settings: CalibrateSettings) -> None:
    board, out = parse_board(settings.board), settings.out or settings.rig
    if out is None:
        raise ShowonceError("Give images=DIR and out=FILE, or rig=FILE (see --help).")
    if out.suffix.lower() == ".pdf" and not (settings.images or settings.rig):
        _print_board(board, out)
        return
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise ShowonceError(f"out={out} must be a rig file, whose name ends in .yaml.")
    earlier = read_rig(out).cameras if out.exists() and out.stat().st_size else {}
    mount = settings.mount or _usual_mount(settings, has_fixed="fixed" in earlier)
    lens = read_lens(settings.camera, mount) if settings.camera else settings.lens
    images, poses = settings.images, settings.poses
    if settings.rig:
        images = images or new_folder(out.parent / "calibration", mount)
        _take_photos(settings, settings.rig, mount, board, images)
        poses = images / POSES
    if images is None:
        raise ShowonceError("Give images=DIR, or rig=FILE to take the photos on the robot.")
    calibration = calibrate(images, poses, board, mount, lens)
    if poses is None and mount in earlier and earlier[mount].pose is not None:
        calibration.doubts.append("The camera's pose is from older intrinsics. Give poses= too.")
    print(*report.describe(calibration), sep="\n")
    update_rig(out, calibration.rig_entries())
    write_image(picture := out.with_name(f"{out.stem}-{mount}.png"), report.draw(calibration))
    print(f"Wrote {out}. The residuals are drawn in {picture}.")


def _usual_mount(settings: CalibrateSettings, has_fixed: bool) -> str:
    if settings.rig:
        on_robot = list(read_rig(settings.rig).cameras)
        return on_robot[0] if len(on_robot) == 1 else "wrist"
    if has_fixed and settings.poses is None:  # poses would show a wrong guess
        raise ShowonceError(
            f"{settings.out} has a fixed camera, and photos alone do not tell which camera took "
            "them. Give mount=wrist or mount=fixed."
        )
    return "wrist"


def _take_photos(
    settings: CalibrateSettings, rig: Path, mount: str, board: Board, folder: Path
) -> None:
    log = folder / "commands.jsonl"
    try:
        with open_station(read_rig(rig), mount, settings.preview, log) as opened:
            CalibrationStation(opened, board, folder).collect(mount, settings.move, settings.photos)
    finally:
        if (folder / POSES).exists():
            print(f"The photos are kept. To add more, run this again with images={folder}")


def _print_board(board: Board, out: Path) -> None:
    if out.exists():
        raise ShowonceError(f"out={out} exists. Choose another name.")
    page = PillowImage.fromarray(board.draw(_PRINTED_SQUARE_PX) > 127)
    pixel_m = board.square_m / _PRINTED_SQUARE_PX
    out.parent.mkdir(parents=True, exist_ok=True)
    page.save(out, resolution=_INCH_M / pixel_m)
    width_mm, height_mm = (1000 * pixel_m * side_px for side_px in page.size)
    print(
        f"Wrote {out}, {width_mm:.0f} by {height_mm:.0f} mm with its margin. Print it at 100%, "
        "glue it to something flat, and measure its squares."
    )
