import numpy as np
import pytest

from showonce.core.geometry import (
    intrinsics,
    invert,
    looking_down,
    make_pose,
    project,
    rotation_vector,
    transform_points,
    wrap_angle,
)
from showonce.core.pairs import servo_error


@pytest.mark.parametrize("seed", range(10))
def test_poses_invert_and_compose(seed):
    rng = np.random.default_rng(seed)
    rotvec = rng.uniform(-1.7, 1.7, 3)
    a_T_b, b_T_c = make_pose(rng.normal(size=3), rotvec), make_pose(*rng.normal(size=(2, 3)))
    points_c = rng.normal(size=(5, 3))
    points_a = transform_points(a_T_b, transform_points(b_T_c, points_c))
    np.testing.assert_allclose(transform_points(invert(a_T_b @ b_T_c), points_a), points_c)
    np.testing.assert_allclose(rotation_vector(a_T_b), rotvec)


def test_wrapped_angles_point_the_same_way():
    for angle in np.random.default_rng(0).uniform(-50, 50, 100):
        assert -np.pi <= wrap_angle(angle) < np.pi
        assert np.exp(1j * wrap_angle(angle)) == pytest.approx(np.exp(1j * angle))


def test_a_camera_that_looks_down_has_x_to_the_right_and_y_up():
    camera_T_world = invert(looking_down((0, 0, 1)))
    pixel = project(
        intrinsics(101, 101, np.pi / 2), transform_points(camera_T_world, [0.2, 0.4, 0])
    )
    np.testing.assert_allclose(pixel, [50 + 10.1, 50 - 20.2])


def test_servo_labels_follow_the_paper():
    bottleneck, live = np.zeros((2, 60, 80), bool)
    bottleneck[20:40, 30:50], live[5:15, 60:70] = True, True
    error = servo_error(bottleneck, live, make_pose(rotvec_rad=(0, 0, 0.7)))
    assert error.e_xy_px == pytest.approx((25, -20))
    assert (error.e_s, error.e_r_rad) == pytest.approx((4, 0.7))
