from math import isnan

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Camera, Detector, DetectorSettings, train
from familiar_depth_ros.demo.props import Prop, Sprite, photograph
from familiar_depth_ros.demo.scene import demo_camera, demo_shot, demo_shots, placed, render
from familiar_depth_ros.errors import CameraError, MediaError, SettingError
from familiar_depth_ros.media.images import write_image


def assert_sees(found, shot, depth_error=0.03):
    """Every object of the shot is found once and at its depth, and nothing else is."""
    assert sorted(each.name for each in found) == sorted(true.name for true in shot.truth)
    for true in shot.truth:
        best = max(found, key=lambda each: each.box.iou(true.box))
        assert best.name == true.name
        assert best.box.iou(true.box) > 0.55
        assert best.depth_m == pytest.approx(true.depth_m, rel=depth_error)


def detect(model, shot, **settings):
    return Detector(model, DetectorSettings(**settings)).detect(shot.image, shot.camera)


@pytest.fixture
def tracker(demo_model):
    return Detector(demo_model, DetectorSettings(track=True))


@pytest.mark.parametrize("method, depth_error", [("verified", 0.03), ("votes", 0.1)])
class TestEachMethod:
    @pytest.mark.parametrize("frame", [0, 30])
    def test_finds_the_demos_objects(self, demo_model, method, depth_error, frame):
        shot = demo_shot(frame)
        assert_sees(detect(demo_model, shot, method=method), shot, depth_error)

    def test_finds_every_copy(self, demo_model, method, depth_error):
        places = [(x, y, 1.3) for x in (-0.5, -0.17, 0.17, 0.5) for y in (-0.38, 0, 0.38)]
        shot = render([placed("space_book", place) for place in places])
        assert_sees(detect(demo_model, shot, method=method), shot, depth_error)

    def test_finds_nothing_in_the_empty_room(self, demo_model, method, depth_error):
        assert detect(demo_model, render([]), method=method) == []

    def test_ranges_with_another_camera(self, demo_model, method, depth_error):
        camera = Camera(800, 600, 900, 900, 410, 290)
        shot = render([placed("space_book", (0.1, 0, 1.4), roll_deg=20)], camera)
        assert_sees(detect(demo_model, shot, method=method), shot, depth_error)


@pytest.mark.parametrize("angles", [{"yaw_deg": 50}, {"pitch_deg": -45}, {"roll_deg": 135}])
def test_a_turned_object_keeps_its_position(demo_model, angles):
    shot = render([placed("space_book", (0.15, -0.1, 1.0), **angles)])
    (found,) = detect(demo_model, shot)
    assert found.position_m == pytest.approx((0.15, -0.1, 1.0), abs=0.04)
    assert abs(found.depth_m - 1.0) < 2 * found.depth_sd_m < 0.15


def test_a_wide_lens_does_not_change_the_depth(demo_model):
    camera = Camera(640, 480, 400, 400, 319.5, 239.5, "plumb_bob", (-0.28, 0.07))
    shot = render([placed("space_book", (0.5, -0.2, 0.9))], camera)
    assert_sees(detect(demo_model, shot), shot, 0.04)


def test_a_grey_camera_sees_them_too(demo_model):
    shot = demo_shot(0)
    grey = cv2.cvtColor(shot.image, cv2.COLOR_BGR2GRAY)
    for image in grey, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR):
        assert_sees(Detector(demo_model).detect(image, shot.camera), shot)


def test_colour_tells_equal_prints_apart(tmp_path):
    picture = cv2.resize(photograph("coffee"), (300, 200), interpolation=cv2.INTER_AREA)
    prints = {"brown": picture, "blue": picture[:, :, ::-1].copy()}
    for name, image in prints.items():
        (tmp_path / name).mkdir()
        write_image(tmp_path / name / "front.png", image)
        (tmp_path / name / "object.yaml").write_text("width_m: 0.3")
    props = [Prop(name, (0.3, 0.2, 0.02), Sprite.opaque(image)) for name, image in prints.items()]
    shot = render([placed(props[0], (-0.25, 0, 1.1)), placed(props[1], (0.25, 0, 1.2))])
    model = train(tmp_path)
    assert_sees(detect(model, shot), shot)
    for found in Detector(model).detect(cv2.cvtColor(shot.image, cv2.COLOR_BGR2GRAY)):
        assert {found.name, *(rival.name for rival in found.rivals)} == set(prints)


def test_without_a_calibration_only_the_relative_depth_is_known(demo_model):
    near, far = (
        Detector(demo_model).detect(render([placed("space_book", (0, -0.1, z))]).image)[0]
        for z in (0.8, 1.6)
    )
    assert all(map(isnan, near.position_m))
    assert far.relative_depth / near.relative_depth == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize("track", [False, True])
def test_odd_frames_hold_nothing(demo_model, track):
    detector, random = Detector(demo_model, DetectorSettings(track=track)), np.random.default_rng(0)
    assert detector.detect(demo_shot(0).image)
    for shape in (0, 0), (1, 1, 3), (480, 1), (12, 12, 3), (13, 2000), (480, 640, 3):
        assert detector.detect(np.zeros(shape, np.uint8)) == []
        assert detector.detect(random.integers(0, 256, shape, np.uint8)) == []


def test_bad_arguments_are_named(demo_model):
    for image in None, np.zeros((9, 9)), np.zeros((9, 9, 4), np.uint8), np.zeros(9, np.uint8):
        with pytest.raises(MediaError, match="an image must be"):
            Detector(demo_model).detect(image)
    with pytest.raises(CameraError, match="640×480"):
        Detector(demo_model).detect(np.zeros((240, 320), np.uint8), demo_camera())
    with pytest.raises(SettingError, match="threshold must be from 0 to 1"):
        DetectorSettings(threshold=float("nan"))
    with pytest.raises(SettingError, match="area_left"):
        DetectorSettings(area_left=0.6, area_right=0.4)


def test_tracking_keeps_ids_and_depths_and_is_repeatable(demo_model, tracker):
    again, buffer, ids = Detector(demo_model, tracker.settings), demo_shot(0).image, set()
    for shot in demo_shots(30):
        found = tracker.detect(shot.image, shot.camera)
        assert_sees(found, shot)
        ids |= {(each.name, each.id) for each in found}
        buffer[:] = shot.image
        assert again.detect(buffer, shot.camera) == found
    assert len(ids) == len({number for _, number in ids}) == 4


def test_tracking_follows_through_blur_and_fast_motion(tracker):
    ids = set()
    for step, speed_px in enumerate([0, 4, 8, 12, 16, 20, 20, 20]):
        place = (-0.3 + 0.005 * step**2, -0.1, 1.2)
        shot = render([placed("space_book", place)], motion_px=(speed_px, 0), seed=step)
        found = tracker.detect(shot.image, shot.camera)
        assert_sees(found, shot, 0.06)
        ids.add(found[0].id)
    assert len(ids) == 1


@pytest.mark.parametrize("wait", [1, 2, 3, 4])
def test_a_newcomer_is_found_within_five_frames_and_dropped_at_once(tracker, wait):
    empty, shown = render([]), render([placed("cat_food", (0.1, -0.1, 1.0))])
    for _ in range(wait):
        assert tracker.detect(empty.image, empty.camera) == []
    assert_sees([tracker.detect(shown.image, shown.camera) for _ in range(5)][-1], shown)
    assert tracker.detect(empty.image, empty.camera) == []


def test_an_object_that_jumps_is_found_in_the_same_frame(tracker):
    for x_m in -0.4, 0.4, -0.1, 0.3, -0.4, 0.2:
        shot = render([placed("space_book", (x_m, -0.1, 1.1))])
        assert_sees(tracker.detect(shot.image, shot.camera), shot)


def test_ids_outlast_a_change_of_settings_but_not_a_reset(demo_model, tracker):
    shot = demo_shot(0)
    first = {each.name: each.id for each in tracker.detect(shot.image)}
    changed = Detector(demo_model, DetectorSettings(track=True, threshold=0.6), tracker)
    changed.warm_up()
    assert {each.name: each.id for each in changed.detect(shot.image)} == first
    changed.reset()
    assert not {each.id for each in changed.detect(shot.image)} & set(first.values())


def test_a_repeating_print_is_one_object(tmp_path):
    squares = np.indices((8, 8)).sum(0) % 2 * np.uint8(200) + np.uint8(20)
    board = cv2.cvtColor(np.kron(squares, np.ones((30, 30))).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    (tmp_path / "board").mkdir()
    write_image(tmp_path / "board/front.png", board)
    (tmp_path / "board/object.yaml").write_text("width_m: 0.3")
    shot = render([placed(Prop("board", (0.3, 0.3, 0.01), Sprite.opaque(board)), (0, -0.1, 1.0))])
    assert_sees(detect(train(tmp_path), shot), shot)


def test_an_object_that_is_being_covered_keeps_its_depth(tracker):
    shot = render([placed("space_book", (0, -0.1, 0.8))])
    box, cover = shot.truth[0].box, cv2.resize(photograph("brick"), (640, 480))
    for hidden in np.linspace(0, 0.4, 12):
        edge = int(box.x1 - hidden * box.width)
        image = np.hstack([shot.image[:, :edge], cover[:, edge:]])
        assert_sees(tracker.detect(image, shot.camera), shot)


def test_glare_in_the_template_does_not_lead_a_track_astray(tmp_path):
    cover = cv2.resize(photograph("astronaut"), (160, 160)) // 3
    glare = 170 * np.exp(-(np.indices((160, 160)) ** 2).sum(0) / 90**2)
    (tmp_path / "book").mkdir()
    write_image(tmp_path / "book/front.png", (cover + glare[..., None]).astype(np.uint8))
    (tmp_path / "book/object.yaml").write_text("width_m: 0.2")
    tracker = Detector(train(tmp_path), DetectorSettings(track=True))
    book = Prop("book", (0.2, 0.2, 0.01), Sprite.opaque(cover))
    for step in range(8):
        shot = render([placed(book, (0.02 * step, -0.1, 1.0))], seed=step)
        assert_sees(tracker.detect(shot.image, shot.camera), shot)
