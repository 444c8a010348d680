"""A camera that drives, turns and zooms, with and without its poses."""

from dataclasses import replace
from math import isnan

import cv2
import numpy as np
import pytest
from drives import CAMERA, SIZE_M, detected, picture, posed, texture, true_box

from familiar_depth_ros import Detection, Pose, Ranger, RangerSettings
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.rotations import from_rotation_vector, to_quaternion, turn_between
from familiar_depth_ros.tracking.tracker import Tracker

ROOM = texture(7, (1920, 640), 40)


def camera_at(position_m=(0, 0, 0), yaw_rad=0.0):
    return Pose(position_m, to_quaternion(from_rotation_vector((0, yaw_rad, 0))))


def watch(camera_path, object_paths, stamps_s, odometry=lambda t, pose: pose, size=1.0):
    """For each frame, the results for the objects that are in view, which have exact poses."""
    tracker, random, frames = Tracker(), np.random.default_rng(0), []
    for stamp_s in stamps_s:
        pose = camera_path(stamp_s)
        places = [pose.inverse().apply(path(stamp_s)) for path in object_paths]
        turned = pose.inverse().orientation
        found = [
            replace(posed(p, random), orientation=turned) for p in places if abs(p[0]) < 0.55 * p[2]
        ]
        found = [
            replace(each, position_m=tuple(size * np.array(each.position_m))) for each in found
        ]
        frames.append(tracker.update(found, CAMERA, None, stamp_s, odometry(stamp_s, pose)))
    return frames


def slipping(_, pose):
    """Odometry that overstates each metre and each turn by 2 %."""
    yaw_rad = 2 * np.arctan2(pose.orientation[1], pose.orientation[3])
    return camera_at(1.02 * np.array(pose.position_m), 1.02 * yaw_rad)


def weaving(t):
    return camera_at((0.3 * np.sin(t), 0, t), 0.25 * np.sin(2 * t))


@pytest.mark.parametrize("size", [1.0, 1.1])
def test_a_still_object_has_no_speed_in_the_world_whatever_the_camera_does(size):
    stamps_s = np.arange(90) / 30
    frames = watch(weaving, [lambda t: (1, 0.3, 9)], stamps_s, slipping, size)
    for stamp_s, (found,) in list(zip(stamps_s, frames, strict=True))[15:]:
        assert np.linalg.norm(found.world_velocity_mps) < 0.05
        relative = -weaving(stamp_s).rotation.T @ (0.3 * np.cos(stamp_s), 0, 1) * size
        assert (abs(found.velocity_mps - relative) < 3 * np.array(found.velocity_sd_mps)).all()


@pytest.mark.parametrize("velocity_mps", [(0.6, 0, 0), (0, 0, 1), (-0.3, 0, -0.8)])
def test_an_object_that_sets_off_gets_its_own_velocity(velocity_mps):
    def path(t):
        return np.add((0, 0.3, 9), np.multiply(velocity_mps, max(t - 1, 0)))

    for (found,) in watch(weaving, [path], np.arange(90) / 30, slipping)[75:]:
        errors = np.subtract(found.world_velocity_mps, velocity_mps)
        assert (abs(errors) < np.minimum(3 * np.array(found.world_velocity_sd_mps), 0.25)).all()


def test_a_slow_object_before_a_parked_camera_is_not_taken_to_stand_still():
    frames = watch(lambda t: Pose(), [lambda t: (0.05 * t, 0.3, 5)], np.arange(60) / 30)
    assert frames[-1][0].world_velocity_mps[:2] == pytest.approx((0.05, 0), abs=0.015)


@pytest.mark.parametrize("rate_hz", [5, 30])
def test_identical_objects_keep_their_ids_through_a_full_turn_and_raise_no_alarm(rate_hz):
    row = [lambda t, x=x: (x, 0.3, 9) for x in (-2.5, 0, 2.5)]
    stamps_s = np.arange(0, 2 * np.pi, 1 / rate_hz)
    frames = watch(lambda t: camera_at(yaw_rad=t), row, stamps_s, slipping)
    assert not frames[len(frames) // 2]
    assert [each.id for each in frames[0]] == [each.id for each in frames[-1]] == ["1", "2", "3"]
    results = [each for frame in frames for each in frame]
    assert {each.id for each in results} == {"1", "2", "3"}
    assert all(isnan(each.ttc_s) for each in results)
    assert np.nanpercentile([np.linalg.norm(each.world_velocity_mps) for each in results], 80) < 0.1


def test_an_object_that_is_found_elsewhere_gets_a_new_id():
    def looking_away(t):
        return camera_at(yaw_rad=1.5 * np.sin(t))

    frames = watch(looking_away, [lambda t: (2.5 * (t > 1.5), 0.3, 9)], np.arange(32) / 10)
    assert (frames[0][0].id, frames[-1][0].id) == ("1", "2")


def test_poses_may_come_and_go():
    def flaky(t, pose):
        return pose if t > 0.5 and round(30 * t) % 4 else None

    def path(t):
        return camera_at((0, 0, t), 0.05 * t)

    frames = watch(path, [lambda t: (1, 0.3, 9)], np.arange(64) / 30, flaky)
    assert {found.id for (found,) in frames} == {"1"}
    assert isnan(frames[-4][0].world_velocity_mps[0])
    assert frames[-1][0].world_velocity_mps == pytest.approx((0, 0, 0), abs=0.03)
    assert frames[-4][0].ttc_s == pytest.approx(7.1, rel=0.1)


def test_a_jump_of_the_odometry_costs_neither_the_id_nor_the_time():
    tracker, random = Tracker(), np.random.default_rng(0)
    for index in range(20):
        box = true_box((0, 0.3, 10 - index / 10))
        pose = camera_at((3.0 * (index > 12), 0, index / 10))
        (found,) = tracker.update(
            [detected(box, random)], CAMERA, picture(box, seed=index), index / 10, pose
        )
        assert found.id == "1"
    assert found.ttc_s == pytest.approx(8.1, rel=0.1)
    assert np.linalg.norm(found.world_velocity_mps) < 0.3


def test_a_car_in_the_next_lane_keeps_its_id_and_has_the_cameras_speed():
    tracker, random, box = Tracker(), np.random.default_rng(0), true_box((2.5, 0.3, 7))
    for index in range(20):
        pose, image = camera_at((0, 0, 2.5 * index)), picture(box, seed=index)
        (found,) = tracker.update([detected(box, random)], CAMERA, image, index / 10, pose)
        assert found.id == "1"
    assert found.world_velocity_mps == pytest.approx((0, 0, 25), abs=1)
    assert isnan(found.ttc_s)


@pytest.mark.parametrize(("x_m", "vx_mps", "miss_m"), [(3, 0, 3.0), (3, -0.6, 0.3), (0, 0.8, 3.93)])
def test_the_miss_distance_tells_a_collision_from_passing_by(x_m, vx_mps, miss_m):
    def path(t):
        return x_m + vx_mps * t, 0.3, 20 - 4 * t

    (found,) = watch(lambda t: Pose(), [path], np.arange(20) / 10, lambda *_: None)[-1]
    assert found.miss_m == pytest.approx(miss_m, abs=0.15, rel=0.1)


def test_an_object_that_recedes_has_no_miss_distance():
    assert isnan(
        watch(lambda t: Pose(), [lambda t: (1, 0, 9 + t)], np.arange(9) / 10)[-1][0].miss_m
    )


def turned_view(yaw_rad, camera=CAMERA):
    """A room with a car 8 m ahead, from a camera that has turned on the spot; the car's box."""
    rotation, wide = (
        from_rotation_vector((0, yaw_rad, 0)),
        np.array([[400, 0, 960], [0, 400, 320], [0, 0, 1.0]]),
    )
    pixels = np.indices(camera.size_px[::-1])[::-1].transpose(1, 2, 0) + 0.5
    rays = np.dstack([camera.rays(pixels), np.ones(pixels.shape[:2])]) @ (wide @ rotation).T
    sources = (rays[..., :2] / rays[..., 2:] - 0.5).astype(np.float32)
    corners = np.array([(x, y, 8) for x in (-0.9, 0.9) for y in (-0.75, 0.75)]) @ rotation
    outline = camera.project(corners)
    return cv2.remap(ROOM, sources, None, cv2.INTER_LINEAR), Box(*outline.min(0), *outline.max(0))


@pytest.mark.parametrize("rate_hz", [5, 30])
@pytest.mark.parametrize("has_pose", [True, False])
def test_turning_on_the_spot_is_no_approach(rate_hz, has_pose):
    tracker, random = Tracker(), np.random.default_rng(0)
    for stamp_s in np.arange(0, 0.85, 1 / rate_hz):
        image, box = turned_view(0.5 * stamp_s)
        pose = camera_at(yaw_rad=0.5 * stamp_s) if has_pose else None
        (found,) = tracker.update([detected(box, random)], CAMERA, image, stamp_s, pose)
        assert isnan(found.ttc_s)
    assert np.linalg.norm(found.velocity_mps) < 0.4  # It crosses the image at 4 m/s,
    assert abs(found.velocity_mps[2]) < 0.3  # and its depth falls by 1.6 m/s.


def test_a_step_sideways_is_no_approach_although_it_looks_like_a_turn():
    tracker, random = Tracker(), np.random.default_rng(0)
    for index in range(24):
        image, box = ROOM[160:480, 720 + 6 * index :][:, :480], true_box((-0.12 * index, 0, 8))
        (found,) = tracker.update([detected(box, random)], CAMERA, image.copy(), index / 30)
        assert isnan(found.ttc_s)
    assert abs(found.velocity_mps[0] + 3.6) < 3 * found.velocity_sd_mps[0]


def test_a_zoom_that_the_calibration_states_is_no_approach():
    ranger = Ranger(RangerSettings(track=True))
    for index in range(12):
        camera = replace(CAMERA, fx_px=400 * 1.05**index, fy_px=400 * 1.05**index)
        image, box = turned_view(0.15, camera)
        (found,) = ranger.range([Detection("car", 0.9, box)], camera, image, index / 10)
        assert found.id == "1"
        assert isnan(found.ttc_s)
    assert np.linalg.norm(found.velocity_mps) < 0.2


def test_a_lost_track_is_expected_where_the_cameras_motion_has_taken_it():
    tracker, random, place = Tracker(), np.random.default_rng(0), np.array([1, 0.3, 9])
    for index in range(5):
        tracker.update([posed(place, random)], CAMERA, None, index / 10, Pose())
    pose = Pose((0.5, 0, 2), to_quaternion(from_rotation_vector((0, 0.2, 0.1))))
    tracker.update([], CAMERA, None, 0.8, pose)
    (track,) = tracker.tracks
    corners = place + [(x * SIZE_M[0], y * SIZE_M[1], 0) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
    warped = cv2.transform(CAMERA.project(corners)[None], track.warp[:2])[0]
    assert warped == pytest.approx(CAMERA.project(pose.inverse().apply(corners)), abs=5)


@pytest.mark.parametrize("jump_rad", [0.2, np.pi / 2, np.pi])
def test_a_jump_between_poses_that_fit_is_never_smeared(jump_rad):
    tracker, random = Tracker(), np.random.default_rng(0)
    for index in range(40):
        rotation = from_rotation_vector(
            np.array([0.6, 0, 0.8]) * jump_rad * (random.random() < 0.3)
        )
        found = replace(posed(np.array([1, 0.3, 9]), random), orientation=to_quaternion(rotation))
        (result,) = tracker.update([found], CAMERA, None, index / 30, Pose())
        assert (
            np.linalg.norm(turn_between(rotation, result.pose.rotation)) < result.angle_sd_rad / 2
        )


def test_a_calibration_that_arrives_late_costs_no_id():
    tracker, box = Tracker(), Box(380, 60, 440, 110)
    for index in range(6):
        camera = replace(CAMERA, fx_px=300, fy_px=300) if index > 2 else None
        found = Detection("car", 0.9, box)
        (found,) = tracker.update([found], camera, picture(box, seed=index), index / 10)
        assert found.id == "1"
        assert isnan(found.ttc_s)
