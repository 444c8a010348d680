"""Finding the object in its box, and refusing a size that spans something else."""

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Detector, train
from familiar_depth_ros.demo.props import photograph
from familiar_depth_ros.demo.scene import placed, render
from familiar_depth_ros.errors import TemplateError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.templates.folder import read_folder
from familiar_depth_ros.templates.segmentation import find_silhouette
from familiar_depth_ros.templates.teach import add_lesson
from familiar_depth_ros.templates.views import view_of_box


def book(depth_m=0.8, **angles_deg):
    return render([placed("space_book", (0, 0, depth_m), **angles_deg)])


@pytest.mark.parametrize(("roll_deg", "looseness"), [(35, 1.0), (0, 1.6)])
def test_the_room_in_the_box_is_not_learnt(tmp_path, roll_deg, looseness):
    shot, moved = book(roll_deg=roll_deg), book(1.2, roll_deg=roll_deg)
    view = view_of_box(shot.image, shot.truth[0].box.enlarged(looseness), 0.8, shot.camera)
    assert view.mask.sum() * (0.8 / 525) ** 2 == pytest.approx(0.18 * 0.24, rel=0.05)
    add_lesson(tmp_path, "book", [view])
    detector = Detector(train(tmp_path))
    assert detector.detect(render([]).image, shot.camera) == []
    detector.reset()
    (found,) = detector.detect(moved.image, shot.camera)
    assert found.depth_m == pytest.approx(1.2, rel=0.02)


def test_a_box_that_is_the_outline_gets_no_mask():
    shot = book()
    assert find_silhouette(shot.image, shot.truth[0].box) is None
    assert find_silhouette(np.full((50, 50), 90, np.uint8), Box(0, 0, 50, 50)) is None


def test_a_crop_keeps_its_border():
    shot = book()
    x0, y0, x1, y1 = map(round, shot.truth[0].box)
    assert find_silhouette(shot.image[y0:y1, x0:x1], Box(0, 0, x1 - x0, y1 - y0)) is None


def test_a_round_object_is_cut_out_by_its_colours():
    ball = cv2.circle(np.zeros((480, 640), np.uint8), (320, 240), 60, 1, cv2.FILLED) > 0
    image = np.where(ball[..., None], np.uint8([30, 200, 240]), render([]).image)
    mask = find_silhouette(image, Box(230, 160, 410, 330))
    assert (mask & ball).sum() / (mask | ball).sum() > 0.9


def read_sized(root, image, box=None):
    write_image(root / "book" / "photo.jpg", image)
    where = f"box: {[round(edge) for edge in box]}" if box else ""
    (root / "book" / "object.yaml").write_text(f"width_m: 0.18\n{where}")
    return read_folder(root)


@pytest.mark.parametrize("shot", [(0.5, 0, 0), (0.9, 20, 10), (1.4, 0, 0)])
def test_a_size_for_an_uncropped_frame_is_refused(tmp_path, shot):
    image = book(shot[0], yaw_deg=shot[1], roll_deg=shot[2]).image
    with pytest.raises(TemplateError, match=r"photo\.jpg: .*uncropped.*corners_px"):
        read_sized(tmp_path, image)
    assert read_sized(tmp_path, image, Box(0, 0, 640, 480)).objects


@pytest.mark.parametrize("angles_deg", [{"roll_deg": 12}, {"yaw_deg": 40}])
def test_a_size_for_a_box_round_a_turned_face_is_refused(tmp_path, angles_deg):
    shot = book(0.5, **angles_deg)
    with pytest.raises(TemplateError, match=r"turned.*corners_px"):
        read_sized(tmp_path, shot.image, shot.truth[0].box)


def test_sound_photos_with_a_size_are_read(tmp_path):
    shot = book(0.5, yaw_deg=10, roll_deg=1.5)
    assert read_sized(tmp_path, shot.image, shot.truth[0].box).objects
    assert read_sized(tmp_path, cv2.resize(photograph("coffee"), (1600, 1200))).objects
    cup = np.array([[60, 20], [260, 20], [225, 220], [95, 220]])
    image = cv2.fillConvexPoly(np.full((240, 320), 40, np.uint8), cup, 220)
    assert read_sized(tmp_path, image, Box(60, 20, 260, 220)).objects
