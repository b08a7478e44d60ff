import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from showonce.core.errors import ShowonceError
from showonce.core.geometry import make_pose
from showonce.robot.calibration.boards import parse_board
from showonce.robot.calibration.hand_eye import solve
from showonce.robot.calibration.mounting import find_mounting
from showonce.robot.calibration.photos import named_photos
from showonce.robot.calibration.pose_tables import read_poses

BOARD = parse_board("chessboard:6x6:0.03")


def quarter_turns(counts):
    return np.array([make_pose(rotvec_rad=(0, 0, count * np.pi / 2)) for count in counts])


def noisy_views(studio, seed, mount="wrist", count=12):
    """Any mounting, an arm that is good to 0.3 mm, and corners numbered from any side."""
    rng, scene = np.random.default_rng(seed), studio(mount=mount)
    scene.mount_T_camera[:3, :3] = Rotation.random(rng=rng).as_matrix()
    views = scene.views(count, seed)
    seen = scene.shaken(views, rng, 3e-4, 1e-3) @ quarter_turns(rng.integers(4, size=count))
    return scene, scene.shaken(scene.base_T_tool(views), rng, 3e-4, 5e-4), seen


@pytest.mark.parametrize("seed", range(10))
def test_any_mounting_is_found_and_swapped_rows_are_named(studio, seed):
    mount = ("wrist", "fixed")[seed % 2]
    scene, base_T_tool, seen = noisy_views(studio, seed, mount)
    assert find_mounting(base_T_tool, seen, BOARD, mount, {}).kept.all()
    swapped = sorted([seed, (seed + 5) % 12])
    base_T_tool[swapped] = base_T_tool[swapped[::-1]]
    mounting = find_mounting(base_T_tool, seen, BOARD, mount, {})
    assert np.flatnonzero(~mounting.kept).tolist() == swapped
    error_mm, error_deg = scene.errors(mounting.fit.mount_T_camera)
    assert error_mm < 3 and error_deg < 0.3
    assert mounting.scale == 1


def test_the_rotation_is_that_of_opencvs_park(studio):
    scene, rng = studio(), np.random.default_rng(0)
    views = scene.views(4, seed=3)
    G, C = scene.shaken(scene.base_T_tool(views), rng, 1e-3, 5e-3), views
    parts = (G[:, :3, :3], G[:, :3, 3], C[:, :3, :3], C[:, :3, 3])
    R, t = cv2.calibrateHandEye(*map(list, parts), method=cv2.CALIB_HAND_EYE_PARK)
    ours = solve(G, C).mount_T_camera
    np.testing.assert_allclose(ours[:3, :3], R, atol=1e-9)
    np.testing.assert_allclose(ours[:3, 3], t.ravel(), atol=0.003)


@pytest.mark.parametrize("seed", range(5))
def test_views_half_a_turn_apart_do_no_harm(studio, seed):
    scene = studio()
    views = scene.views(3, seed)
    views[:, :3, :3] = Rotation.from_rotvec([[0.3, 0, 0], [0, 0.3, 0], [-0.2, -0.2, 0]]).as_matrix()
    views = np.concatenate([views @ turn for turn in quarter_turns([-1, 1])])
    seen = scene.shaken(views, np.random.default_rng(seed), 2e-4, 1e-3)
    assert scene.errors(solve(scene.base_T_tool(views), seen).mount_T_camera)[1] < 0.5


def test_turns_about_any_one_axis_are_refused(studio):
    scene = studio()
    views = np.array(
        [make_pose((0.1 * a, 0, 0.5), (a, a / 2, 0)) for a in np.linspace(-0.5, 0.5, 8)]
    )
    with pytest.raises(ShowonceError, match="degenerate"):
        find_mounting(scene.base_T_tool(views), views, BOARD, "wrist", {})


def test_rows_that_are_all_shifted_are_refused(studio):
    _, base_T_tool, seen = noisy_views(studio, 0)
    with pytest.raises(ShowonceError, match="No mounting fits"):
        find_mounting(np.roll(base_T_tool, 1, axis=0), seen, BOARD, "wrist", {})


def table(path, heading, *columns):
    rows = [f"{n}.png," + ",".join(map(str, row)) for n, row in enumerate(np.hstack(columns))]
    path.write_text("\n".join([f"image,x,y,z,{heading}", *rows]))
    return path


FORMS = {
    "rx,ry,rz": Rotation.as_rotvec,
    "qx,qy,qz,qw": Rotation.as_quat,
    "qw,qx,qy,qz": lambda rotation: rotation.as_quat(scalar_first=True),
    "roll,pitch,yaw": lambda rotation: rotation.as_euler("xyz"),
}


@pytest.mark.parametrize("heading", FORMS)
def test_every_form_of_rotation_is_read(studio, tmp_path, heading):
    poses = noisy_views(studio, 1)[1]
    rotations = FORMS[heading](Rotation.from_matrix(poses[:, :3, :3]))
    read = read_poses(table(tmp_path / "poses.csv", heading, poses[:, :3, 3], rotations))
    np.testing.assert_allclose(read.base_T_tool, poses, atol=1e-9)


@pytest.mark.parametrize(
    ("heading", "form", "factors", "inverted", "message"),
    [
        ("rx,ry,rz", "rx,ry,rz", (1000, 1), False, "not millimetres"),
        ("rx,ry,rz", "rx,ry,rz", (1, 180 / np.pi), False, "not degrees"),
        ("rx,ry,rz", "rx,ry,rz", (1, 1), True, "inverted.*mount=fixed"),
        ("rx,ry,rz", "roll,pitch,yaw", (1, 1), False, "roll,pitch,yaw"),
        ("roll,pitch,yaw", "rx,ry,rz", (1, 1), False, "rx,ry,rz"),
        ("qx,qy,qz,qw", "qw,qx,qy,qz", (1, 1), False, "w first"),
        ("qw,qx,qy,qz", "qx,qy,qz,qw", (1, 1), False, "w last"),
        ("qx,qy,qz,qw", "qx,qy,qz,qw", (1, 2), False, "row 2: the quaternion's length is 2"),
        ("rx,ry,rz", "rx,ry,rz", (np.nan, 1), False, "row 2: x is 'nan'"),
        ("rx,ry,rz,rw", "qx,qy,qz,qw", (1, 1), False, "Head a quaternion qx,qy,qz,qw"),
        ("a,b,c", "rx,ry,rz", (1, 1), False, "needs the tool's rotation"),
    ],
)
def test_a_misread_table_is_explained(studio, tmp_path, heading, form, factors, inverted, message):
    _, poses, seen = noisy_views(studio, 2)
    poses = np.linalg.inv(poses) if inverted else poses
    columns = poses[:, :3, 3], FORMS[form](Rotation.from_matrix(poses[:, :3, :3]))
    path = table(tmp_path / "poses.csv", heading, *map(np.multiply, columns, factors, strict=True))
    with pytest.raises(ShowonceError, match=message):
        read = read_poses(path)
        find_mounting(read.base_T_tool, seen, BOARD, "wrist", read.misreadings)


def test_a_spreadsheets_table_reads_as_a_clean_one(tmp_path):
    saved = (
        "\ufeffWrist camera, second try;;;;;;;\r\n;;;;;;;\r\n"
        "Note;RZ (rad);Image ;X [m];Y [m];Z [m];rx;ry\r\n;rad;;m;m;m;rad;rad\r\n"
        'fine;1,500;"A.PNG";0,4;\N{MINUS SIGN}0,1;3,00E-01;-3;0\r\n;;;;;;;\r\n'
    )
    (tmp_path / "poses.csv").write_bytes(saved.encode())
    read = read_poses(tmp_path / "poses.csv")
    np.testing.assert_allclose(read.base_T_tool, [make_pose((0.4, -0.1, 0.3), (-3, 0, 1.5))])
    assert read.images == ["A.PNG"]


def test_rows_name_their_photos_loosely_but_only_once(tmp_path):
    files = [tmp_path / name for name in ("a.png", "b.jpg", "007.png", "d.png", "d.jpg")]
    for file in files:
        file.touch()
    assert named_photos(tmp_path, ["A.PNG", r"C:\photos\b.jpg", "7"]) == files[:3]
    with pytest.raises(ShowonceError, match="a has two rows, d could be several files, e is miss"):
        named_photos(tmp_path, ["a.png", "a", "d", "e"])
