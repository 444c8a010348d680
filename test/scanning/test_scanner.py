"""Following a turning object: the views' poses and silhouettes, and what can go wrong."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from rendered_solids import (
    CAMERA,
    CAN_M,
    CARTON_M,
    can,
    carton,
    errors,
    first_lesson,
    front_corners_px,
    pose_of,
    shoot,
)

from familiar_depth_ros import Detector, DetectorSettings, train
from familiar_depth_ros.errors import CameraError, TemplateError
from familiar_depth_ros.scanning.body import lasting_points
from familiar_depth_ros.scanning.scanner import Scanner
from familiar_depth_ros.shape.sides import angles_between, turns_rad
from familiar_depth_ros.templates.teach import add_lesson
from familiar_depth_ros.templates.views import view_of_cylinder, view_of_face

STEP_DEG = 6
BLACK = np.zeros((480, 640, 3), np.uint8)


@cache
def carton_in_hand():
    sides = range(0, 372, STEP_DEG)
    return [shoot(carton(), a, 20, 0.45, turned=True, hand=True, seed=a) for a in sides]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    add_lesson(folder, "carton", [first_lesson(carton(), carton_in_hand()[0])])
    return train(folder)


@pytest.fixture(scope="module")
def turn(model):
    scanner = Scanner(model, "carton", CAMERA)
    return fed(scanner, carton_in_hand()), scanner.finish().views


def fed(scanner, shots):
    return [scanner.feed(shot.image) for shot in shots]


def source_of(view, shots):
    """The shot whose pixels a view has, and the part of it."""
    x0, y0 = np.round(np.subtract((CAMERA.cx_px, CAMERA.cy_px), view.keys["principal_point_px"]))
    part = np.s_[int(y0) : int(y0) + len(view.image), int(x0) : int(x0) + view.image.shape[1]]
    return next(shot for shot in shots if np.array_equal(shot.image[part], view.image)), part


def test_it_reports_its_progress_and_stops_when_the_first_side_is_back(turn):
    statuses, views = turn
    following = [status for status in statuses if not status.done]
    assert {status.state for status in following} == {"following"}
    assert 335 <= STEP_DEG * len(following) <= 366
    assert statuses[30].turned_deg == pytest.approx(180, abs=12)
    count = statuses[-1].view_count
    assert statuses[-1].message == f"360°, {count} views: the first side has come back"
    assert 0.7 * count <= len(views) <= count + 2
    turns_deg = np.degrees(turns_rad(np.array([pose_of(view.keys) for view in views])))
    assert abs(np.diff(turns_deg)).max() < 40


def test_every_view_has_its_pose_at_the_first_lessons_scale(turn):
    for view in turn[1]:
        shot, _ = source_of(view, carton_in_hand())
        assert np.less(errors(pose_of(view.keys), shot.pose), (3, 0.015)).all()


def test_the_silhouettes_hold_the_carton_but_not_the_hand(turn):
    held, on_hand = [], []
    for view in turn[1]:
        shot, part = source_of(view, carton_in_hand())
        visible = (shot.mask & ~shot.hand)[part]
        assert visible[view.mask].mean() > 0.97
        held.append(view.mask[visible].mean())
        on_hand.append(view.mask[(shot.hand & shot.mask)[part]].mean())
    # A side that is seen almost edge on may stay out: it would only blur the view's poses.
    assert min(held) > 0.8 and np.median(held) > 0.92
    assert np.median(on_hand) < 0.1


def test_the_wall_behind_the_axis_of_the_turn_stays_out(model):
    """Corners that stand still there fit the turn as well as the object's do."""
    scanner = Scanner(model, "carton", CAMERA)
    fed(scanner, carton_in_hand()[:40])
    scene = scanner._odometry.scene
    assert abs(scene.points[lasting_points(scene), 1]).max() < CARTON_M[1] / 2 + 0.01


def test_the_views_find_the_carton_from_another_orbit_and_give_its_box(turn, tmp_path):
    add_lesson(tmp_path, "carton", [first_lesson(carton(), carton_in_hand()[0])])
    add_lesson(tmp_path, "carton", turn[1])
    known = train(tmp_path)
    np.testing.assert_allclose(np.ptp(known.objects[0].bounds_m, axis=0), CARTON_M, atol=0.015)
    detector = Detector(known, DetectorSettings(track=False))
    for around_deg in 10, 100, 170, 230, 320:
        shot = shoot(carton(), around_deg, 35, 0.65)
        found = detector.detect(shot.image, CAMERA)[0]
        assert np.less(errors(pose_of(vars(found)), shot.pose), (4, 0.02)).all()

    again = Scanner(known, "carton", CAMERA)
    fed(again, carton_in_hand()[20:30])
    with pytest.raises(TemplateError, match="no new side"):
        again.finish()


def test_the_table_stays_out_when_the_camera_goes_round(tmp_path):
    shots = [shoot(can(), a, 25, 0.42, seed=a) for a in range(0, 120, STEP_DEG)]
    add_lesson(tmp_path, "can", [first_lesson(can(), shots[0])])
    scanner = Scanner(train(tmp_path), "can", CAMERA)
    assert not fed(scanner, shots)[-1].done
    views = scanner.finish().views
    for view in views:
        shot, part = source_of(view, shots)
        assert shot.mask[part][view.mask].mean() > 0.95
        # The plain lid, in the top quarter, has the wall's colour and may stay out.
        label = shot.mask[part].copy()
        rows = np.flatnonzero(label.any(axis=1))
        label[: rows[len(rows) // 4]] = False
        assert view.mask[label].mean() > 0.75, view.mask[label].mean()
    # A distance states no axes, so y is that of the turn.
    assert pose_of(views[0].keys)[:3, 1] @ shots[0].pose[:3, 1] > np.cos(np.radians(5))
    first, last = (source_of(view, shots)[0].pose for view in (views[0], views[-1]))
    turned = angles_between(pose_of(views[0].keys), pose_of(views[-1].keys))
    assert turned == pytest.approx(angles_between(first, last), rel=0.1)


@pytest.mark.parametrize("seed", [2, 3])
def test_a_can_in_a_hand_does_not_come_out_hollow_and_turning_backwards(tmp_path, seed):
    """Its mirror image in depth suits the corners of the hand and the table better."""
    sides = range(0, 80, 2)
    shots = [shoot(can(), a, 20, 0.45, turned=True, hand=True, seed=a + seed) for a in sides]
    add_lesson(tmp_path, "can", [first_lesson(can(), shots[0])])
    scanner = Scanner(train(tmp_path), "can", CAMERA)
    fed(scanner, shots)
    first, *_, last = scanner.finish().views
    turn, true_turn = (
        pose(last) @ np.linalg.inv(pose(first))
        for pose in (lambda view: pose_of(view.keys), lambda view: source_of(view, shots)[0].pose)
    )
    assert errors(turn, true_turn)[0] < 5


def test_a_lost_object_is_taken_up_again_at_a_side_that_was_seen(model):
    shots, scanner = carton_in_hand(), Scanner(model, "carton", CAMERA)
    fed(scanner, shots[:10])
    assert scanner.feed(BLACK).state == "lost"
    assert [status.box for status in fed(scanner, shots[32:34])] == [None, None]
    assert fed(scanner, shots[6:16])[-1].state == "following"
    for view in scanner.finish().views:
        assert errors(pose_of(view.keys), source_of(view, shots)[0].pose)[0] < 3


def test_a_lens_is_taken_out_of_the_views(model):
    camera = replace(CAMERA, fy_px=CAMERA.fy_px * 0.9, distortion=(-0.3, 0.1))
    centres = np.dstack(np.meshgrid(np.arange(640), np.arange(480))) + 0.5
    sources = (CAMERA.pixels(camera.rays(centres)) - 0.5).astype(np.float32)
    shots, scanner = carton_in_hand()[:12], Scanner(model, "carton", camera)
    for shot in shots:
        scanner.feed(cv2.remap(shot.image, sources, None, cv2.INTER_LINEAR))
    views = scanner.finish().views
    assert len(views) >= 3
    for view in views:
        nearest = min(errors(pose_of(view.keys), shot.pose) for shot in shots)
        assert np.less(nearest, (2, 0.015)).all()


def test_it_says_why_there_are_no_views(model):
    scanner = Scanner(model, "carton", CAMERA)
    assert scanner.feed(BLACK).state == "searching"
    with pytest.raises(TemplateError, match="show the taught side"):
        scanner.finish()
    assert "bring it closer" in scanner.feed(shoot(carton(), 0, 20, 1.1).image).message
    fed(scanner, carton_in_hand()[:2])
    with pytest.raises(TemplateError, match="at least 20°"):
        scanner.finish()
    with pytest.raises(CameraError):
        scanner.feed(BLACK[:240])


@pytest.mark.parametrize(
    ("name", "changes", "camera", "cause"),
    [
        ("other", {}, CAMERA, "teach one side first"),
        ("carton", {"category": True}, CAMERA, "category"),
        ("carton", {}, None, "calibration"),
    ],
)
def test_what_cannot_be_followed_is_refused_at_once(model, name, changes, camera, cause):
    changed = replace(model, objects=(replace(model.objects[0], **changes),))
    with pytest.raises(TemplateError, match=cause):
        Scanner(changed, name, camera)


def test_a_roll_about_the_line_of_sight_is_no_turn(model):
    scanner, first = Scanner(model, "carton", CAMERA), carton_in_hand()[0].image
    for step in range(16):
        side = carton_in_hand()[step // 6].image
        warp = cv2.getRotationMatrix2D((CAMERA.cx_px, CAMERA.cy_px), 4 * step, 1)
        status = scanner.feed(cv2.warpAffine(side, warp, first.shape[1::-1]))
        assert status.state == "following" and status.turned_deg < 3 * STEP_DEG


def painted(folder, name, lesson, shots):
    """The model after a lesson that gives a shape and a turn, and the turn's `Scan`."""
    add_lesson(folder, name, [lesson])
    scanner = Scanner(train(folder), name, CAMERA)
    fed(scanner, shots)
    scan = scanner.finish()
    add_lesson(folder, name, scan.views)
    return train(folder), scan


def test_a_box_is_painted_on_its_given_shape_without_what_passes_in_front(tmp_path):
    shots, covered = list(carton_in_hand()[:30]), np.zeros(BLACK.shape[:2], bool)
    stranger = shoot(can(), 0, 0, 0.15).image
    covered[:, 330:] = True
    for number in 12, 13, 14:
        image = np.where(covered[..., None], stranger, shots[number].image)
        shots[number] = replace(shots[number], image=image, hand=shots[number].hand | covered)
    width_m, height_m, thickness_m = CARTON_M
    corners_px = front_corners_px(shots[0].pose)
    lesson = view_of_face(shots[0].image, corners_px, width_m, height_m, CAMERA, thickness_m)
    known, scan = painted(tmp_path, "carton", lesson, shots)
    np.testing.assert_allclose(np.ptp(known.objects[0].bounds_m, axis=0), CARTON_M)
    foreign = []
    for view in scan.views:
        shot, part = source_of(view, shots)
        assert np.less(errors(pose_of(view.keys), shot.pose), (1.5, 0.01)).all()
        foreign.append(shot.hand[part][view.mask].mean())
    assert np.median(foreign) < 0.01
    assert max(foreign) < 0.1
    detector = Detector(known, DetectorSettings(track=False))
    for around_deg in 10, 70, 130, 170:
        shot = shoot(carton(), around_deg, 35, 0.65)
        (found,) = detector.detect(shot.image, CAMERA)
        assert np.less(errors(found.pose.matrix, shot.pose), (1.5, 0.01)).all()


def test_a_cylinder_is_painted_from_a_loose_box_around_it(tmp_path):
    shots = [shoot(can(), a, 30, 0.42, turned=True, seed=a) for a in range(0, 180, STEP_DEG)]
    x, y, width, height = cv2.boundingRect(shots[0].mask.astype(np.uint8))
    corners_px = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width + 9, height + 7) + (
        x - 6,
        y - 3,
    )
    lesson = view_of_cylinder(shots[0].image, corners_px, *CAN_M[:2], CAMERA)
    known, _ = painted(tmp_path, "can", lesson, shots)
    detector = Detector(known, DetectorSettings(track=False))
    for around_deg in 20, 90, 150:
        shot = shoot(can(), around_deg, 20, 0.6)
        (found,) = detector.detect(shot.image, CAMERA)
        # The front is the side that faced the lesson's camera, which stood 2.7° to the right.
        assert np.less(errors(found.pose.matrix, shot.pose), (4.5, 0.02)).all()
        assert found.pose.rotation[:, 1] @ shot.pose[:3, 1] > np.cos(np.radians(2))
        assert found.symmetry is None


def test_a_cylinder_that_is_not_there_is_refused():
    corners_px = np.array([(200, 100), (300, 100), (300, 250), (200, 250)], float)
    with pytest.raises(TemplateError, match="no outline of a cylinder"):
        view_of_cylinder(BLACK, corners_px, 0.09, 0.13, CAMERA)
