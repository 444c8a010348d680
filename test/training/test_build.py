import shutil
from pathlib import Path

import numpy as np
import pytest

from familiar_depth_ros import Detection, Detector, Model, Rescorer, train
from familiar_depth_ros.demo.scene import demo_shot, placed, render
from familiar_depth_ros.errors import TemplateError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import write_image

STORED = Path(__file__).with_name("stored")


def test_a_saved_model_detects_the_same(demo_model, demo_model_path):
    shot, loaded = demo_shot(0), Model.load(demo_model_path)
    assert loaded.summary() == demo_model.summary()
    assert loaded.database.sift == demo_model.database.sift
    found = Detector(loaded).detect(shot.image, shot.camera)
    assert len(found) == 4
    assert found == Detector(demo_model).detect(shot.image, shot.camera)


def test_training_is_repeatable_and_reports_progress(demo_model, demo_templates):
    reported = []
    again = train(demo_templates, progress=lambda stage, done: reported.append(done))
    np.testing.assert_array_equal(
        again.database.classifier.coefficients, demo_model.database.classifier.coefficients
    )
    assert reported == sorted(reported)
    assert reported[-1] == 1
    assert again.notes == ()


def test_training_needs_no_backgrounds_and_notes_what_will_not_work(demo_templates, tmp_path):
    shutil.copytree(demo_templates / "space_book", tmp_path / "space_book")
    for name in "plain", "person":
        (tmp_path / name).mkdir()
    write_image(tmp_path / "plain/wall.png", np.full((80, 60, 3), 200, np.uint8))
    (tmp_path / "person/object.yaml").write_text("object_height_m: 1.7")
    model, shot = train(tmp_path), demo_shot(0)
    assert [note.split(":")[0] for note in model.notes] == [
        "person has no photo",
        "plain/wall.png is weak, with only 0 features",
        "plain gets no depth",
    ]
    assert [each.name for each in Detector(model).detect(shot.image)] == ["space_book"]


def test_a_model_of_heights_alone_detects_nothing(tmp_path):
    (tmp_path / "person").mkdir()
    (tmp_path / "person/object.yaml").write_text("object_height_m: 1.7")
    detector = Detector(train(tmp_path))
    detector.warm_up()
    assert detector.detect(demo_shot(0).image) == []


@pytest.mark.parametrize("stored", ["format_1.npz", "format_1"])
def test_what_a_release_stored_still_opens_and_works(stored):
    """These files never change: a new format adds its own, and a migration for the old."""
    path = STORED / stored
    model = train(path) if path.is_dir() else Model.load(path)
    assert model.names == ("person", "sign", "space_book")
    assert model.categories.names == ("sign",)
    shot = render([placed("space_book", (0.1, -0.1, 1.2), roll_deg=15)])
    found = Rescorer(model).refine(
        shot.image, Detector(model).detect(shot.image, shot.camera), shot.camera
    )
    assert [(each.name, round(each.depth_m, 1)) for each in found.detections] == [
        ("space_book", 1.2)
    ]
    person = Detection("person", 0.9, Box(20, 40, 120, 390))
    (ranged,) = Rescorer(model).rescore(shot.image, [person], shot.camera)
    assert ranged.depth_m == pytest.approx(1.7 * 525 / 350, rel=0.02)


def test_contradicting_templates_are_noted_and_widen_the_uncertainty(demo_templates, tmp_path):
    folder = tmp_path / "book"
    folder.mkdir()
    for name in "a.jpg", "b.jpg":
        shutil.copy(demo_templates / "space_book/front.jpg", folder / name)
    (folder / "object.yaml").write_text("images: {a.jpg: {width_m: 0.18}, b.jpg: {width_m: 0.27}}")
    model, shot = train(tmp_path), render([placed("space_book", (0, -0.1, 1.0))])
    (note,) = model.notes
    assert "book/a.jpg and book/b.jpg" in note
    assert "factor of 1.5" in note
    (found,) = Detector(model).detect(shot.image, shot.camera)
    assert all(abs(found.depth_m - depth_m) < 2 * found.depth_sd_m for depth_m in (1.0, 1.5))


@pytest.mark.parametrize(
    "sizes, cause",
    [("width_m: 18", "give the size in metres"), ("{width_m: 0.2, height_m: 0.3}", "disagree")],
)
def test_an_impossible_size_is_refused(tmp_path, sizes, cause):
    (tmp_path / "book").mkdir()
    write_image(tmp_path / "book/square.png", demo_shot(0).image[:200, :200])
    (tmp_path / "book/object.yaml").write_text(sizes)
    with pytest.raises(TemplateError, match=cause):
        train(tmp_path)


def test_too_many_objects_are_refused_before_a_photo_is_read(tmp_path):
    for number in range(201):
        (tmp_path / str(number)).mkdir()
        (tmp_path / f"{number}/unreadable.png").touch()
    with pytest.raises(TemplateError, match="201 objects times 201 photos are over the limit"):
        train(tmp_path)
