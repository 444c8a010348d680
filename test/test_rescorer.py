from math import inf, isnan, nan

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Detection, Rescorer, RescorerSettings, train
from familiar_depth_ros.demo.props import Prop, framed, photograph
from familiar_depth_ros.demo.scene import demo_camera, demo_shot, on_table, placed, render
from familiar_depth_ros.errors import CameraError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.rescorer import with_silhouettes

FLAVOURS = {"lime": (60, 190, 90), "orange": (30, 130, 240), "berry": (150, 70, 220)}


def carton(name):
    """The same grey print, in a border of the flavour's colour."""
    front = framed(photograph("camera"), 0.6, FLAVOURS[name], margin=0.15)
    return Prop(name, (0.12, 0.2, 0.06), front, FLAVOURS[name])


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """One tight crop of each carton, with no mask and no background, and a height for bottles."""
    folder = tmp_path_factory.mktemp("cartons")
    for name in FLAVOURS:
        shot = render([placed(carton(name), (0, 0, 0.5))])
        x0, y0, x1, y1 = map(round, shot.truth[0].box)
        (folder / name).mkdir()
        write_image(folder / name / "front.png", shot.image[y0:y1, x0:x1])
        (folder / name / "object.yaml").write_text("height_m: 0.2\n")
    (folder / "bottle").mkdir()
    (folder / "bottle" / "object.yaml").write_text("object_height_m: 0.2\n")
    return folder


@pytest.fixture(scope="module")
def model(templates):
    return train(templates)


@pytest.fixture(scope="module")
def rescorer(model):
    return Rescorer(model)


@pytest.fixture(scope="module")
def shot():
    places = (-0.3, 1.0, -20), (0.0, 1.3, 10), (0.3, 0.9, 25)
    return render([on_table(carton(name), *at) for name, at in zip(FLAVOURS, places, strict=True)])


def colour_blind(shot):
    """Every name for every carton, the right one with the lowest score."""
    return [
        Detection(name, 0.5 if name == true.name else 0.7, true.box, id=f"{true.id}{name}")
        for true in shot.truth
        for name in FLAVOURS
    ]


def test_rescore_returns_every_box_and_ranks_the_right_names_first(rescorer, shot):
    boxes = colour_blind(shot)
    found = rescorer.rescore(shot.image, boxes, shot.camera)
    assert [(f.name, f.box, f.id) for f in found] == [(b.name, b.box, b.id) for b in boxes]
    assert [f.score > 0.5 for f in found] == [b.score == 0.5 for b in boxes]


def test_refine_gives_each_carton_its_one_name_and_a_depth(rescorer, shot):
    boxes = colour_blind(shot)
    kept = rescorer.refine(shot.image, boxes, shot.camera)
    assert kept.sources == [0, 4, 8]
    for found, true in zip(kept.detections, shot.truth, strict=True):
        assert {rival.name for rival in found.rivals} == set(FLAVOURS) - {true.name}
        assert found.position_m == pytest.approx(true.position_m, abs=0.08 * true.depth_m)


def test_a_rival_that_wins_brings_its_position_and_keeps_the_id(rescorer, shot):
    box = shot.truth[0].box
    rival = Detection("lime", 0.5, box, position_m=(0.0, 0.0, 2.0))
    wrong = Detection("berry", 0.8, box, position_m=(0.0, 0.0, 3.0), id="7", rivals=(rival,))
    (found,) = rescorer.refine(shot.image, [wrong]).detections
    assert (found.name, found.depth_m, found.id) == ("lime", 2.0, "7")
    assert [each.name for each in found.rivals] == ["berry"]
    (same,) = rescorer.rescore(shot.image, [wrong])
    assert same.name == "berry" and same.score < same.rivals[0].score


def test_true_rivals_keep_their_shares_and_the_depth_covers_them(rescorer, shot):
    grey, box = cv2.cvtColor(shot.image, cv2.COLOR_BGR2GRAY), shot.truth[0].box
    rival = Detection("berry", 0.45, box, (0.0, 0.0, 2.8), (0.01, 0.01, 0.03))
    tie = Detection("lime", 0.54, box, (0.0, 0.0, 2.0), (0.01, 0.01, 0.03), rivals=(rival,))
    (found,) = rescorer.refine(grey, [tie]).detections
    assert found.rivals[0].score > 0.3
    assert found.score + found.rivals[0].score == pytest.approx(0.99, abs=0.02)
    assert 2 * found.depth_sd_m >= 0.8


def test_colour_and_outline_alone_make_no_score_sure(rescorer, shot):
    box = shot.truth[0].box
    boxes = Detection("lime", 0.65, box), Detection("lime", 0.65, box, (0.0, 0.0, 1.0))
    (boxed,), (fitted,) = (rescorer.rescore(shot.image, [each]) for each in boxes)
    assert 0.65 < boxed.score < 0.8
    assert fitted.score == pytest.approx(0.65)


def test_of_two_weak_boxes_the_one_on_the_wall_falls_below_the_threshold(model, shot):
    boxes = [Detection("lime", 0.35, box) for box in (Box(20, 20, 70, 100), shot.truth[0].box)]
    assert Rescorer(model).refine(shot.image, boxes).sources == [1]
    keep_all = RescorerSettings(rescored_threshold=0.0)
    assert Rescorer(model, keep_all).refine(shot.image, boxes).sources == [0, 1]


def test_the_mask_shows_the_silhouettes(rescorer, shot):
    mask = rescorer.refine(shot.image, colour_blind(shot)).mask((640, 480))
    empty = render([]).image
    changed = np.abs(shot.image.astype(int) - empty).max(axis=2) > 25
    assert set(np.unique(mask)) == {0, 255} and changed[mask > 0].mean() > 0.85
    for true in shot.truth:
        x0, y0, x1, y1 = map(round, true.box)
        # The grey print may be taken for the grey wall, but the border may not.
        border = np.abs(shot.image[y0:y1, x0:x1].astype(int) - FLAVOURS[true.name]).max(axis=2) < 25
        assert mask[y0:y1, x0:x1][border].mean() > 0.9 * 255


@pytest.mark.parametrize("index", [0, 25, 45, 70])
def test_right_boxes_of_the_demo_gain_and_a_grey_camera_keeps_them(demo_model, index):
    shot, rescorer = demo_shot(index), Rescorer(demo_model)
    boxes = [Detection(true.name, 0.6, true.box) for true in shot.truth]
    assert min(found.score for found in rescorer.rescore(shot.image, boxes)) > 0.6
    grey = cv2.cvtColor(shot.image, cv2.COLOR_BGR2GRAY)
    assert len(rescorer.refine(grey, boxes).detections) == len(boxes)


def test_grey_templates_serve_a_colour_camera(tmp_path, shot):
    (tmp_path / "lime").mkdir()
    x0, y0, x1, y1 = map(round, shot.truth[0].box)
    write_image(tmp_path / "lime/a.png", cv2.cvtColor(shot.image[y0:y1, x0:x1], cv2.COLOR_BGR2GRAY))
    (found,) = Rescorer(train(tmp_path)).rescore(
        shot.image, [Detection("lime", 0.6, shot.truth[0].box)]
    )
    assert found.score >= 0.6


def test_unknown_names_pass_unchanged(rescorer, shot):
    strangers = [Detection("person", score, shot.truth[0].box) for score in (0.01, 42.0)]
    assert rescorer.rescore(shot.image, strangers, shot.camera) == strangers
    kept = rescorer.refine(shot.image, [*strangers, *colour_blind(shot)], shot.camera)
    assert kept.detections[:2] == strangers


def test_an_object_known_by_height_keeps_its_score_and_gains_a_depth(rescorer, shot):
    bottle = Detection("bottle", 0.8, shot.truth[1].box, id="b")
    found = rescorer.refine(shot.image, [bottle, *colour_blind(shot)], shot.camera).detections[0]
    assert (found.name, found.score, found.id) == ("bottle", 0.8, "b")
    assert found.depth_m == pytest.approx(shot.truth[1].depth_m, rel=0.03)
    assert isnan(rescorer.rescore(shot.image, [bottle])[0].depth_m)


def test_a_model_of_heights_alone_ranges_boxes(tmp_path):
    (tmp_path / "person").mkdir()
    (tmp_path / "person/object.yaml").write_text("object_height_m: 1.7\n")
    rescorer, box = Rescorer(train(tmp_path)), Detection("person", 0.9, Box(300, 100, 350, 270))
    rescorer.warm_up()
    (found,) = rescorer.refine(np.zeros((480, 640), np.uint8), [box], demo_camera()).detections
    assert found.depth_m == pytest.approx(5.25, rel=0.01)


def test_a_calibration_of_another_size_is_refused(rescorer, shot):
    with pytest.raises(CameraError):
        rescorer.rescore(shot.image, colour_blind(shot), demo_camera((320, 240)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shape", [(480, 640, 3), (480, 640), (480, 1, 3), (1, 1), (5, 5, 3)])
def test_bad_boxes_scores_and_frames_give_scores_from_0_to_1(rescorer, shape):
    boxes = [(nan,) * 4, (0, 0, inf, 9), (9, 9, 9, 9), (90, 90, 9, 9), (700, 0, 800, 50)]
    boxes += [
        (-1e30, -1e30, 1e30, 1e30),
        (0, 0, 640, 480),
        (0, 10, 640, 14.5),
        (0.4, 0.4, 4.6, 4.6),
    ]
    detections = [
        Detection(name, score, Box(*box))
        for box in boxes
        for name in ("lime", "bottle")
        for score in (nan, -inf, -3, 0, 1, 250)
    ]
    image, camera = np.zeros(shape, np.uint8), demo_camera(shape[1::-1])
    found = rescorer.rescore(image, detections, camera)
    assert len(found) == len(detections) and all(0 <= each.score <= 1 for each in found)
    assert rescorer.refine(image, detections, camera).mask(shape[1::-1]).shape == shape[:2]
    assert rescorer.rescore(image, []) == rescorer.refine(image, []).detections == []


def test_of_thousands_of_boxes_only_the_strongest_get_a_silhouette(model, shot):
    corners = np.random.default_rng(0).uniform(0, 450, (2000, 2))
    boxes = [Detection("lime", 0.1, Box(x, y, x + 8, y + 8)) for x, y in corners]
    boxes.append(Detection("lime", 0.6, shot.truth[0].box))
    settings = RescorerSettings(rescored_threshold=0.0, max_silhouettes=20)
    kept = Rescorer(model, settings).refine(shot.image, boxes)
    assert sum(map(bool, kept.silhouettes)) <= 20 and kept.silhouettes[-1]
    assert kept.detections[-2].score == pytest.approx(0.1)


def test_training_is_deterministic(model, templates):
    first, second = (with_silhouettes(each).silhouettes for each in (model, train(templates)))
    assert first.theta == second.theta
    for a, b in zip(first.objects, second.objects, strict=True):
        assert a.weights == b.weights and (a.silhouettes == b.silhouettes).all()


def test_training_leaves_the_silhouettes_to_the_rescorer(model):
    assert model.silhouettes.objects == ()
    learnt = with_silhouettes(model)
    assert {entry.name for entry in learnt.silhouettes.objects} == set(FLAVOURS)
    assert with_silhouettes(learnt) is learnt
