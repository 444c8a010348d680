from dataclasses import replace
from math import inf, isnan, nan

import numpy as np
import pytest

from familiar_depth_ros import Camera, Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import FamiliarObject, Template
from familiar_depth_ros.ranging.familiar_size import FamiliarSizes

SIZE_PX = (640, 480)
IMAGE = Box(0, 0, *SIZE_PX)
CAMERA = Camera(*SIZE_PX, 500.0, 500.0, 319.5, 239.5)
WIDTH_M, HEIGHT_M = 0.2, 0.3


def template(width_px=100, height_px=150, **known):
    image = np.zeros((height_px, width_px, 3), np.uint8)
    return Template("a.png", image, Box(0, 0, width_px, height_px), **known)


CARTON = FamiliarObject("carton", (template(metres_per_px=0.002),))
BY_HEIGHT = FamiliarObject("carton", (), height_m=HEIGHT_M)


def box_of(position_m, camera=CAMERA, size_m=(WIDTH_M, HEIGHT_M), roll_deg=0.0):
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.array(size_m) / 2
    cosine, sine = np.cos(np.radians(roll_deg)), np.sin(np.radians(roll_deg))
    corners = corners @ [[cosine, sine], [-sine, cosine]]
    outline = np.linspace(corners, np.roll(corners, 1, axis=0), 20).reshape(-1, 2)
    pixels = camera.pixels((outline + position_m[:2]) / position_m[2])
    return Box(*pixels.min(axis=0), *pixels.max(axis=0))


def locate(familiar, box, camera=CAMERA, size_px=SIZE_PX):
    found = Detection(familiar.name, 0.9, box)
    return FamiliarSizes([familiar]).locate([found], Box(0, 0, *size_px), camera)[0]


def covers(found, position_m):
    return (
        np.abs(np.subtract(found.position_m, position_m)) <= 2 * np.array(found.position_sd_m)
    ).all()


@pytest.mark.parametrize("familiar", [CARTON, BY_HEIGHT, replace(CARTON, category=True)])
@pytest.mark.parametrize("position_m", [(0, 0, 0.6), (0.5, -0.2, 1.5), (-1, 0.5, 4)])
def test_an_exact_box_gives_the_position(familiar, position_m):
    found = locate(familiar, box_of(position_m))
    np.testing.assert_allclose(found.position_m, position_m, rtol=0.01, atol=1e-3)
    assert 0.02 < found.depth_sd_m / found.depth_m < 0.16


def test_pixels_need_not_be_square():
    camera = replace(CAMERA, fy_px=400.0)
    assert locate(CARTON, box_of((0, 0, 1), camera), camera).depth_m == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("familiar", [CARTON, BY_HEIGHT])
@pytest.mark.parametrize(
    "lens",
    [{"distortion": (-0.35, 0.12)}, {"distortion_model": "equidistant", "distortion": (0.02,)}],
)
def test_lens_distortion_is_removed(familiar, lens):
    camera, position_m = replace(CAMERA, fx_px=350.0, fy_px=350.0, **lens), (1.2, 0.5, 1.5)
    box = box_of(position_m, camera)
    found = locate(familiar, box, camera)
    assert found.depth_m == pytest.approx(1.5, rel=0.05)
    assert covers(found, position_m)
    pinhole = replace(CAMERA, fx_px=350.0, fy_px=350.0)
    assert locate(familiar, box, pinhole).depth_m > 1.5 * 1.08


@pytest.mark.parametrize("narrowing", [0.5, 0.7, 0.85])
def test_a_turn_about_the_vertical_leaves_the_height_to_tell(narrowing):
    box = box_of((0, 0, 1), size_m=(WIDTH_M * narrowing, HEIGHT_M))
    assert locate(CARTON, box).depth_m == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("height_px", [50, 85, 100, 150])
def test_the_uncertainty_covers_a_roll(height_px):
    familiar = FamiliarObject("card", (template(100, height_px, metres_per_px=0.002),))
    size_m = 0.2, 0.002 * height_px
    # A square at 45° is the worst, and rare enough to lie just beyond two deviations.
    deviations = 2.3 if height_px == 100 else 2
    for roll_deg in range(0, 91, 5):
        found = locate(familiar, box_of((0, 0, 1), size_m=size_m, roll_deg=roll_deg))
        assert abs(found.depth_m - 1) <= deviations * found.depth_sd_m


def test_the_error_of_a_side_counts_as_far_as_the_depth_rests_on_it():
    found = Detection("carton", 0.9, box_of((0, 0, 1)))
    sure, by_width, by_height = (
        FamiliarSizes([BY_HEIGHT]).locate([found], IMAGE, CAMERA, np.array([sds]))[0]
        for sds in [(0, 0), (0.3, 0), (0, 0.3)]
    )
    assert (by_width.depth_m, by_height.depth_m) == pytest.approx([sure.depth_m] * 2, rel=1e-3)
    assert by_width.depth_sd_m == pytest.approx(sure.depth_sd_m, rel=0.01)
    assert by_height.depth_sd_m == pytest.approx(np.hypot(sure.depth_sd_m, 0.3), rel=0.01)


@pytest.mark.parametrize("familiar", [CARTON, BY_HEIGHT])
@pytest.mark.parametrize(
    "position_m", [(0, 0.36, 1), (0, 0.48, 1), (0, -0.52, 1), (0.64, 0, 1), (0.62, 0.46, 1)]
)
def test_the_uncertainty_covers_a_box_that_the_edge_cuts(familiar, position_m):
    found = locate(familiar, box_of(position_m).intersection(IMAGE))
    assert abs(found.depth_m - 1) <= 2 * found.depth_sd_m


def test_the_whole_side_of_a_cut_box_gives_its_depth_and_middle():
    found = locate(CARTON, box_of((0, 0.48, 1)).intersection(IMAGE))
    np.testing.assert_allclose(found.position_m, (0, 0.48, 1), atol=0.08)


def test_a_cut_box_is_less_certain():
    whole, cut = (locate(BY_HEIGHT, box_of((0, y, 1)).intersection(IMAGE)) for y in (0, 0.4))
    assert cut.depth_sd_m > 3 * whole.depth_sd_m


def test_a_box_that_reaches_beyond_the_image_is_whole():
    assert locate(BY_HEIGHT, box_of((0, 0.48, 1))).depth_m == pytest.approx(1, rel=0.01)


def test_a_category_is_ranged_by_its_steadier_side():
    cars = tuple(template(width, 75, metres_per_px=0.02) for width in (80, 100, 130, 170, 210))
    box = box_of((0, 0, 20), size_m=(4.0, 1.5))
    assert locate(FamiliarObject("car", cars, category=True), box).depth_m == pytest.approx(
        20, rel=0.04
    )


def test_a_category_of_several_shapes_is_ranged_by_the_one_that_fits():
    shapes_px = [(60, 100), (130, 130), (170, 100)] * 20
    templates = tuple(template(*shape, metres_per_px=0.01) for shape in shapes_px)
    familiar = FamiliarObject("crate", templates, category=True)
    for size_m in (0.6, 1.0), (1.3, 1.3), (1.7, 1.0):
        found = locate(familiar, box_of((0, 0, 8), size_m=size_m))
        assert found.depth_m == pytest.approx(8, rel=0.08)


def test_the_templates_own_camera_needs_no_calibration():
    shrunk = template(50, 75, photo_scale=0.5, distance_m=1.0, camera_size_px=SIZE_PX)
    familiar, box = FamiliarObject("carton", (shrunk,)), box_of((0.3, 0, 2))
    found = locate(familiar, box, camera=None)
    assert (found.depth_m, found.relative_depth) == pytest.approx((2, 2), rel=0.01)
    assert isnan(found.position_m[0]) and isnan(found.position_m[1])
    assert locate(familiar, box).position_m == pytest.approx((0.3, 0, 2), abs=0.02)
    assert isnan(locate(familiar, box, camera=None, size_px=(1280, 960)).depth_m)


def test_without_a_calibration_or_a_size_only_the_relative_depth_is_known():
    box = box_of((0, 0, 2))
    for found in locate(CARTON, box, None), locate(FamiliarObject("carton", (template(),)), box):
        assert np.isnan([*found.position_m, *found.position_sd_m]).all()
        assert found.relative_depth == pytest.approx(2, rel=0.01)


def test_a_depth_that_is_there_stays():
    found = Detection("carton", 0.9, box_of((0, 0, 2)), position_m=(0.0, 0.0, 7.0))
    assert FamiliarSizes([CARTON]).locate([found], IMAGE, CAMERA)[0] is found


@pytest.mark.parametrize(
    "box", [(nan, 0, 9, 9), (0, 0, inf, 9), (5, 5, 5, 50), (90, 90, 10, 10), (700, 0, 800, 50)]
)
def test_a_box_that_shows_nothing_gets_no_depth(box):
    assert isnan(locate(CARTON, Box(*box)).depth_m)


def test_a_category_of_cars_knows_that_the_one_ahead_shows_no_flank():
    cars = tuple(template(width, 78, metres_per_px=0.02) for width in range(85, 160, 5))
    # Shade hides the wheels, which gives its rear the proportions of an oblique view.
    box = box_of((0, 0.9, 8), size_m=(1.62, 1.36))
    named, unnamed = (locate(FamiliarObject(name, cars, True), box) for name in ("car", "thing"))
    assert named.depth_m == pytest.approx(8, rel=0.12)
    assert unnamed.depth_m > 1.05 * named.depth_m
