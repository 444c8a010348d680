"""Striped, symmetric and nearly equal prints: a wrong pose or name is never sure."""

import cv2
import drawn_prints as prints
import numpy as np
import pytest
from drawn_prints import CAMERA, any_pose, errors, photo, pose, taught

from familiar_depth_ros import Detector, FamiliarDepthError, train
from familiar_depth_ros.media.images import write_image


def is_covered(found, true):
    """Whether three deviations reach the true pose."""
    shift_m, angle_rad = errors(found.pose, true)
    reach_m = 3 * np.linalg.norm(found.position_sd_m) + 0.002
    return shift_m < reach_m and angle_rad < 3 * found.angle_sd_rad


@pytest.mark.parametrize("draw", prints.PRINTS)
def test_the_true_pose_of_any_print_is_within_the_deviation(tmp_path, draw):
    random = np.random.default_rng(prints.PRINTS.index(draw) + 100)
    picture = draw(random)
    detector, count = taught(tmp_path, picture), 0
    for true in (any_pose(random) for _ in range(6)):
        found = detector.detect(photo(picture, true, random), CAMERA)
        assert len(found) <= 1
        assert all(is_covered(each, true) for each in found)
        count += len(found)
    assert count >= 5


def test_one_word_tells_which_way_is_up(tmp_path):
    random = np.random.default_rng(0)
    picture = prints.labelled_half_turn(random)
    detector = taught(tmp_path, picture)
    assert not detector.model.notes
    for roll_deg in 5, 175:
        true = pose((0.05, 0, 0.9), 20, roll_deg=roll_deg)
        (found,) = detector.detect(photo(picture, true, random), CAMERA)
        assert errors(found.pose, true)[1] < 0.02 and found.angle_sd_rad < 0.05
        assert found.symmetry is None


def test_a_hidden_word_leaves_the_turn_open(tmp_path):
    random = np.random.default_rng(0)
    plain = prints.half_turn(random)
    detector, hidden = taught(tmp_path, prints.labelled(plain, "TOP", 300, 0)), plain.copy()
    hidden[:60, 290:] = hidden[-60:, :110] = 90, 140, 200
    true = pose((0, 0, 0.9), 20, roll_deg=170)
    (found,) = detector.detect(photo(hidden, true, random), CAMERA)
    assert is_covered(found, true) and found.angle_sd_rad > 1
    assert min(errors(each.pose, true)[1] for each in found.poses) < 0.02


@pytest.mark.parametrize(("draw", "order"), [(prints.half_turn, 2), (prints.quarter_turn, 4)])
def test_a_symmetric_print_is_named_so_and_a_still_takes_it_upright(tmp_path, draw, order):
    random = np.random.default_rng(1)
    picture = draw(random)
    detector = taught(tmp_path, picture)
    (note,) = detector.model.notes
    assert f"symmetry: {{axis: z, order: {order}}}" in note
    (found,) = detector.detect(photo(picture, pose((0, 0, 1), 25, roll_deg=190), random), CAMERA)
    assert errors(found.pose, pose((0, 0, 1), 25, roll_deg=10))[1] < 0.02
    assert found.symmetry.order == order <= len(found.poses)
    assert sum(each.weight for each in found.poses) == pytest.approx(1, abs=0.01)
    assert found.angle_sd_rad > 1.1


@pytest.mark.parametrize("more", ["", "symmetry: {axis: Z, order: 2}"])
def test_a_track_holds_its_choice_through_a_whole_roll(tmp_path, more):
    random = np.random.default_rng(2)
    picture = prints.half_turn(random)
    detector = taught(tmp_path, picture, more, track=True)
    assert bool(detector.model.notes) == (not more)
    for index in range(24):
        true = pose((0, 0, 0.9), 15, roll_deg=40 + 5 * index)
        (found,) = detector.detect(photo(picture, true, random), CAMERA, index / 15)
        assert errors(found.pose, true)[1] < 0.06
        assert (found.angle_sd_rad < 0.05) == bool(more)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y", "like {axis: y, order: 2}"),
        ("{axis: w, order: 2}", "the axis x"),
        ("{axis: y, order: 1}", "an order of 2"),
        ("{axis: y, order: 2.5}", "an order of 2"),
    ],
)
def test_a_symmetry_that_is_none_is_refused(tmp_path, text, cause):
    with pytest.raises(FamiliarDepthError) as error:
        taught(tmp_path, prints.code(np.random.default_rng(0)), f"symmetry: {text}")
    assert cause in str(error.value)


def test_another_code_is_not_the_taught_one(tmp_path):
    random = np.random.default_rng(3)
    own = prints.code(random)
    detector, true = taught(tmp_path, own), pose((0, 0, 1.4), 12)
    assert detector.detect(photo(own, true, random), CAMERA)[0].score > 0.9
    for _ in range(10):
        assert detector.detect(photo(prints.code(random), true, random), CAMERA) == []


def test_sisters_are_told_apart_by_the_word_in_which_they_differ(tmp_path):
    random = np.random.default_rng(4)
    common = prints.shapes(random)
    sisters = {word: prints.labelled(common, word, 140, 120) for word in ("MILD", "HOT!")}
    for word, picture in sisters.items():
        (tmp_path / word).mkdir()
        write_image(tmp_path / word / "front.png", picture)
        (tmp_path / word / "object.yaml").write_text(f"width_m: {prints.WIDTH_M}")
    detector = Detector(train(tmp_path))
    for word, picture in 3 * list(sisters.items()):
        true = pose((0, 0, random.uniform(0.6, 1)), random.uniform(-30, 30))
        (found,) = detector.detect(photo(picture, true, random), CAMERA)
        assert found.name == word


def test_a_corner_of_a_simple_shape_is_not_sure(tmp_path):
    random, dark = np.random.default_rng(5), np.full((400, 300, 3), 15, np.uint8)
    frame = cv2.rectangle(dark.copy(), (0, 0), (300, 400), (40, 220, 120), 160)
    bent = cv2.polylines(dark, [np.array([(60, 20), (60, 330), (280, 330)])], 0, (40, 220, 120), 80)
    detector = taught(tmp_path, frame)
    for depth_m in 1.0, 1.5, 2.0:
        found = detector.detect(photo(bent, pose((0, 0, depth_m), 10), random), CAMERA)
        assert all(each.score < 0.9 for each in found)


def test_a_face_that_overflows_the_image_stays_tracked(tmp_path):
    random = np.random.default_rng(6)
    picture = prints.shapes(random)
    detector, ids = taught(tmp_path, picture, track=True), set()
    for index, depth_m in enumerate([*np.geomspace(0.25, 0.115, 14), *[0.115] * 8]):
        image = photo(picture, pose((0, 0, depth_m), 5), random)
        (found,) = detector.detect(image, CAMERA, index / 10)
        assert found.depth_m == pytest.approx(depth_m, rel=0.03)
        ids.add(found.id)
    assert len(ids) == 1


def test_a_rolling_shutter_widens_the_deviation(tmp_path):
    """A pan of 1 rad/s with 30 ms of readout shears the image, which a tilt partly explains."""
    random = np.random.default_rng(7)
    picture, shear = prints.shapes(random), 525 * 0.03 / 480
    detector = taught(tmp_path, picture)
    for yaw_deg in 0, 5, 10, 20, 30, 45:
        true = pose((0, 0, 0.8), yaw_deg)
        warp = np.array([[1, shear, -240 * shear], [0, 1, 0]])
        image = cv2.warpAffine(photo(picture, true, random), warp, (640, 480))
        (found,) = detector.detect(image, CAMERA)
        assert is_covered(found, true)


def test_a_print_whose_size_the_outline_belies_widens_the_deviation(tmp_path):
    """A turned cup shows more of its print, half of which is new."""
    random, at = np.random.default_rng(0), pose((0, 0, 1))
    label, other = (prints.shapes(random, (200, 200)) for _ in range(2))

    def cup(side_px):
        body = cv2.resize(label, (side_px, side_px))
        body = cv2.copyMakeBorder(body, *[(300 - side_px) // 2] * 4, 0, value=(200, 220, 230))
        return cv2.circle(body, (150, 150), 250, (90, 90, 90), 200)

    (tmp_path / "cup").mkdir()
    write_image(tmp_path / "cup/a.png", photo(cup(220), at, random))
    mask = cv2.circle(np.zeros((480, 640), np.uint8), (320, 240), 78, 255, -1)
    write_image(tmp_path / "cup/a.mask.png", mask)
    (tmp_path / "cup/object.yaml").write_text("{focal_px: 525, distance_m: 1}")
    label[:, 100:] = other[:, 100:]
    (found,) = Detector(train(tmp_path)).detect(photo(cup(176), at, random), CAMERA)
    assert abs(found.depth_m - 1) < 2 * found.depth_sd_m


def on_a_can(label, axis_m, yaw_rad=0.0, radius_m=0.033):
    """A can whose axis is at that depth, with the label twice around it."""
    x, y = CAMERA.rays(np.dstack(np.meshgrid(np.arange(640), np.arange(480))) + 0.5).T
    with np.errstate(invalid="ignore"):
        z = (axis_m - np.sqrt(axis_m**2 - (1 + x * x) * (axis_m**2 - radius_m**2))) / (1 + x * x)
        column = ((np.arcsin(x * z / radius_m) + yaw_rad) / np.pi + 0.5) % 1 * label.shape[1]
    row = (y * z / 0.11 + 0.5) * label.shape[0]
    places = np.float32(np.nan_to_num(np.dstack([column.T, row.T]), nan=-9))
    return cv2.remap(label, places, None, cv2.INTER_LINEAR, borderValue=(110, 110, 110))


@pytest.mark.parametrize("depth_m", [0.4, 1.2])  # From afar, its bending is lost in the noise.
@pytest.mark.parametrize(("taught_at_m", "yaw_rad"), [(0.3, 0), (0.2, 0), (0.2, 0.2), (0.6, 0.4)])
def test_a_can_taught_as_a_flat_crop_has_an_honest_depth(tmp_path, taught_at_m, yaw_rad, depth_m):
    label = cv2.GaussianBlur(prints.shapes(np.random.default_rng(8)), (0, 0), 1.2)
    image = on_a_can(label, taught_at_m)
    x, y, width, height = cv2.boundingRect(np.uint8((image != 110).any(2)))
    (tmp_path / "can").mkdir()
    write_image(tmp_path / "can/front.png", image[y : y + height, x : x + width])
    (tmp_path / "can/object.yaml").write_text("width_m: 0.066")
    (found,) = Detector(train(tmp_path)).detect(on_a_can(label, depth_m, yaw_rad), CAMERA)
    assert abs(found.depth_m - depth_m) < 3 * found.depth_sd_m
