"""Exact poses with a little noise through the tracker."""

import numpy as np
import pytest
from drives import CAMERA

from familiar_depth_ros import Detection, Pose
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.rotations import (
    from_quaternion,
    from_rotation_vector,
    to_quaternion,
    turn_between,
)
from familiar_depth_ros.tracking.tracker import Tracker

SD, TURN_SD = 0.001, np.radians(0.3)


def errors(path, noise_share):
    """The RMS errors of log depth and of angle, before and after filtering; the last result."""
    tracker, random, rows = Tracker(), np.random.default_rng(0), []
    for stamp_s in np.arange(120) / 30:
        position, rotation = path(stamp_s)
        seen = position * (1 + random.normal(0, noise_share * SD))
        turned = from_rotation_vector(random.normal(0, noise_share * TURN_SD, 3)) @ rotation
        middle, half = CAMERA.pixels(seen[:2] / seen[2]), 40 / seen[2]
        box = Box(*(middle - half).tolist(), *(middle + half).tolist())
        found = Detection("card", 1, box, tuple(seen.tolist()), orientation=to_quaternion(turned))
        found = found.with_covariance(np.diag([1e-8] * 3 + [TURN_SD**2] * 3)).widened(SD**2)
        (result,) = tracker.update([found], CAMERA, None, stamp_s)
        assert result.covariance == pytest.approx(found.covariance)
        for each in found, result:
            turn = turn_between(rotation, from_quaternion(each.orientation))
            rows.append((each.depth_m / position[2] - 1, np.linalg.norm(turn)))
    return *np.sqrt(np.square(rows).reshape(-1, 2, 2).mean(0)), result


def still(t):
    return np.array([0.1, 0, 1.0]), from_rotation_vector((0, 0.5, 0))


def docking(t):
    """Sets off abruptly, and swings to and fro."""
    swing = from_rotation_vector((0, 0.25 * np.sin(3 * t), 0))
    return swing @ (0.1, 0, 1.5 - 0.3 * max(t - 1, 0)), swing @ from_rotation_vector((0, t / 8, 0))


def flipping(t):
    return still(t)[0], from_rotation_vector((0, 0.3 if t < 2 else -0.3, 0))


@pytest.mark.parametrize("path", [still, docking, flipping])
def test_an_exact_pose_gets_no_worse_and_its_covariance_no_smaller(path):
    before, after, _ = errors(path, 0.4)
    assert (after < 1.05 * before).all()


def test_noise_in_the_orientation_is_smoothed():
    before, after, _ = errors(still, 0.7)
    assert after[1] < 0.93 * before[1]


def test_a_turning_camera_widens_the_orientation_as_its_shutter_may_roll():
    """At 1 rad/s a small, slanted face is sheared into a tilt of 3.5°, with no misfit."""
    tracker = Tracker()
    for stamp_s in np.arange(8) / 30:
        camera_pose = Pose(orientation=to_quaternion(from_rotation_vector((0, stamp_s, 0))))
        pose = camera_pose.inverse() @ Pose((0.1, 0, 1.5))
        middle = CAMERA.project(pose.position_m)
        box = Box(*(middle - 30).tolist(), *(middle + 30).tolist())
        found = Detection("card", 1, box, pose.position_m, orientation=pose.orientation)
        found = found.with_covariance(np.diag([1e-6] * 3 + [TURN_SD**2] * 3))
        (result,) = tracker.update([found], CAMERA, None, stamp_s, camera_pose)
    assert 3.5 / 3 < np.degrees(result.angle_sd_rad) < 3.5


def test_a_pose_gives_a_velocity():
    found = errors(lambda t: (np.array([0.1 * t - 0.2, 0, 2 - 0.3 * t]), np.eye(3)), 0.3)[2]
    assert found.velocity_mps == pytest.approx((0.1, 0, -0.3), abs=0.02)
    assert found.ttc_s == pytest.approx(2.7, rel=0.08)
