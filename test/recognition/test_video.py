"""A model's objects in rendered videos."""

from functools import cache

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Detector, DetectorSettings, train
from familiar_depth_ros.demo.props import photograph
from familiar_depth_ros.demo.scene import demo_shot, placed, render
from familiar_depth_ros.geometry.warps import squared_strains
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.pose.locator import Locator
from familiar_depth_ros.recognition import schedule

TRACK = DetectorSettings(track=True)


@cache
def book_shot(*others):
    return render([placed("space_book", (0, -0.1, 0.9)), *others], noise=0)


def noisy(image, seed):
    return cv2.add(image, np.random.default_rng(seed).integers(0, 6, image.shape, np.uint8))


def spy(monkeypatch, owner, name):
    """The arguments of each call of a method."""
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or method(*given))
    return calls


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """A model of one cover, and a function that draws it with its corner at each of some pixels."""
    cover, folder = cv2.resize(photograph("astronaut"), (240, 240)), tmp_path_factory.mktemp("row")
    (folder / "book").mkdir()
    write_image(folder / "book/front.png", cover)
    (folder / "book/object.yaml").write_text("width_m: 0.2")
    small = cv2.resize(cover, (80, 80), interpolation=cv2.INTER_AREA)

    def draw(corners_px, size_px):
        image = np.full((size_px[1], size_px[0], 3), 120, np.uint8)
        for x, y in corners_px:
            shift = np.float32([[1, 0, x], [0, 1, y]])
            cv2.warpAffine(small, shift, size_px, image, borderMode=cv2.BORDER_TRANSPARENT)
        return image

    return train(folder), draw


@pytest.mark.parametrize("frames", [4, 30])
@pytest.mark.parametrize("cover", ["coffee", "brick"])
def test_a_covered_object_is_gone(demo_model, cover, frames):
    shot, detector = book_shot(), Detector(demo_model, TRACK)
    x0, y0, x1, y1 = map(int, shot.truth[0].box.enlarged(1.1))
    image, cover = shot.image.copy(), cv2.resize(photograph(cover)[:, :150], (x1 - x0, y1 - y0))
    assert detector.detect(image, shot.camera, 0)
    for index in range(1, frames + 3):
        hidden = int(min(index / frames, 1) * (x1 - x0))
        image[y0:y1, x0 : x0 + hidden] = cover[:, -hidden:]
        found = detector.detect(image, shot.camera, index / 30)
    assert found == []


def test_a_slow_camera_finds_what_stills_find(demo_model):
    detector, empty = Detector(demo_model, TRACK), render([])
    for index, shot in enumerate([empty, demo_shot(0), book_shot(), demo_shot(30), empty]):
        found = detector.detect(shot.image, shot.camera, index / 2)
        assert sorted(each.name for each in found) == sorted(true.name for true in shot.truth)


def test_a_shaking_camera_keeps_objects_and_ids(demo_model):
    shot, detector, random = demo_shot(45), Detector(demo_model, TRACK), np.random.default_rng(0)
    ids = set()
    for index in range(12):
        shift = np.c_[np.eye(2), random.uniform(-60, 60, 2)]
        image = cv2.warpAffine(shot.image, shift, (640, 480), borderMode=cv2.BORDER_REPLICATE)
        found = detector.detect(image, shot.camera, index / 30)
        assert len(found) == 4
        ids |= {(each.name, each.id) for each in found}
    assert len(ids) == 4


@pytest.mark.parametrize("step_px", [-9, 22])
def test_no_id_passes_along_a_shelf(shelf, step_px):
    (model, draw), books = shelf, {}
    detector = Detector(model, TRACK)
    for index in range(25):
        lefts = np.arange(-9, 9) * 88 + index * step_px
        image = noisy(draw([(left, 40) for left in lefts], (400, 160)), index)
        for found in detector.detect(image, None, index / 30):
            book = abs(lefts + 40 - found.box.centre[0]).argmin()
            assert books.setdefault(found.id, book) == book
    assert len(set(books.values())) > 5


def test_a_full_shelf_stays_full(shelf):
    model, draw = shelf
    detector = Detector(model, TRACK)
    for index in range(4):
        corners_px = [(10 + index + 90 * (n % 10), 10 + 90 * (n // 10)) for n in range(70)]
        found = detector.detect(draw(corners_px, (920, 650)), None, index / 30)
        assert sorted(int(each.id) for each in found) == list(range(1, 71))


def test_an_approach_gives_speed_and_time(demo_model):
    detector = Detector(demo_model, TRACK)
    for index in range(8):
        shot = render([placed("space_book", (0.1, -0.1, 1.2 - 0.02 * index))], seed=index)
        (found,) = detector.detect(shot.image, shot.camera, 1.7e9 + index / 10)
    assert found.velocity_mps == pytest.approx((0, 0, -0.2), abs=0.02)
    assert found.ttc_s == pytest.approx(5.3, rel=0.1)


def test_what_has_not_changed_is_neither_searched_nor_fitted_again(demo_model, monkeypatch):
    searches, poses = spy(monkeypatch, schedule, "find"), spy(monkeypatch, Locator, "locate")
    shot, detector = book_shot(), Detector(demo_model, TRACK)
    for index in range(30):
        (found,) = detector.detect(noisy(shot.image, index), shot.camera, index / 30)
        assert not found.ttc_s < 10
    assert len(searches) == 1
    assert len(poses) <= 3

    other = book_shot(placed("cat_food", (0.4, -0.2, 1.1)))
    for index in range(30, 33):
        found = detector.detect(noisy(other.image, index), other.camera, index / 30)
    assert len(found) == 2
    assert searches[-1][0].share < 0.2


def test_a_creeping_object_is_not_taken_to_rest(demo_model):
    shot, detector, lags_px = book_shot(), Detector(demo_model, TRACK), []
    for index in range(14):
        image = cv2.warpAffine(shot.image, np.array([[1, 0, index / 32], [0, 1, 0]]), (640, 480))
        (found,) = detector.detect(image, shot.camera, index / 30)
        lags_px.append(index / 32 - 525 * found.position_m[0] / found.depth_m)
    assert np.ptp(lags_px) < 0.15


def test_tracks_start_afresh_when_time_runs_backwards_or_jumps(demo_model):
    shot, detector = book_shot(), Detector(demo_model, TRACK)
    ids = [detector.detect(shot.image, None, t)[0].id for t in (5, 5, 5, 6, 2, 2.1, 9, None)]
    assert ids == ["1", "1", "1", "1", "2", "2", "3", "3"]


def test_ids_outlast_another_model(demo_model, shelf):
    shot, first = book_shot(), Detector(demo_model, TRACK)
    (before,) = first.detect(shot.image, shot.camera, 0)
    second = Detector(shelf[0], TRACK, first)
    assert second.detect(render([]).image, shot.camera, 0.1) == []
    (after,) = Detector(demo_model, TRACK, second).detect(shot.image, shot.camera, 0.2)
    assert after.id == before.id


def test_a_roll_and_a_shift_are_no_deformation():
    warp = np.array([[20, -12, 160], [14, 25, 120], [0, 0, 1.0]])
    moved = np.vstack([cv2.getRotationMatrix2D((9, 9), 40, 1), (0, 0, 1)]) @ warp
    after = np.array([moved, np.diag([1.1, 1, 1]) @ warp])
    strains = squared_strains(np.array([warp, warp]), after) ** 0.5
    assert strains == pytest.approx((0, 0.1), abs=0.01)


def test_an_object_that_is_sharp_for_one_jolted_frame_is_found_in_it(demo_model):
    detector, images = Detector(demo_model, TRACK), (render([]).image, book_shot().image)
    for index in range(3):
        shift = np.array([[1.0, 0, 20 * index], [0, 1, 0]])
        image = cv2.warpAffine(images[index == 2], shift, (640, 480), borderMode=cv2.BORDER_REFLECT)
        assert len(detector.detect(image, None, index / 30)) == (index == 2)


@pytest.mark.parametrize(("rate_hz", "waits"), [(30, True), (2, False)])
def test_a_doubtful_new_object_waits_for_a_second_frame_if_that_comes_soon(
    demo_model, monkeypatch, rate_hz, waits
):
    monkeypatch.setattr("familiar_depth_ros.recognition.video._SURE_SCORE", 1.1)
    detector, images = Detector(demo_model, TRACK), (render([]).image, book_shot().image)
    counts = []
    for index in range(4):
        shift = np.array([[1.0, 0, 20 * index], [0, 1, 0]])
        image = cv2.warpAffine(images[index >= 2], shift, (640, 480), borderMode=cv2.BORDER_REFLECT)
        counts.append(len(detector.detect(image, None, index / rate_hz)))
    assert counts == [0, 0, not waits, 1]


@pytest.mark.parametrize("step_px", [(30, 0), (-30, 0), (0, 30), (-20, -20)])
def test_a_swinging_camera_searches_what_it_uncovers(demo_model, monkeypatch, step_px):
    searches, shot = spy(monkeypatch, schedule, "find"), book_shot()
    detector, box, step_px = Detector(demo_model, TRACK), shot.truth[0].box, np.array(step_px)
    # The book is just outside the picture at first, and comes in from the edge.
    gaps_px = np.where(step_px > 0, box[2:], np.subtract(box[:2], (640, 480)))
    start_px = -gaps_px * (step_px != 0)
    for index in range(8):
        shift = np.c_[np.eye(2), start_px + index * step_px]
        image = cv2.warpAffine(shot.image, shift, (640, 480), borderMode=cv2.BORDER_REPLICATE)
        found = detector.detect(image, None, index / 30)
    assert [each.name for each in found] == ["space_book"]
    assert np.mean([search.share for search, *_ in searches[1:]]) < 0.5
