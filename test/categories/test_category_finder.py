"""Categories learnt from drawn individuals are found, named and ranged in rendered scenes."""

from dataclasses import replace
from math import isnan, nan

import cv2
import numpy as np
import pytest

from familiar_depth_ros.categories.edges import review_edges
from familiar_depth_ros.categories.learning import learn_categories
from familiar_depth_ros.categories.levels import Levels, toned
from familiar_depth_ros.categories.model import CategoryModel
from familiar_depth_ros.categories.refinement import GRID
from familiar_depth_ros.demo.props import Prop
from familiar_depth_ros.demo.rendering import Placement, Sprite
from familiar_depth_ros.demo.scene import demo_camera, demo_shot, placed, render
from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import FamiliarObject, Template
from familiar_depth_ros.recognition.hypothesis import Hypothesis
from familiar_depth_ros.recognition.member_finder import MemberFinder
from familiar_depth_ros.recognition.suppression import suppress
from familiar_depth_ros.settings import DetectorSettings
from familiar_depth_ros.support import storage

SIZES_M = {"cart": (0.30, 0.18), "bottle": (0.11, 0.28)}
UNSEEN = 100
"""No template is drawn with this seed or a later one."""


def individual(name, seed):
    """A cut-out whose colours, proportions and print are its own."""
    random = np.random.default_rng(seed)
    pixels = np.zeros((200, 200, 4), np.uint8)
    dark, light = ([*random.uniform(*span, 3).tolist(), 255] for span in [(0, 110), (170, 255)])
    a, b, c = random.integers(-10, 11, 3).tolist()
    if name == "cart":
        body = [(0, 165), (0, 85 + a), (40 + b, 75), (60, 0), (140 + c, 0), (165, 75), (199, 90)]
        cv2.fillPoly(pixels, [np.array([*body, (199, 165)])], dark)
        cv2.rectangle(pixels, (68, 18), (132 + c, 70 + a), light, cv2.FILLED)
        for x in 45 + a, 155 + b:
            cv2.ellipse(pixels, (x, 162), (23, 37), 0, 0, 360, (20, 20, 20, 255), cv2.FILLED)
            cv2.ellipse(pixels, (x, 162), (10, 16), 0, 0, 360, light, cv2.FILLED)
    else:
        half = [(0, 199), (0, 85 + a), (68 + b, 50 + c), (68 + b, 0)]
        cv2.fillPoly(pixels, [np.array(half + [(199 - x, y) for x, y in half[::-1]])], dark)
        cv2.rectangle(pixels, (15, 112 + b), (184, 168 + c), light, cv2.FILLED)
    for x, y in random.integers((30, 100), (170, 135), (4, 2)).tolist():
        cv2.circle(pixels, (x, y), 6, [*random.uniform(0, 255, 3).tolist(), 255], cv2.FILLED)
    width_m, height_m = SIZES_M[name] * random.normal(1, (0.06, 0.03))
    return Prop(name, (width_m, height_m, 0.0), Sprite(pixels))


def template(name, seed, masked):
    """A tight crop, or a wider photo with a mask."""
    prop, distance_m = individual(name, seed), 1.2
    shot = render([placed(prop, (0.15 * (seed % 7 - 3), 0.2 * (seed % 3 - 1), distance_m))])
    x0, y0, x1, y1 = map(round, shot.truth[0].box)
    size = {"metres_per_px": distance_m / shot.camera.fx_px}
    if not masked:
        return Template("", shot.image[y0:y1, x0:x1], Box(0, 0, x1 - x0, y1 - y0), **size)
    mask = np.zeros(shot.image.shape[:2], bool)
    mask[y0:y1, x0:x1] = cv2.resize(prop.front.pixels[..., 3], (x1 - x0, y1 - y0)) > 127
    return Template("", shot.image, Box(x0, y0, x1, y1), mask, **size)


def category(name, count, masked=False):
    return FamiliarObject(name, tuple(template(name, i, masked) for i in range(count)), True)


def scene(seed, shift_m=0.0):
    """Two carts and a bottle that no template shows."""
    places = [("cart", -0.3, 0.2, 1.0), ("cart", 0.1, 0.05, 2.2), ("bottle", 0.45, 0.15, 1.4)]
    return render(
        [
            placed(individual(name, UNSEEN + 3 * seed + index), (x + shift_m, y, z + shift_m))
            for index, (name, x, y, z) in enumerate(places)
        ]
    )


def reported(finder, image, camera, near=None):
    proposed = map(Hypothesis.of, finder.find(image, camera, near))
    kept = suppress(proposed, DetectorSettings(threshold=0.0), image.shape[1::-1])
    found = [each.detection for each in kept]
    return sorted((each for each in found if each.score >= 0.5), key=lambda each: each.box.x0)


def assert_right(found, truth):
    assert [each.name for each in found] == [true.name for true in truth]
    for each, true in zip(found, truth, strict=True):
        assert each.box.iou(true.box) > 0.7
        assert each.depth_m == pytest.approx(true.depth_m, rel=0.15)
        errors_m = np.abs(np.subtract(each.position_m, true.position_m))
        assert (errors_m < 3 * np.array(each.position_sd_m)).all()


@pytest.fixture(scope="module")
def backgrounds():
    return [render([], viewpoint=Placement(yaw_deg=yaw_deg)).image for yaw_deg in (-15, 15)]


@pytest.fixture(scope="module")
def objects():
    unshown = FamiliarObject("person", (), category=True, height_m=1.7)
    return [category("cart", 8), unshown, category("bottle", 6, masked=True)]


@pytest.fixture(scope="module")
def model(objects, backgrounds):
    return learn_categories(objects, backgrounds)


@pytest.fixture(scope="module")
def finder(model, objects):
    return MemberFinder(model, objects)


@pytest.mark.parametrize("seed", range(3))
def test_unseen_individuals_are_found_named_and_ranged(finder, seed):
    shot = scene(seed)
    assert_right(reported(finder, shot.image, shot.camera), shot.truth)


def test_a_grey_camera_finds_the_same(finder):
    shot = scene(0)
    grey = cv2.cvtColor(shot.image, cv2.COLOR_BGR2GRAY)
    in_grey, in_colour = (reported(finder, image, shot.camera) for image in (grey, shot.image))
    assert [(f.name, f.box, f.depth_m) for f in in_grey] == [
        (f.name, f.box, f.depth_m) for f in in_colour
    ]


def test_the_ground_ranges_members_of_an_unusual_size(finder):
    cart, (width_m, height_m) = individual("cart", UNSEEN), SIZES_M["cart"]
    small = replace(cart, size_m=(0.85 * width_m, 0.85 * height_m, 0.0))
    shot = render([placed(small, (0.0, 0.35 - 0.85 * height_m / 2, 1.2))])
    alone, grounded = (
        finder.find(shot.image, shot.camera, ground=ground)[0]
        for ground in (None, DetectorSettings(camera_height_m=0.35))
    )
    assert alone.depth_m > 1.32
    assert abs(grounded.depth_m - 1.2) < 0.6 * (alone.depth_m - 1.2)


def test_without_a_calibration_only_the_relative_depth_is_known(finder):
    near, far, _ = reported(finder, scene(0).image, None)
    assert isnan(near.depth_m)
    assert isnan(near.depth_sd_m)
    assert far.relative_depth / near.relative_depth == pytest.approx(2.2, rel=0.15)


def test_a_crowd_is_found_whole(finder):
    places = [(x, y, 2.0) for x in (-0.9, -0.45, 0, 0.45, 0.9) for y in (-0.4, -0.05, 0.3)]
    shot = render([placed(individual("cart", UNSEEN + i), at) for i, at in enumerate(places)])
    found = reported(finder, shot.image, shot.camera)
    assert sum(any(f.box.iou(true.box) > 0.6 for f in found) for true in shot.truth) >= 14


@pytest.mark.parametrize(("gain", "haze"), [(0.25, 0), (0.5, 90)])
def test_darkness_and_haze_hide_nothing(finder, gain, haze):
    shot = scene(0)
    image = cv2.convertScaleAbs(shot.image, alpha=gain, beta=haze)
    assert_right(reported(finder, image, shot.camera), shot.truth)


def test_a_member_that_the_edge_cuts_has_a_wider_uncertainty_that_covers_it(finder):
    shot = scene(0)
    whole, true = reported(finder, shot.image, shot.camera)[0], shot.truth[0]
    height_px = round(true.box.y1 - 0.05 * true.box.height)
    cut = reported(finder, shot.image[:height_px], replace(shot.camera, height_px=height_px))[0]
    assert cut.box.iou(true.box) > 0.6
    assert cut.depth_sd_m > 1.5 * whole.depth_sd_m
    assert abs(cut.depth_m - true.depth_m) < 2 * cut.depth_sd_m


def test_a_box_that_stops_short_is_mended_and_gets_a_wide_error(model):
    shot = scene(0)
    true = shot.truth[0].box
    short = true._replace(y1=true.y1 - 0.2 * true.height)
    boxes, box_sds = review_edges(
        model.classifier, Levels(toned(shot.image)), np.array([true, short])
    )
    assert Box(*boxes[0]).iou(true) > 0.93
    assert Box(*boxes[1]).iou(true) > 0.87
    assert box_sds[0].max() < 0.1 < box_sds[1, 1]


def test_a_faint_or_strange_patch_is_penalised(model):
    shot = scene(0)
    member = Levels(toned(shot.image)).patches(np.array([shot.truth[0].box]), GRID, GRID)[0]
    patches = np.array([member, member // 4 + 120, member.T])
    usual, faint, strange = model.typicality.weigh(patches, np.tile([1.0, 0.0], (3, 1)))
    assert max(faint, strange) < usual - 1.5


def test_a_finely_textured_patch_is_penalised(model):
    shot = scene(0)
    member = Levels(toned(shot.image)).patches(np.array([shot.truth[0].box]), GRID, GRID)[0]
    grain = np.random.default_rng(0).normal(0, 25, member.shape)
    patches = np.array([member, np.clip(member + grain, 0, 255).astype(np.uint8)])
    usual, fine = model.typicality.weigh(patches, np.tile([1.0, 0.0], (2, 1)))
    assert fine < usual - 1.5


def test_other_things_are_not_taken_for_members(finder):
    assert reported(finder, demo_shot(10).image, demo_camera()) == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 640, 3), (31, 33), (480, 640, 3)])
def test_a_blank_frame_of_any_size_shows_nothing(finder, shape):
    assert reported(finder, np.zeros(shape, np.uint8), None) == []


def test_a_search_nearby_follows_without_drifting(finder):
    first = scene(0)
    found = reported(finder, first.image, first.camera)
    for step in range(1, 9):
        shot = scene(0, shift_m=0.02 * step)
        found = reported(finder, shot.image, shot.camera, near=found)
    assert_right(found, shot.truth)
    assert reported(finder, render([]).image, shot.camera, near=found) == []


def test_a_search_nearby_looks_nowhere_else(finder):
    shot = scene(0)
    others = [replace(shot.truth[0], name="mug"), Detection("cart", 1.0, Box(nan, 0, 0, 0))]
    assert finder.find(shot.image, shot.camera, near=others) == []
    assert_right(reported(finder, shot.image, shot.camera, shot.truth[1:2]), shot.truth[1:2])


def test_a_stored_model_finds_the_same(model, objects, finder, tmp_path):
    storage.save(tmp_path / "model.npz", model, 1)
    loaded = MemberFinder(storage.load(tmp_path / "model.npz", CategoryModel, 1), objects)
    shot = scene(0)
    assert loaded.find(shot.image, shot.camera) == finder.find(shot.image, shot.camera)


@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_templates_will_do_for_a_uniform_category(backgrounds, count):
    objects, shot = [category("cart", count)], scene(0)
    finder = MemberFinder(learn_categories(objects, backgrounds), objects)
    assert_right(reported(finder, shot.image, shot.camera), shot.truth[:2])


def test_categories_that_look_alike_are_rivals_and_widen_the_uncertainty(backgrounds):
    cart, shot = category("cart", 4), scene(0)
    doubled = tuple(replace(t, metres_per_px=2 * t.metres_per_px) for t in cart.templates)
    objects = [cart, FamiliarObject("wagon", doubled, category=True)]
    best = MemberFinder(learn_categories(objects, backgrounds), objects).find(
        shot.image, shot.camera
    )[0]
    depths_m = {each.name: each.depth_m for each in (best, *best.rivals)}
    assert depths_m["wagon"] == pytest.approx(2 * depths_m["cart"])
    assert best.score < 0.75
    assert best.depth_sd_m > 0.25 * best.depth_m


def test_learning_is_repeatable_even_from_hopeless_templates():
    shapes = [(4, 480, 3), (480, 4, 3), (4, 4, 3)]
    blanks = tuple(Template("", np.zeros(s, np.uint8), Box(0, 0, s[1], s[0])) for s in shapes)
    first, second = (learn_categories([FamiliarObject("void", blanks, True)], []) for _ in range(2))
    assert np.isfinite(first.classifier.coefficients).all()
    assert np.array_equal(first.classifier.coefficients, second.classifier.coefficients)
