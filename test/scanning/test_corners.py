"""Tracking corners from frame to frame."""

import cv2
import numpy as np
import pytest

from familiar_depth_ros.scanning.corners import track

NOISE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
BEFORE = cv2.resize(NOISE, (640, 480), interpolation=cv2.INTER_CUBIC)
AFTER = np.roll(BEFORE, (3, -5), (0, 1))


@pytest.mark.parametrize("corner_px", [(15.5, 12.5), (300.5, 200.5), (600.5, 440.5)])
def test_a_small_group_is_followed_anywhere_in_the_frame(corner_px):
    places = np.array([(0, 0), (20, 5), (10, 20)]) + corner_px
    there, kept = track(BEFORE, AFTER, places, places)
    assert kept.all()
    np.testing.assert_allclose(there - places, [(-5, 3)] * 3, atol=0.1)


@pytest.mark.parametrize("place_px", [(-500.0, -500.0), (2000.0, 100.0)])
def test_a_place_outside_the_frame_is_lost(place_px):
    assert not track(BEFORE, AFTER, np.array([place_px]), np.array([place_px]))[1].any()
