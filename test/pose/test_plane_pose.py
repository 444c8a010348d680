import numpy as np
import pytest
from scipy.optimize import least_squares

from familiar_depth_ros.geometry.rotations import from_rotation_vector, turn_between
from familiar_depth_ros.geometry.warps import warp_points
from familiar_depth_ros.pose.plane_pose import plane_poses
from familiar_depth_ros.pose.rectangles import check_corners, face_pose, face_size, rectangle

FACE = rectangle((0.2, 0.15))
EXACT = np.zeros((8, 8))
K = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])


def rays_of(turn, position_m):
    points = FACE @ from_rotation_vector(turn)[:, :2].T + position_m
    return points[:, :2] / points[:, 2:]


@pytest.mark.parametrize("turn", [(0, 0, 0), (0.7, 0, 0), (-0.3, 0.6, 2.5), (0, 0, np.pi)])
@pytest.mark.parametrize("position_m", [(0, 0, 0.5), (0.9, -0.4, 1.5)])
def test_exact_corners_give_the_exact_pose(turn, position_m):
    best, _ = plane_poses(FACE, rays_of(turn, position_m), 1e-8 * np.eye(8), EXACT)
    assert best.pose[:3, 3] == pytest.approx(position_m, abs=1e-6)
    np.testing.assert_allclose(best.pose[:3, :3], from_rotation_vector(turn), atol=1e-5)


def test_the_fit_is_scipys_weighted_least_squares():
    random = np.random.default_rng(0)
    root = 3e-4 * (np.eye(8) + 0.3 * random.normal(size=(8, 8)))
    start = np.array([0.5, -0.3, 0.2, 0.1, 0, 0.8])
    rays = rays_of(start[:3], start[3:]) + (root @ random.normal(size=8)).reshape(4, 2)
    slow = least_squares(
        lambda p: np.linalg.solve(root, (rays_of(p[:3], p[3:]) - rays).ravel()), start
    )
    best, _ = plane_poses(FACE, rays, root @ root.T, EXACT)
    assert best.cost == pytest.approx(2 * slow.cost, abs=0.01)
    assert best.pose[:3, 3] == pytest.approx(slow.x[3:], abs=1e-4)


@pytest.mark.parametrize("turn, within", [((0.7, 0.2, 0), (0.8, 1.2)), ((0, 0, 0), (0.5, 1.3))])
def test_the_covariance_is_the_scatter_of_noisy_fits(turn, within):
    random, position_m, errors, variances = np.random.default_rng(0), (0, 0, 1.2), [], []
    for _ in range(300):
        rays = rays_of(turn, position_m) + random.normal(0, 2e-4, (4, 2))
        best, _ = plane_poses(FACE, rays, 4e-8 * np.eye(8), EXACT)
        angle = np.linalg.norm(turn_between(from_rotation_vector(turn), best.pose[:3, :3]))
        errors.append((best.pose[2, 3] - 1.2, angle))
        variances.append((best.covariance[2, 2], np.trace(best.covariance[3:, 3:])))
    for ratio in np.sqrt(np.mean(np.square(errors), 0) / np.mean(variances, 0)):
        assert within[0] < ratio < within[1]


def test_a_distant_plane_has_a_second_pose_that_leans_the_other_way():
    best, other = plane_poses(FACE, rays_of((0, 0.6, 0), (0, 0, 6)), 1e-7 * np.eye(8), EXACT)
    assert turn_between(best.pose[:3, :3], other.pose[:3, :3])[1] == pytest.approx(-1.2, abs=0.05)
    assert other.cost - best.cost < 4


@pytest.mark.parametrize("sides", [(0.2, None), (None, 0.15), (0.2, 0.15)])
def test_one_side_and_the_focal_length_give_the_other(sides):
    corners_px = warp_points(K, rays_of((0.5, -0.4, 0.3), (0.1, 0.05, 0.6)))
    size_m = face_size(corners_px, K, *sides)
    pose = face_pose(corners_px, K, size_m)
    assert size_m == pytest.approx((0.2, 0.15), rel=1e-3)
    assert pose[:3, 3] == pytest.approx((0.1, 0.05, 0.6), abs=1e-3)


def test_a_corner_that_points_inwards_is_refused():
    with pytest.raises(ValueError, match="crossed"):
        check_corners(np.array([[0, 0], [100, 0], [30, 30], [0, 100]]))
