import pickle
from dataclasses import replace

import numpy as np
import pytest

from familiar_depth_ros import Box, Detection

MUG = Detection("mug", 0.5, Box(0, 0, 9, 9), rivals=(Detection("can", 0.1, Box(0, 0, 9, 9)),))


def test_a_detection_with_unknowns_equals_itself_after_pickling():
    copy = pickle.loads(pickle.dumps(MUG))
    assert copy == MUG
    assert hash(copy) == hash(MUG)
    assert replace(copy, ttc_s=1.0) != MUG


def test_a_covariance_comes_back_as_it_was_given():
    root = np.random.default_rng(0).normal(size=(6, 6))
    found = MUG.with_covariance(root @ root.T)
    np.testing.assert_allclose(found.covariance, root @ root.T)
    assert found.angle_sd_rad == pytest.approx(np.linalg.norm(root[3:]))


def test_an_error_of_scale_lies_along_the_ray_and_leaves_the_orientation_unknown():
    found = replace(MUG, position_m=(3, 0, 4), position_sd_m=(0, 0, 0)).widened(0.01)
    np.testing.assert_allclose(found.covariance[:3, :3], 0.01 * np.outer((3, 0, 4), (3, 0, 4)))
    assert np.isnan(found.angle_sd_rad)
