import json

import cv2
import numpy as np
import pytest

from showonce.core.errors import ShowonceError
from showonce.core.geometry import intrinsics, make_pose
from showonce.policies.demonstration import Demonstration, Stage, Trajectory
from showonce.policies.demonstration_files import load_demonstration, save_demonstration
from showonce.policies.demonstration_review import reference_warnings, review_demonstration


def random_demonstration(seed=0):
    rng = np.random.default_rng(seed)

    def stage(point_px, distance_m):
        count = rng.integers(3, 20)
        times_s = np.cumsum([0, *rng.uniform(0.01, 0.2, count - 1)])
        poses = np.array([make_pose(*rng.normal(size=(2, 3))) for _ in range(count)])
        openings_m = np.where(rng.random(count) < 0.5, np.nan, rng.uniform(0, 0.08, count))
        image = rng.integers(256, size=(24, 32, 3), dtype=np.uint8)
        return Stage(image, Trajectory(times_s, poses, openings_m), point_px, distance_m)

    stages = [stage((3.5, 7.0), 0.25), stage(None, None)]
    mount = make_pose(*rng.normal(size=(2, 3)))
    return Demonstration(stages, intrinsics(32, 24, 1), mount, {"note": "crème"})


@pytest.mark.parametrize("seed", range(5))
def test_a_demonstration_survives_its_folder(seed, tmp_path):
    save_demonstration(saved := random_demonstration(seed), tmp_path / "demo")
    loaded = load_demonstration(tmp_path / "demo")
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".png", ".csv"}
    assert loaded.origin == saved.origin
    np.testing.assert_allclose(loaded.K, saved.K)
    np.testing.assert_allclose(loaded.tool_T_camera, saved.tool_T_camera, atol=1e-12)
    for new, old in zip(loaded.stages, saved.stages, strict=True):
        assert (new.point_px, new.distance_m) == (old.point_px, old.distance_m)
        np.testing.assert_array_equal(new.image, old.image)
        for name, values in vars(old.trajectory).items():
            np.testing.assert_allclose(getattr(new.trajectory, name), values, atol=2e-6)


def test_a_folder_is_never_overwritten(tmp_path):
    save_demonstration(random_demonstration(), tmp_path)
    with pytest.raises(ShowonceError, match="not an empty folder"):
        save_demonstration(random_demonstration(1), tmp_path)


def changed(**entries):
    return lambda text: json.dumps(json.loads(text) | entries)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("demonstration.json", changed(format_version=3), "format_version is 3"),
        ("demonstration.json", changed(stages=[]), "no stages"),
        ("demonstration.json", changed(K=[1, 2]), "K must be"),
        ("demonstration.json", lambda text: text.replace("3.5", "99"), "outside its picture"),
        ("demonstration.json", lambda text: text.replace("position_m", "p"), "lacks 'position_m'"),
        ("demonstration.json", lambda text: text[:50], "demonstration.json"),
        ("stage-2/trajectory.csv", lambda text: text[:-30], "stage-2/trajectory.csv"),
        (
            "stage-1/trajectory.csv",
            lambda text: text + "0,0,0,0,0,0,0,\n",
            "must start at 0 and rise",
        ),
        (
            "stage-1/trajectory.csv",
            lambda text: text + "9,nan,0,0,0,0,0,\n",
            "missing or out of range",
        ),
        ("stage-1/trajectory.csv", lambda text: "", "stage-1/trajectory.csv"),
        ("stage-2/bottleneck.png", lambda text: "", "bottleneck.png"),
    ],
)
def test_damage_is_named(file, damage, message, tmp_path):
    save_demonstration(random_demonstration(), tmp_path)
    (tmp_path / file).write_text(damage((tmp_path / file).read_text(errors="ignore")))
    with pytest.raises(ShowonceError, match=message):
        load_demonstration(tmp_path)


def disc(centre_px=(320, 240), radius_px=70, blur_px=0.8, scale=1):
    mask = cv2.circle(np.zeros((480, 640), np.uint8), centre_px, radius_px, 1, -1)
    image = cv2.GaussianBlur(np.dstack([90 + 50.0 * mask] * 3), (0, 0), blur_px)
    image, mask = (cv2.resize(picture, None, fx=scale, fy=scale) for picture in (image, mask))
    return (image + np.random.default_rng(0).normal(0, 2, image.shape)).astype(np.uint8), mask > 0


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        ({}, []),
        ({"scale": 3}, []),
        ({"centre_px": (620, 240)}, ["cut off"]),
        ({"radius_px": 12}, ["tiny"]),
        ({"blur_px": 4}, ["blurred"]),
        ({"centre_px": (-500, 0)}, ["no object"]),
    ],
)
def test_poor_pictures_are_told_from_good_ones(picture, expected):
    warnings = reference_warnings(*disc(**picture))
    assert len(warnings) == len(expected)
    assert all(word in warning for word, warning in zip(expected, warnings, strict=True))


def test_a_review_leaves_its_masks_and_warnings_in_the_folder(tmp_path):
    save_demonstration(demonstration := random_demonstration(), tmp_path)
    masks = [np.ones((24, 32), bool), np.zeros((24, 32), bool)]
    warnings = review_demonstration(demonstration, masks, tmp_path)
    assert (tmp_path / "warnings.txt").read_text().splitlines() == warnings
    assert warnings[-1].startswith("Stage 2: no object")
    assert len(list(tmp_path.glob("stage-*/mask.png"))) == 2
