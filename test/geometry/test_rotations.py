import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from familiar_depth_ros.geometry import rotations
from familiar_depth_ros.geometry.warps import jacobians, warp_between, warp_image, warp_points

HALF_TURNS = Rotation.from_rotvec(np.pi * np.vstack([np.eye(3), np.ones(3) / np.sqrt(3)]))


@pytest.mark.parametrize("turns", [Rotation.random(50, random_state=0), HALF_TURNS])
def test_conversions_agree_with_scipy(turns):
    for matrix, quaternion in zip(turns.as_matrix(), turns.as_quat(), strict=True):
        np.testing.assert_allclose(rotations.from_quaternion(3 * quaternion), matrix, atol=1e-12)
        assert abs(quaternion @ rotations.to_quaternion(matrix)) == pytest.approx(1)
        vector = rotations.to_rotation_vector(matrix)
        np.testing.assert_allclose(Rotation.from_rotvec(vector).as_matrix(), matrix, atol=1e-12)
        np.testing.assert_allclose(rotations.from_rotation_vector(vector), matrix, atol=1e-12)


def test_a_turn_between_rotations_is_about_the_cameras_axes():
    first = rotations.from_rotation_vector((0, 0, 1.5))
    second = rotations.from_rotation_vector((0.1, 0, 0)) @ first
    assert rotations.turn_between(first, second) == pytest.approx((0.1, 0, 0))


def test_facing_a_ray_does_not_roll():
    turn, ray = rotations.facing((0.6, -0.8)), np.array([0.6, -0.8, 1]) / np.sqrt(2)
    assert turn[:, 2] == pytest.approx(ray)
    assert rotations.to_rotation_vector(turn) == pytest.approx(np.array([0.8, 0.6, 0]) * np.pi / 4)


WARP = np.array([[2.0, 0.3, 5], [-0.2, 1.5, 7], [0.01, -0.02, 1]])


def test_four_points_give_their_warp_back():
    points = np.array([[0.0, 0], [9, 1], [8, 7], [-1, 6]])
    np.testing.assert_allclose(warp_between(points, warp_points(WARP, points)), WARP, atol=1e-9)


def test_the_jacobian_is_the_warps_slope_at_the_origin():
    steps = np.eye(2) * 1e-6
    slopes = (warp_points(WARP, steps) - warp_points(WARP, -steps)).T / 2e-6
    np.testing.assert_allclose(jacobians(WARP), slopes, atol=1e-6)


@pytest.mark.parametrize("zoom", [0.5, 1.5])
def test_an_image_is_warped_by_its_pixels_edges(zoom):
    ramp = np.tile(np.arange(40, dtype=np.float32) + 0.5, (40, 1))
    row = warp_image(ramp, np.diag([zoom, zoom, 1]), (20, 20))[5]
    assert row[2:-2] == pytest.approx((np.arange(2, 18) + 0.5) / zoom, abs=0.02)
