"""Poses and symmetries, against SciPy's rotations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from familiar_depth_ros import Camera, FamiliarDepthError, Pose
from familiar_depth_ros.geometry.symmetry import Symmetry


def random_pose(seed):
    position = np.random.default_rng(seed).normal(size=3)
    return Pose(position, 3 * Rotation.random(random_state=seed).as_quat())


@pytest.mark.parametrize("seed", range(4))
def test_poses_compose_and_invert(seed):
    first, second, point = random_pose(seed), random_pose(seed + 10), (0.3, -0.2, 0.9)
    moved = Rotation.from_quat(second.orientation).apply(point) + second.position_m
    assert second.apply(point) == pytest.approx(moved)
    assert (first @ second).apply(point) == pytest.approx(first.apply(moved))
    assert (first.inverse() @ first).matrix == pytest.approx(np.eye(4))


@pytest.mark.parametrize(
    "numbers", [((0, 0, 0), (0, 0, 0, 0)), ((np.nan, 0, 0), (0, 0, 0, 1)), ((0, 0), (0, 0, 0, 1))]
)
def test_a_pose_that_is_none_is_refused(numbers):
    with pytest.raises(FamiliarDepthError, match="a pose"):
        Pose(*numbers)


@pytest.mark.parametrize(
    ("order", "turn_deg", "left_deg"), [(2, 170, 10), (4, -100, 10), (0, 77, 0)]
)
def test_a_symmetry_gives_the_nearest_pose_that_looks_alike(order, turn_deg, left_deg):
    symmetry, reference = Symmetry((0.0, 1.0, 0.0), order, (0.1, 0.0, 0.2)), random_pose(1)
    nearest = symmetry.nearest(reference @ symmetry.turn(np.radians(turn_deg)), reference)
    left = Rotation.from_quat((nearest.inverse() @ reference).orientation).magnitude()
    assert np.degrees(left) == pytest.approx(left_deg, abs=1e-6)
    assert nearest.apply(symmetry.centre_m) == pytest.approx(reference.apply(symmetry.centre_m))


def test_a_point_behind_the_camera_has_no_pixel():
    pixels = Camera.centred((640, 480), 500).project([(0.2, 0.1, 2), (0.2, 0.1, -2)])
    assert pixels[0] == pytest.approx((370, 265))
    assert np.isnan(pixels[1]).all()
