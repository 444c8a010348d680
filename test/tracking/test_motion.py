import cv2
import numpy as np
import pytest

from familiar_depth_ros.alignment.pyramid import make_pyramid
from familiar_depth_ros.tracking.motion import Patch, squared_deformations

SCENE = cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8), (320, 240))
WARP = np.array([[20, -12, 160], [14, 25, 120], [0, 0, 1.0]])


@pytest.mark.parametrize(
    "moved_px, expected_px", [((0, 0), (0, 0)), ((14, -9), (0, 0)), ((70, 8), (60, 0))]
)
def test_a_motion_is_found_to_within_a_grid_step(moved_px, expected_px):
    patch = Patch(make_pyramid(SCENE), WARP, np.ones(2))
    darker = np.roll(SCENE, moved_px, (1, 0)) // 2
    found_px = patch.motion_px(make_pyramid(darker), np.array(expected_px, float))
    assert found_px == pytest.approx(moved_px, abs=3)


def test_in_a_blank_frame_the_expectation_stands():
    patch = Patch(make_pyramid(SCENE), WARP, np.ones(2))
    assert patch.motion_px(make_pyramid(0 * SCENE), np.array([5.0, 3])) == pytest.approx((5, 3))


def test_a_roll_and_a_shift_are_no_deformation():
    moved = np.vstack([cv2.getRotationMatrix2D((9, 9), 40, 1), (0, 0, 1)]) @ WARP
    stretched = np.diag([1.1, 1, 1]) @ WARP
    strains = squared_deformations(np.array([WARP, WARP]), np.array([moved, stretched])) ** 0.5
    assert strains == pytest.approx((0, 0.1), abs=0.01)
