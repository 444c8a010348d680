"""Following a turning object: the views' poses and silhouettes, and what can go wrong."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from rendered_solids import CAMERA, CARTON_M, can, carton, errors, first_lesson, pose_of, shoot

from familiar_depth_ros import Detector, DetectorSettings, train
from familiar_depth_ros.errors import CameraError, TemplateError
from familiar_depth_ros.scanning.follower import Follower
from familiar_depth_ros.shape.sides import angles_between
from familiar_depth_ros.templates.teach import add_lesson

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
    follower = Follower(model, "carton", CAMERA)
    return fed(follower, carton_in_hand()), follower.finish()


def fed(follower, shots):
    return [follower.feed(shot.image) for shot in shots]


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
    assert statuses[-1].message == f"360°, {len(views)} views: the first side has come back"


def test_every_view_has_its_pose_at_the_first_lessons_scale(turn):
    for view in turn[1]:
        shot, _ = source_of(view, carton_in_hand())
        assert np.less(errors(pose_of(view.keys), shot.pose), (3, 0.015)).all()


def test_the_silhouettes_hold_the_carton_but_not_the_hand(turn):
    on_hand = []
    for view in turn[1]:
        shot, part = source_of(view, carton_in_hand())
        visible = (shot.mask & ~shot.hand)[part]
        assert (view.mask & visible).sum() > 0.88 * (view.mask | visible).sum()
        on_hand.append(view.mask[(shot.hand & shot.mask)[part]].mean())
    assert np.median(on_hand) < 0.25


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

    again = Follower(known, "carton", CAMERA)
    fed(again, carton_in_hand()[20:30])
    with pytest.raises(TemplateError, match="no new side"):
        again.finish()


def test_the_table_stays_out_when_the_camera_goes_round(tmp_path):
    shots = [shoot(can(), a, 25, 0.42, seed=a) for a in range(0, 120, STEP_DEG)]
    add_lesson(tmp_path, "can", [first_lesson(can(), shots[0])])
    follower = Follower(train(tmp_path), "can", CAMERA)
    assert not fed(follower, shots)[-1].done
    views = follower.finish()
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


def test_a_lost_object_is_taken_up_again_at_a_side_that_was_seen(model):
    shots, follower = carton_in_hand(), Follower(model, "carton", CAMERA)
    fed(follower, shots[:10])
    assert follower.feed(BLACK).state == "lost"
    assert [status.box for status in fed(follower, shots[32:34])] == [None, None]
    assert fed(follower, shots[6:16])[-1].state == "following"
    for view in follower.finish():
        assert errors(pose_of(view.keys), source_of(view, shots)[0].pose)[0] < 3


def test_a_lens_is_taken_out_of_the_views(model):
    camera = replace(CAMERA, fy_px=CAMERA.fy_px * 0.9, distortion=(-0.3, 0.1))
    centres = np.dstack(np.meshgrid(np.arange(640), np.arange(480))) + 0.5
    sources = (CAMERA.pixels(camera.rays(centres)) - 0.5).astype(np.float32)
    shots, follower = carton_in_hand()[:12], Follower(model, "carton", camera)
    for shot in shots:
        follower.feed(cv2.remap(shot.image, sources, None, cv2.INTER_LINEAR))
    views = follower.finish()
    assert len(views) >= 3
    for view in views:
        nearest = min(errors(pose_of(view.keys), shot.pose) for shot in shots)
        assert np.less(nearest, (2, 0.015)).all()


def test_it_says_why_there_are_no_views(model):
    follower = Follower(model, "carton", CAMERA)
    assert follower.feed(BLACK).state == "searching"
    with pytest.raises(TemplateError, match="show the taught side"):
        follower.finish()
    assert "bring it closer" in follower.feed(shoot(carton(), 0, 20, 1.1).image).message
    fed(follower, carton_in_hand()[:2])
    with pytest.raises(TemplateError, match="at least 20°"):
        follower.finish()
    with pytest.raises(CameraError):
        follower.feed(BLACK[:240])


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
        Follower(changed, name, camera)


def test_a_roll_about_the_line_of_sight_is_no_turn(model):
    follower, first = Follower(model, "carton", CAMERA), carton_in_hand()[0].image
    for step in range(16):
        side = carton_in_hand()[step // 6].image
        warp = cv2.getRotationMatrix2D((CAMERA.cx_px, CAMERA.cy_px), 4 * step, 1)
        status = follower.feed(cv2.warpAffine(side, warp, first.shape[1::-1]))
        assert status.state == "following" and status.turned_deg < 3 * STEP_DEG
