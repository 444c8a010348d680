"""Poses of flat faces in rendered frames, from template folders as users write them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from familiar_depth_ros import Camera, Detector, train
from familiar_depth_ros.demo.props import demo_props
from familiar_depth_ros.demo.scene import placed, render
from familiar_depth_ros.geometry.rotations import from_quaternion, to_quaternion, turn_between
from familiar_depth_ros.pose.flat import weigh_leans
from familiar_depth_ros.pose.hypotheses import with_poses
from familiar_depth_ros.pose.plane_pose import PlanePose

BOOK = replace(demo_props()["space_book"], size_m=(0.18, 0.24, 0.0))


def learn(folder, **photos):
    """Each photo is an image and its keys."""
    (folder / "book").mkdir()
    for name, (image, _) in photos.items():
        cv2.imwrite(str(folder / "book" / f"{name}.png"), image)
    images = {f"{name}.png": keys for name, (_, keys) in photos.items()}
    (folder / "book/object.yaml").write_text(yaml.safe_dump({"focal_px": 525, "images": images}))
    return train(folder)


def shot_of(position_m, camera=None, **angles_deg):
    return render([placed(BOOK, position_m, **angles_deg)], camera)


def by_corners(shot):
    corners_px = [list(corner) for corner in shot.truth[0].corners_px]
    return shot.image, {"corners_px": corners_px, "width_m": 0.18}


def by_distance(shot, box=None):
    return shot.image, {"box": list(box or shot.truth[0].box), "distance_m": shot.truth[0].depth_m}


def crop(prop=BOOK):
    return cv2.resize(prop.front.pixels[..., :3], (270, 360)), {"width_m": 0.18}


def find(model, shot):
    (found,) = Detector(model).detect(shot.image, shot.camera)
    return found


def error_deg(found, true):
    turn = turn_between(*(from_quaternion(each.orientation) for each in (found, true)))
    return np.degrees(np.linalg.norm(turn))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("flat"), front=crop())


BARREL = Camera(640, 480, 420, 425, 330, 235, "plumb_bob", (-0.3, 0.1, 0.002, -0.001))
FISHEYE = Camera(640, 480, 300, 300, 319.5, 239.5, "equidistant", (0.02, -0.01, 0, 0))


@pytest.mark.parametrize(
    "position_m, angles_deg, camera",
    [
        ((0, -0.05, 0.9), {"yaw_deg": 40}, None),
        ((0.4, -0.3, 1.6), {"pitch_deg": -45, "roll_deg": 120}, None),
        ((0, -0.02, 0.35), {"yaw_deg": -25, "pitch_deg": 10}, None),
        ((-0.42, -0.05, 0.8), {"yaw_deg": 10}, None),  # The image's edge cuts it.
        ((0.4, -0.2, 0.8), {"yaw_deg": -10}, BARREL),
        ((0.45, -0.1, 0.5), {"yaw_deg": 15}, FISHEYE),
    ],
)
def test_a_face_is_posed_as_exactly_as_a_marker(model, position_m, angles_deg, camera):
    shot = shot_of(position_m, camera, **angles_deg)
    found, true = find(model, shot), shot.truth[0]
    assert error_deg(found, true) < min(0.4, 2 * np.degrees(found.angle_sd_rad))
    assert found.position_m == pytest.approx(position_m, abs=0.002 * position_m[2])
    np.testing.assert_allclose(found.corners_px, true.corners_px, atol=0.7)
    np.testing.assert_allclose(found.bounds_m, [(-0.09, -0.12, 0), (0.09, 0.12, 0)], atol=1e-6)


def test_an_upright_face_straight_ahead_has_the_identity(model):
    assert find(model, shot_of((0, 0, 0.6))).orientation == pytest.approx((0, 0, 0, 1), abs=0.01)


@pytest.mark.parametrize("harm", ["hidden", "blurred", "shaded"])
def test_the_pose_survives(model, harm):
    shot = shot_of((0, -0.05, 0.9), yaw_deg=35)
    x0, y0, x1, y1 = map(int, shot.truth[0].box)
    if harm == "hidden":
        rows = (y1 - y0) // 3
        shot.image[y1 - rows : y1, x0:x1] = demo_props()["coffee_box"].front.pixels[
            99 : 99 + rows, 99 : 99 + x1 - x0, :3
        ]
    elif harm == "blurred":
        shot.image[:] = cv2.blur(shot.image, (7, 1))
    else:
        shot.image[: (y0 + y1) // 2] //= 2
    found = find(model, shot)
    assert error_deg(found, shot.truth[0]) < 0.7
    assert found.depth_m == pytest.approx(0.9, rel=0.004)


def test_the_positions_error_lies_along_the_viewing_ray(model):
    found = find(model, shot_of((0.6, -0.3, 1.5), yaw_deg=-20))
    variances, axes = np.linalg.eigh(found.covariance[:3, :3])
    assert abs(axes[:, 2] @ found.position_m) > 0.99 * np.linalg.norm(found.position_m)
    assert variances[2] > 10 * variances[1]
    assert np.linalg.eigvalsh(found.covariance).min() > 0


def test_four_corners_and_one_side_teach_a_slanted_face(tmp_path):
    model = learn(tmp_path, table=by_corners(shot_of((0.1, -0.1, 0.6), yaw_deg=35, roll_deg=20)))
    shot = shot_of((-0.2, -0.1, 1.1), pitch_deg=25)
    found = find(model, shot)
    assert error_deg(found, shot.truth[0]) < 1
    assert found.depth_m == pytest.approx(1.1, rel=0.005)


def test_a_template_of_a_part_reports_the_first_ones_origin(tmp_path):
    near = shot_of((0, -0.05, 0.45), yaw_deg=20)
    x0, y0, x1, y1 = near.truth[0].box
    part = by_distance(near, (x0 + 10, y0 + 15, x1 - 10, (y0 + y1) / 2 + 30))
    (book,) = (model := learn(tmp_path, a_part=part, front=crop())).objects
    assert all(template.face.joined and template.face.settled for template in book.templates)
    shot = shot_of((0, -0.05, 0.7), yaw_deg=30)
    shot.image[int(shot.truth[0].box.centre[1]) + 15 :] = 90  # Only the part is left to see.
    assert find(model, shot).position_m == pytest.approx((0, -0.05, 0.7), abs=0.005)


def test_slanted_views_settle_each_others_slant(tmp_path):
    views = {
        f"side_{roll}": by_distance(shot_of((0.1, -0.05, 0.9), pitch_deg=-48, roll_deg=roll))
        for roll in (0, 90, 180, 270)
    }
    model = learn(tmp_path, **views)
    for roll_deg, pitch_deg in (45, -50), (130, -20), (300, -35):
        shot = shot_of((-0.1, -0.05, 1.1), pitch_deg=pitch_deg, roll_deg=roll_deg)
        found = find(model, shot)
        assert abs(found.depth_m - 1.1) < min(0.02, 3 * found.depth_sd_m)
        assert error_deg(found, shot.truth[0]) < 2.5


def test_one_view_of_unknown_slant_says_how_little_is_known(tmp_path):
    coffee = [placed("coffee_box", (0, -0.05, 0.9), yaw_deg=yaw, roll_deg=25) for yaw in (40, 25)]
    lesson, shot = (render([item]) for item in coffee)
    found = find(learn(tmp_path, view=by_distance(lesson)), shot)
    normals = [from_quaternion(each.orientation)[:, 2] for each in (found, shot.truth[0])]
    assert np.arccos(normals[0] @ normals[1]) < 2 * found.angle_sd_rad
    assert found.angle_sd_rad > 0.1


def test_a_face_that_nothing_joins_to_the_first_may_be_turned_any_way(tmp_path):
    back = replace(demo_props()["cat_food"], size_m=BOOK.size_m)
    model = learn(tmp_path, a_front=crop(), back=crop(back))
    found = find(model, render([placed(back, (0, -0.05, 0.9), yaw_deg=20)]))
    assert found.depth_m == pytest.approx(0.9, rel=0.005)
    assert found.angle_sd_rad >= np.pi
    assert find(model, shot_of((0, -0.05, 0.9), yaw_deg=20)).angle_sd_rad < 0.03


def leaning(yaw_rad, cost):
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = cv2.Rodrigues(np.array([0, yaw_rad, 0]))[0], 2
    return PlanePose(pose, 1e-4 * np.eye(6), cost)


def test_the_covariance_spans_both_poses_until_the_evidence_or_the_track_decides(model):
    def chosen(other_cost, prior=None):
        leans = weigh_leans([leaning(0.5, 0), leaning(-0.5, other_cost)], prior)
        return with_poses(shot_of((0, 0, 2)).truth[0], leans)

    assert 2 * chosen(1).angle_sd_rad > 1
    assert [each.weight for each in chosen(1).poses] == pytest.approx((0.62, 0.38), abs=0.01)
    assert chosen(30).angle_sd_rad < 0.02
    prior = replace(
        shot_of((0, 0, 2)).truth[0],
        orientation=to_quaternion(leaning(-0.5, 0).pose[:3, :3]),
        orientation_sd_rad=(0.02,) * 3,
    )
    assert chosen(1, prior).orientation[1] < 0
    assert chosen(30, prior).orientation[1] > 0
