"""Another detector's boxes through the tracker."""

from dataclasses import replace
from math import inf, isnan, nan

import cv2
import numpy as np
import pytest
from drives import CAMERA, detected, picture, texture, true_box

from familiar_depth_ros import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.tracking.tracker import Tracker


def drive(path, stamps_s, images=True, camera=CAMERA, change=lambda found, image: found):
    """The tracked detections of a car whose position is `path(t)`."""
    tracker, random, results = Tracker(), np.random.default_rng(0), []
    for index, stamp_s in enumerate(stamps_s):
        box = true_box(path(stamp_s))
        image = picture(box, seed=index) if images else None
        found = change(detected(box, random), image)
        results += tracker.update([found], camera, image, stamp_s)
    assert len({found.id for found in results}) == 1
    return results


def test_speed_and_time_to_collision_hold_although_frames_are_dropped():
    stamps_s = np.cumsum(np.random.default_rng(0).choice([0.05, 0.1, 0.2], 25))
    results = drive(lambda t: (1 - 0.5 * t, 0.3, 20 - 4 * t), stamps_s)
    for stamp_s, found in list(zip(stamps_s, results, strict=True))[8:]:
        assert found.ttc_s == pytest.approx(5 - stamp_s, rel=0.1)
        assert found.ttc_s == pytest.approx(-found.depth_m / found.velocity_mps[2])
        assert found.depth_m == pytest.approx(20 - 4 * stamp_s, rel=0.03)
        errors = np.subtract(found.velocity_mps, (-0.5, 0, -4))
        assert (abs(errors) < 2.5 * np.array(found.velocity_sd_mps)).all()


def test_the_familiar_sizes_error_does_not_average_out():
    found = drive(lambda t: (3, 0.3, 12), np.arange(40) / 10)[-1]
    assert found.depth_sd_m == pytest.approx(1.2, rel=0.1)
    variances, axes = np.linalg.eigh(found.covariance[:3, :3])
    assert variances[0] > 0
    assert abs(axes[:, 2] @ (3, 0.3, 12)) / np.linalg.norm((3, 0.3, 12)) > 0.995


@pytest.mark.parametrize("images", [True, False])
@pytest.mark.parametrize("rate_hz", [5, 30])
@pytest.mark.parametrize("depth_m, speed_mps", [(6, 0), (30, 0), (8, 1)])
def test_a_car_that_keeps_its_distance_raises_no_alarm(images, rate_hz, depth_m, speed_mps):
    def path(t):
        return np.sin(t), 0.3 + 0.02 * np.sin(9 * t), depth_m + speed_mps * t

    assert not any(each.ttc_s < 10 for each in drive(path, np.arange(40) / rate_hz, images))


def test_a_sudden_approach_shows_within_three_frames():
    results = drive(lambda t: (0, 0.3, 10 - 4 * max(t - 2, 0)), np.arange(24) / 10)
    assert isnan(results[20].ttc_s)
    assert results[23].ttc_s == pytest.approx(2.2, rel=0.15)


def test_boxes_alone_give_a_time_too():
    found = drive(lambda t: (0, 0.3, 20 - 5 * t), np.arange(21) / 10, images=False)[-1]
    assert found.ttc_s == pytest.approx(2, rel=0.2)


def test_the_images_edge_does_not_change_the_depth():
    def marked(found, _):
        return replace(found, whole=float(found.box.y1 < CAMERA.height_px))

    results = drive(lambda t: (0, 1.2, 8 - 1.5 * t), np.arange(31) / 10, change=marked)
    assert CAMERA.fy_px * 1.5 / results[-1].box.height > 1.4 * 3.5
    assert results[-1].depth_m == pytest.approx(3.5, rel=0.05)


@pytest.mark.parametrize("axis", [0, 1])
def test_something_in_front_changes_neither_depth_nor_speed(axis):
    cover, shares = texture(5, CAMERA.size_px), iter(np.clip(np.arange(-10, 20) / 25, 0, 0.4))
    whole = true_box((0, 0.3, 6))

    def hide(found, image):
        edge = int(whole[2 + axis] - next(shares) * (whole.width, whole.height)[axis])
        part = np.s_[edge:] if axis else np.s_[:, edge:]
        image[part] = np.roll(cover, edge, 1 - axis)[part]
        return detected(whole._replace(**{("x1", "y1")[axis]: edge}), np.random.default_rng(edge))

    for found in drive(lambda t: (0, 0.3, 6), np.arange(30) / 10, change=hide)[5:]:
        assert abs(found.depth_m - 6) < min(2 * found.depth_sd_m, 0.6)
        assert not found.ttc_s < 10


@pytest.mark.parametrize("camera", [CAMERA, None])
def test_a_class_of_unknown_size_gets_a_time_but_no_metres(camera):
    def bare(found, _):
        return Detection("kite", 0.9, found.box)

    *_, found = drive(lambda t: (0, 0.3, 12 - 3 * t), np.arange(11) / 10, True, camera, bare)
    assert found.ttc_s == pytest.approx(3, rel=0.1)
    assert all(map(isnan, (*found.position_m, *found.position_sd_m, *found.velocity_mps)))


@pytest.mark.parametrize("stamp_s", [None, 0.0])
def test_without_stamps_there_are_ids_but_no_speeds(stamp_s):
    tracker, random = Tracker(), np.random.default_rng(0)
    for depth_m in np.arange(12, 9, -0.3):
        box = true_box((0, 0.3, depth_m))
        (found,) = tracker.update([detected(box, random)], CAMERA, picture(box), stamp_s)
        assert found.id == "1"
        assert found.depth_m == pytest.approx(depth_m, rel=0.06)
        assert all(map(isnan, (*found.velocity_mps, found.ttc_s)))


def test_a_repeated_frame_leaves_the_speed_as_it_was():
    stamps_s = [0, 0.1, 0.2, 0.3, 0.4, 0.4, 0.5]
    for found in drive(lambda t: (0, 0.3, 10 - 3 * t), stamps_s)[4:]:
        assert found.velocity_mps[2] == pytest.approx(-3, rel=0.15)


def test_ids_survive_crossing_a_gap_and_a_wavering_class():
    tracker, random, ids = Tracker(), np.random.default_rng(0), set()
    for step in range(30):
        left = detected(true_box((-3 + step / 5, 0, 10)), random, "truck" if step == 5 else "car")
        right = detected(true_box((3 - step / 5, 0, 11)), random)
        found = [left] if 13 <= step <= 17 else [left, right]
        ids |= set(enumerate(each.id for each in tracker.update(found, CAMERA, None, step / 10)))
    assert ids == {(0, "1"), (1, "2")}


def test_given_ids_are_kept_and_never_given_again():
    tracker, box = Tracker(), Box(10, 10, 50, 50)
    first, second = Detection("a", 1, box, id="1"), Detection("a", 1, box.shifted(99, 0))
    assert [each.id for each in tracker.update([first, second], CAMERA)] == ["1", "2"]
    jumped = replace(first, box=box.shifted(0, 200))
    assert [each.id for each in tracker.update([second, jumped], CAMERA)] == ["2", "1"]
    tracker.update([replace(first, id="7")], CAMERA)
    tracker.reset()
    assert tracker.update([second], CAMERA)[0].id == "8"


@pytest.mark.filterwarnings("error")
def test_odd_numbers_lose_no_box():
    box, tracker = Box(10, 10, 50, 50), Tracker()
    boxes = Box(nan, 0, 9, 9), Box(5, 5, 5, 9), Box(0, 0, inf, 9), Box(-90, -90, -50, -50)
    odd = [Detection("a", nan, each) for each in (*boxes, Box(-9e4, -9e4, 9e4, 9e4))]
    for index, value in enumerate((0, -1, inf, 1e-200, 1e200)):
        odd += [
            Detection("b", 1, box.shifted(60 * index, 0), (value,) * 3, (1, 1, 1)),
            Detection("c", 1, box.shifted(60 * index, 90), (1, 1, 1), (value,) * 3),
        ]
    for stamp_s in 0, 1e-9, 0.1, 4:
        results = tracker.update(odd, CAMERA, picture(), stamp_s)
        assert [repr(each.box) for each in results] == [repr(each.box) for each in odd]


def test_of_a_flood_of_boxes_the_best_are_tracked_and_none_is_lost():
    tracker, random = Tracker(), np.random.default_rng(0)
    for stamp_s in 0, 0.1, 0.2:
        corners = random.uniform(0, 9000, (700, 2)).tolist()
        found = [Detection("a", n, Box(x, y, x + 9, y + 9)) for n, (x, y) in enumerate(corners)]
        results = tracker.update(found, None, None, stamp_s)
        assert [bool(each.id) for each in results] == [False] * 200 + [True] * 500
    assert len(tracker.tracks) == 1000


def test_a_lens_does_not_change_the_time():
    """Towards its rim a wide lens shrinks what moves outwards, which would hide the approach."""
    camera, tracker = replace(CAMERA, distortion_model="equidistant"), Tracker()
    pixels = np.indices(CAMERA.size_px[::-1])[::-1].transpose(1, 2, 0) + 0.5
    sources = (CAMERA.pixels(camera.rays(pixels)) - 0.5).astype(np.float32)
    for step in range(10):
        box = true_box((3.2, 0.3, 10 - 0.3 * step))
        image = cv2.remap(picture(box, seed=step), sources, None, cv2.INTER_LINEAR)
        seen = Box(*camera.pixels(CAMERA.rays(np.reshape(box, (2, 2)))).ravel().tolist())
        (found,) = tracker.update([Detection("a", 1, seen)], camera, image, step / 10)
    assert found.ttc_s == pytest.approx(7.3 / 3, rel=0.05)


def test_an_oncoming_car_on_a_fast_road_gets_its_time():
    stamps_s = np.arange(9) / 10
    found = drive(lambda t: (-3, 0.3, 60 - 55 * t), stamps_s)[-1]
    assert found.ttc_s == pytest.approx(60 / 55 - stamps_s[-1], rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_far_car_that_emerges_from_behind_a_barrier_raises_no_alarm(seed):
    tracker, car = Tracker(), Box(200, 150, 250, 176)
    for index in range(7):
        image, barrier = picture(car, seed=index), 160 + 2 * index
        image[barrier:] = texture(seed, CAMERA.size_px, 6)[barrier:]
        box = car._replace(y1=barrier)
        found = Detection("car", 0.9, box, (0, 0, 600 / box.height), (1, 1, 90 / box.height))
        assert not tracker.update([found], CAMERA, image, index / 10)[0].ttc_s < 3


@pytest.mark.parametrize("images", [False, True])
def test_numbers_in_single_precision_are_tracked_alike(images):
    def single(found, image):
        box, position_m, sds_m = map(np.float32, (found.box, found.position_m, found.position_sd_m))
        return replace(found, box=Box(*box), position_m=(*position_m,), position_sd_m=(*sds_m,))

    arguments = lambda t: (1, 0.3, 20 - 4 * t), np.arange(10) / 10, images
    usual, found = drive(*arguments)[-1], drive(*arguments, change=single)[-1]
    assert found.ttc_s == pytest.approx(usual.ttc_s, rel=0.01)
