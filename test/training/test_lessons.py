"""Lessons from end to end: their checks, following a turning object, and near misses."""

import cv2
import numpy as np
import pytest
from rendered_solids import CAMERA, carton, front_corners_px, shoot

from familiar_depth_ros import Model, train
from familiar_depth_ros.demo.props import Prop, Sprite, photograph
from familiar_depth_ros.demo.scene import placed, render
from familiar_depth_ros.errors import TemplateError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.frames import InputFrame
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.shape.coverage import missing_sides
from familiar_depth_ros.templates.views import view_of_box, view_of_face
from familiar_depth_ros.training.lesson_checks import notes_on_lesson
from familiar_depth_ros.training.lessons import Lessons
from familiar_depth_ros.training.near_misses import blur_px, explain


def shown(name="space_book", depth_m=0.7, **angles_deg):
    return render([placed(name, (0, 0, depth_m), **angles_deg)])


def view(shot, distance_m=0.7, calibrated=True):
    return view_of_box(shot.image, shot.truth[0].box, distance_m, CAMERA if calibrated else None)


@pytest.mark.parametrize(
    ("name", "distance_m", "expected"),
    [
        ("space_book", 0.72, None),
        ("space_book", 0.92, "at 0.92 m, but its earlier views put it at 0."),
        ("cat_food", 0.7, "looks like space_book"),
        ("new", 0.7, "looks like space_book"),
    ],
)
def test_a_lesson_is_checked_against_what_is_known(demo_model, name, distance_m, expected):
    notes = notes_on_lesson(demo_model, name, view(shown(yaw_deg=19), distance_m))
    assert [expected in note for note in notes] == [True] * bool(expected)


def test_a_stranger_under_a_known_name_is_noted_without_a_model_or_a_calibration(tmp_path):
    lessons = Lessons(tmp_path, None)
    assert not lessons.teach("book", view(shown(), calibrated=False)).notes
    assert "at 0.5 m, but" in lessons.teach("book", view(shown(), 0.5, False)).notes[0]
    (note,) = lessons.teach("book", view(shown("cat_food"), calibrated=False)).notes
    assert "none of the earlier views of book" in note and "forget book --last" in note


def test_a_fault_elsewhere_in_the_folder_does_not_cost_the_lesson(tmp_path):
    (tmp_path / "templates" / "empty").mkdir(parents=True)
    with pytest.raises(TemplateError, match=r"saved .*, but training failed: .*empty"):
        Lessons(tmp_path / "templates", tmp_path / "model.npz").teach("book", view(shown()))
    assert (tmp_path / "templates/book/taught_001.png").exists()


def test_the_views_of_a_turn_are_one_lesson(tmp_path):
    lessons = Lessons(tmp_path / "templates", tmp_path / "model.npz")
    shots = [shoot(carton(), angle, 20, 0.45, turned=True) for angle in range(0, 72, 3)]
    corners_px = front_corners_px(shots[0].pose)
    lessons.teach("carton", view_of_face(shots[0].image, corners_px, 0.12, None, CAMERA))
    turns_deg = []
    frames = (InputFrame("", shot.image, camera=CAMERA) for shot in shots)
    outcome = lessons.follow("carton", frames, lambda turned, _: turns_deg.append(turned))
    assert turns_deg[-1] == pytest.approx(69, abs=10) and "more views, over" in outcome.change
    (known,) = Model.load(lessons.model_path).objects
    assert len(known.templates) > 3
    assert missing_sides(known).startswith("not taught: right, back")
    lessons.forget("carton", last=True)
    (known,) = Model.load(lessons.model_path).objects
    assert [each.source for each in known.templates] == ["carton/taught_001.png"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda image: image, "space_book is found"),
        (lambda image: cv2.flip(image, 1), "mirrored"),
        (lambda image: np.ascontiguousarray(image[..., ::-1]), "another colour"),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 16), "too blurred"),
        (lambda image: cv2.resize(image, (54, 40), interpolation=cv2.INTER_AREA), "too small"),
        (lambda image: image // 60, "too dark"),
        (lambda _: shown(yaw_deg=180).image, "never taught"),
    ],
)
def test_a_miss_is_explained(demo_model, change, reason):
    assert reason in explain(demo_model, "space_book", change(shown().image)).verdict


def test_the_users_box_says_where_to_look(demo_model):
    image, tiny = shown().image, Box(20, 20, 30, 32)
    assert "10 × 12 px" in explain(demo_model, "space_book", image, box=tiny).verdict
    answer = explain(demo_model, "cat_food", image, box=shown().truth[0].box)
    assert "taken for space_book" in answer.verdict


@pytest.mark.parametrize("sigma_px", [2, 5])
def test_blur_is_measured_in_pixels(sigma_px):
    square = np.pad(np.full((80, 80), 200, np.uint8), 40)
    assert blur_px(cv2.GaussianBlur(square, (0, 0), sigma_px)) == pytest.approx(sigma_px, rel=0.2)


def test_a_find_in_a_mirrored_image_is_explained(tmp_path):
    half = cv2.resize(photograph("astronaut"), (260, 260))[:, :170]
    face = np.hstack([half, half[:, :120][:, ::-1]])
    (tmp_path / "card").mkdir()
    write_image(tmp_path / "card/front.png", face)
    (tmp_path / "card/object.yaml").write_text("width_m: 0.2")
    model, card = train(tmp_path), Prop("card", (0.2, 0.18, 0.002), Sprite.opaque(face))
    image = render([placed(card, (0, 0, 0.7))]).image
    assert explain(model, "card", image).verdict == "card is found"
    assert "is found, but" in explain(model, "card", cv2.flip(image, 1)).verdict
