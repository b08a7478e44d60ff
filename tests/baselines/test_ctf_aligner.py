"""Prior filtering and the last inch, with predictors whose errors are known."""

import cv2
import numpy as np
import pytest

from showonce.core.geometry import intrinsics, invert, looking_down, make_pose, project
from showonce.policies.baselines.ctf import CtfAligner, CtfFacts, PriorFilter
from showonce.policies.baselines.ctf_settings import CtfSettings
from showonce.policies.baselines.ctf_views import planar, yaw_of
from showonce.policies.servo.command import ServoStatus
from showonce.robot.robot import PERIOD_S

K = intrinsics(320, 240, np.radians(50))
BASE_T_SHOWN, BASE_T_BOTTLENECK = looking_down((0, 0, 0)), looking_down((0, 0, 0.15))
FACTS = CtfFacts(BASE_T_BOTTLENECK, BASE_T_SHOWN, prior_spread_m=0.05, error_spread_m=0.005)
MOVED = planar(0.04, -0.03, np.radians(40))
BASE_T_GOAL = MOVED @ BASE_T_BOTTLENECK


def picture(base_T_camera, base_T_object):
    """The object is a red dot, with a green one along its x."""
    image, camera_T_object = (
        np.zeros((240, 320, 3), np.uint8),
        invert(base_T_camera) @ base_T_object,
    )
    for x_m, colour in ((0, (255, 0, 0)), (0.02, (0, 255, 0))):
        point_m = (camera_T_object @ [x_m, 0, 0, 1])[:3]
        centre = (16 * project(K, point_m)).round().astype(int).tolist()
        radius = round(16 * 0.006 * K[0, 0] / point_m[2])
        cv2.circle(image, centre, radius, colour, -1, cv2.LINE_AA, 4)
    return image


def exact(view):
    rows_and_columns = np.indices(view.shape[:2]).reshape(2, -1)
    red, green = (np.average(rows_and_columns, 1, view[..., c].ravel())[::-1] for c in (0, 1))
    x, y = green - red
    return np.array([*(red - (np.array(view.shape[1::-1]) - 1) / 2), np.arctan2(y, x)])


def miss(coarse, fine, corrections):
    """In mm and degrees, once it says that it is aligned."""
    reference = picture(BASE_T_BOTTLENECK, BASE_T_SHOWN)
    aligner = CtfAligner(coarse, fine, FACTS, reference, K, corrections)
    pose = looking_down((0, 0, 0.45))
    for tick in range(300):
        command = aligner.step(picture(pose, MOVED @ BASE_T_SHOWN), pose, tick * PERIOD_S)
        if command.status == ServoStatus.ALIGNED:
            error = invert(BASE_T_GOAL) @ pose
            return 1000 * np.linalg.norm(error[:3, 3]), abs(np.degrees(yaw_of(error)))
        pose = pose @ make_pose(*(PERIOD_S * command.twist).reshape(2, 3))
    pytest.fail("It never aligned.")


def test_the_filter_weighs_the_prior_and_the_estimates_by_their_variances():
    estimates_m = np.random.default_rng(0).normal([0.04, -0.02], 0.02, (6, 2))
    fusion = PriorFilter(prior_spread_m=0.01, error_spread_m=0.02)
    for count, (x_m, y_m) in enumerate(estimates_m, 1):
        fused = fusion.update(planar(x_m, y_m, 0))
        # The prior, at 0, is worth four estimates.
        assert fused[:2, 3] == pytest.approx(estimates_m[:count].sum(0) / (count + 4))
        assert fusion.variance_m2 == pytest.approx(0.02**2 / (count + 4))


def test_the_filter_averages_yaws_across_the_half_turn():
    fusion = PriorFilter(0.05, 0.005)
    fusion.update(planar(0, 0, np.radians(170)))
    assert np.degrees(yaw_of(fusion.update(planar(0, 0, np.radians(-160))))) == pytest.approx(-175)


def test_the_approach_ends_far_nearer_than_any_of_its_estimates():
    rng = np.random.default_rng(0)

    def noisy(view):
        """Always 3 px, which is 9 mm, and 10° off."""
        angle = rng.uniform(-np.pi, np.pi)
        noise = 3 * np.cos(angle), 3 * np.sin(angle), np.radians(rng.choice([-10, 10]))
        return exact(view) + noise

    error_mm, error_deg = miss(noisy, exact, corrections=0)
    assert error_mm < 4 and error_deg < 5


def test_each_of_five_corrections_takes_out_more_of_the_approachs_error():
    def biased(view):
        return exact(view) + np.array([4, 0, np.radians(16)])

    def halfway(view):
        return exact(view) / 2

    none, one, five = (miss(biased, halfway, n) for n in (0, 1, CtfSettings().corrections))
    assert none == pytest.approx((11.7, 16), abs=1)
    assert one == pytest.approx(np.array(none) / 2, abs=0.7)
    assert five == pytest.approx(np.array(none) / 2**5, abs=0.5)  # four would leave more
