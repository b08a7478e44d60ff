import cv2
import numpy as np
import pytest

from showonce.core.geometry import make_pose
from showonce.core.pairs import centroid_px, servo_error
from showonce.networks.crops import similarity
from showonce.perception.instances import iou
from showonce.policies.baselines.dome_h import HandCraftedPredictor, TurnMatcher, median_px
from showonce.policies.settings import DomeSettings

BRACKET = [(-90, -50), (90, -50), (90, -10), (-40, -10), (-40, 60), (-90, 60)]
BRICK = [(-90, -50), (90, -50), (90, 50), (-90, 50)]
DISC = [(80 * np.cos(angle), 80 * np.sin(angle)) for angle in np.radians(range(360))]


def drawn(corners_px, turn_deg=0, scale=1.0, centre_px=(320, 240)):
    turn = make_pose(rotvec_rad=(0, 0, np.radians(turn_deg)))[:2, :2]
    corners = (16 * (scale * np.array(corners_px) @ turn.T + centre_px)).round().astype(np.int32)
    return cv2.fillPoly(np.zeros((480, 640), np.uint8), [corners], 1, shift=4) > 0


def turn_deg(reference, live, tie_iou=DomeSettings.tie_iou):
    return np.degrees(HandCraftedPredictor(reference, tie_iou)(None, live).e_r_rad)


def test_the_fft_gives_the_ious_of_turning_the_mask_degree_by_degree():
    reference, live = drawn(BRACKET), drawn(BRACKET, 117, 0.7, (200, 300))
    scale, plain = np.sqrt(reference.sum() / live.sum()), []
    for back_rad in -np.radians(range(-180, 180)):
        warp = similarity(centroid_px(live), centroid_px(reference), back_rad, scale)
        plain.append(iou(reference, cv2.warpAffine(live * np.uint8(255), warp, (640, 480)) > 127))
    fast = TurnMatcher(reference).ious(live)
    np.testing.assert_allclose(fast, plain, atol=0.025)
    assert np.argmax(fast) == np.argmax(plain) == 180 + 117


@pytest.mark.parametrize("turned_deg", [-179, -60, 0, 3, 179])
def test_its_errors_mean_what_the_servoers_labels_do(turned_deg):
    reference, live = drawn(BRACKET), drawn(BRACKET, turned_deg, 0.5, (400, 200))
    label = servo_error(reference, live, make_pose(rotvec_rad=(0, 0, np.radians(turned_deg))))
    error = HandCraftedPredictor(reference, 0.04)(None, live)
    assert (error.e_s, error.e_r_rad) == pytest.approx((label.e_s, label.e_r_rad), abs=0.02)
    medians = [np.median(np.argwhere(mask), axis=0)[::-1] for mask in (reference, live)]
    np.testing.assert_allclose(error.e_xy_px, medians[1] - medians[0], atol=1)


def test_the_median_ignores_how_far_away_a_stray_patch_is():
    near, far = drawn(BRICK), drawn(BRICK)
    near[235:245, 420:430] = far[235:245, 620:630] = True
    np.testing.assert_allclose(median_px(near), median_px(far))


def test_of_a_symmetric_masks_equal_turns_it_takes_the_least():
    reference, live = drawn(BRICK), drawn(BRICK, 30) | drawn([(-95, 0), (-80, 9), (-80, -9)], 30)
    reference |= drawn([(95, 0), (80, 9), (80, -9)])  # specks that favour the half turn
    assert turn_deg(reference, live, tie_iou=0) == pytest.approx(-150, abs=1)
    assert turn_deg(reference, live) == pytest.approx(30, abs=1)


def test_a_round_mask_is_not_turned():
    assert turn_deg(drawn(DISC), drawn(np.array(DISC) * (1.02, 1), 40, 0.6)) == 0
