"""Boxes that are projected from known places are ranged with no model."""

import subprocess
import sys
from dataclasses import replace
from itertools import product
from math import inf, isnan, nan
from types import SimpleNamespace

import numpy as np
import pytest

from familiar_depth_ros import Camera, Detection, Ranger, RangerSettings
from familiar_depth_ros.errors import CameraError, SettingError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import FamiliarObject
from familiar_depth_ros.ranging.class_names import NUMBERINGS
from familiar_depth_ros.ranging.sizes import SIZES, Size

CAMERA = Camera(1280, 720, 800.0, 800.0, 639.5, 359.5)
IMAGE = Box(0, 0, 1280, 720)


def seen(name, x_m, depth_m, camera_height_m=1.2, scale=1.0, pitch_deg=0.0, sideways=False):
    """A block of a class's size on the ground, whose nearest face is `depth_m` ahead."""
    size = SIZES[name]
    width, length = (size.length_m, size.width_m) if sideways else (size.width_m, size.length_m)
    corners = np.array(list(product((-width / 2, width / 2), (-size.height_m, 0), (0, length))))
    x, y, z = (corners * scale + (x_m, camera_height_m, depth_m)).T
    cosine, sine = np.cos(np.radians(pitch_deg)), np.sin(np.radians(pitch_deg))
    y, z = y * cosine - z * sine, y * sine + z * cosine
    pixels = CAMERA.pixels(np.column_stack([x / z, y / z]))
    return Detection(name, 0.9, Box(*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist()))


def ranged(found, sizes=None, model=None, **settings):
    return Ranger(RangerSettings(**settings), model, sizes).range([found], CAMERA)[0]


@pytest.mark.parametrize(
    ("name", "x_m", "depth_m"),
    [("person", 1, 5), ("car", 0, 20), ("car", 3.5, 15), ("bus", -4, 30), ("chair", 0.5, 3)],
)
def test_common_classes_need_no_set_up(name, x_m, depth_m):
    found = ranged(seen(name, x_m, depth_m))
    assert found.depth_m == pytest.approx(depth_m, rel=0.07)
    assert 0.05 < found.size_sd < found.depth_sd_m / found.depth_m < 0.25
    assert found.whole > 0.75


def test_a_car_that_crosses_is_not_taken_for_a_near_one():
    assert ranged(seen("car", 0, 20, sideways=True)).depth_m == pytest.approx(20, rel=0.07)


def test_every_class_of_the_table_is_cocos_and_covers_its_own_block():
    assert set(SIZES) <= set(NUMBERINGS["coco80"].values())
    ranger = Ranger()
    for name, size in SIZES.items():
        depth_m = 6 * max(size.height_m, size.width_m, size.length_m)
        (found,) = ranger.range([seen(name, 0, depth_m, depth_m / 4)], CAMERA)
        assert abs(found.depth_m - depth_m) < 2 * found.depth_sd_m, name


def test_the_error_lies_along_the_viewing_ray():
    found = ranged(seen("person", 3, 6))
    variances, axes = np.linalg.eigh(found.covariance[:3, :3])
    assert abs(axes[:, 2] @ found.position_m) / np.linalg.norm(found.position_m) > 0.999
    assert 0 < variances[1] < variances[2] / 10


@pytest.mark.parametrize("visible", [0.2, 0.35, 0.5])
def test_a_half_hidden_chair_is_ranged_by_its_width(visible):
    whole = seen("chair", 0, 1.6, camera_height_m=0.5)
    box = whole.box._replace(y1=whole.box.y0 + visible * whole.box.height)
    found = ranged(replace(whole, box=box))
    assert found.depth_m == pytest.approx(1.6, rel=0.25)
    assert abs(found.depth_m - 1.6) < 2 * found.depth_sd_m
    assert found.whole < 0.2


def test_a_chair_that_a_model_knows_by_height_has_a_chairs_proportions():
    model = SimpleNamespace(objects=[FamiliarObject("chair", (), height_m=0.9)])
    found = ranged(Detection("chair", 0.9, Box(500, 300, 790, 390)), model=model)
    assert found.depth_m < 3 and abs(found.depth_m - 1.6) < 2 * found.depth_sd_m


@pytest.mark.parametrize(("name", "most_step"), [("car", 0.02), ("crate", 0.04)])
def test_a_box_that_nears_the_edge_does_not_jump(name, most_step):
    ranger = Ranger(sizes={"crate": Size(height_m=1.5)})
    boxes = [Box(540, 520 - gap, 745, 720 - gap) for gap in range(20, -1, -1)]
    found = ranger.range([Detection(name, 0.9, box) for box in boxes], CAMERA)
    assert np.abs(np.diff(np.log([each.depth_m for each in found]))).max() < most_step
    assert found[-1].whole < found[0].whole


@pytest.mark.parametrize("depth_m", [3.0, 2.5, 2.2])
def test_a_car_that_the_edge_cuts_is_ranged_by_its_width(depth_m):
    car = seen("car", 0, depth_m, camera_height_m=1.6)
    found = ranged(replace(car, box=car.box.intersection(IMAGE)))
    # A real car is widest a little behind its bumper, which this block is not.
    assert depth_m - 0.4 < found.depth_m < depth_m


@pytest.mark.parametrize("pitch_deg", [0.0, 10.0])
def test_the_ground_ranges_a_child(pitch_deg):
    child = seen("person", 0, 4, scale=0.85, pitch_deg=pitch_deg)
    alone, grounded = ranged(child), ranged(child, camera_height_m=1.2, camera_pitch_deg=pitch_deg)
    assert alone.depth_m > 4.5
    assert grounded.depth_m == pytest.approx(4, rel=0.06)
    assert grounded.depth_sd_m < alone.depth_sd_m


@pytest.mark.parametrize(
    ("name", "scale", "depth_m", "height_m", "pitch_deg"),
    [
        ("person", 0.5, 4, 1.2, 0),
        ("person", 0.5, 4, 0.5, 0),
        ("person", 0.6, 3, 2.0, 20),
        ("chair", 0.55, 3, 1.0, 0),
        ("car", 0.1, 3, 1.2, 0),
    ],
)
def test_the_ground_ranges_a_toddler_and_a_toy(name, scale, depth_m, height_m, pitch_deg):
    small = seen(name, 0, depth_m, height_m, scale, pitch_deg)
    found = ranged(small, camera_height_m=height_m, camera_pitch_deg=pitch_deg)
    pitch, below_m = np.radians(pitch_deg), height_m - scale * SIZES[name].height_m / 2
    along_axis_m = depth_m * np.cos(pitch) + below_m * np.sin(pitch)
    assert found.depth_m == pytest.approx(along_axis_m, rel=0.08)


def test_where_the_camera_is_too_low_to_tell_a_toddler_the_error_covers_one():
    found = ranged(seen("person", 0, 4, 0.3, 0.5), camera_height_m=0.3)
    assert abs(found.depth_m - 4) < 2 * found.depth_sd_m


def test_a_car_where_the_road_dips_is_not_taken_for_a_small_one():
    found = ranged(seen("car", 0, 30, camera_height_m=2.4), camera_height_m=1.2)
    assert found.depth_m == pytest.approx(30, rel=0.1)


@pytest.mark.parametrize("found", [seen("person", 0, 6, -0.5), seen("bottle", 0, 1, 0.4)])
def test_what_is_off_the_ground_keeps_its_own_depth(found):
    with_ground = ranged(found, camera_height_m=1.2)
    assert with_ground.depth_m == pytest.approx(ranged(found).depth_m, rel=0.03)


@pytest.mark.parametrize(
    ("class_id", "class_ids", "name"),
    [
        ("2", "coco80", "car"),
        ("2.0", "coco80", "car"),
        ("3", "coco91", "car"),
        ("7", "voc", "car"),
        ("CAR", "coco80", "CAR"),
    ],
)
def test_numbers_and_spellings_mean_the_same(class_id, class_ids, name):
    car = seen("car", 0, 20)
    found = ranged(replace(car, name=class_id), class_ids=class_ids)
    assert found == replace(ranged(car), name=name)


@pytest.mark.parametrize("number", ["2", "2.0"])
def test_a_number_is_not_taken_for_cocos_unless_the_settings_say_so(number):
    ranger, car = Ranger(), replace(seen("car", 0, 20), name=number)
    assert ranger.range([car], CAMERA) == [car]
    assert "class_ids" in ranger.warning and "LabelInfo" in ranger.warning
    assert ranged(car, {number: Size(height_m=0.08)}).depth_m == pytest.approx(1, rel=0.1)


def test_the_numberings_have_their_gaps():
    assert [len(NUMBERINGS[key]) for key in ("coco80", "coco91", "voc")] == [80, 80, 20]
    assert NUMBERINGS["coco80"][56] == NUMBERINGS["coco91"][62] == NUMBERINGS["voc"][9] == "chair"
    assert NUMBERINGS["coco80"][79] == NUMBERINGS["coco91"][90] == "toothbrush"


@pytest.mark.parametrize("name", ["Dining_Table", "diningtable", "sofa", "Pedestrian"])
def test_other_data_sets_names_are_known(name):
    assert ranged(Detection(name, 0.9, Box(100, 100, 300, 300))).depth_m > 0


def test_labels_replace_the_numbering():
    ranger, car = Ranger(RangerSettings(class_ids="coco80")), seen("car", 0, 20)
    ranger.set_labels({0: "Car"})
    first, second = ranger.range([replace(car, name="0"), replace(car, name="2")], CAMERA)
    assert first == replace(ranged(car), name="Car")
    assert isnan(second.depth_m)
    assert "class 2 has no name" in ranger.warning


def test_unknown_classes_are_reported_until_one_is_known():
    ranger, car = Ranger(), seen("car", 0, 20)
    assert ranger.range([], CAMERA) == [] and ranger.warning is None
    assert isnan(ranger.range([replace(car, name="voiture")], CAMERA)[0].depth_m)
    assert "'voiture'" in ranger.warning
    ranger.range([car], CAMERA)
    assert ranger.warning is None


@pytest.mark.parametrize("size", [Size(height_m=0.5), Size(width_m=1.0), Size(0.5, 1.0)])
def test_a_class_is_added_by_height_or_width(size):
    found = ranged(Detection("pallet", 0.9, Box(540, 310, 740, 410)), {"Pallet": size})
    assert found.depth_m == pytest.approx(4, rel=0.01)
    assert found.depth_sd_m < 0.4


def test_the_users_size_comes_before_the_models_and_that_before_the_tables():
    toy = seen("car", 0, 2, camera_height_m=0.1, scale=0.1)
    model = SimpleNamespace(objects=[FamiliarObject("Car", (), height_m=0.306)])
    assert ranged(toy, model=model).depth_m == pytest.approx(4, rel=0.05)
    for size in Size(height_m=0.153), Size(width_m=0.163):
        assert ranged(toy, {"CAR": size}, model).depth_m == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(
    ("fit", "side", "scale", "offset"),
    [
        ("stretch", 640, (0.5, 640 / 720), (0, 0)),
        ("stretch", 1, (1 / 1280, 1 / 720), (0, 0)),
        ("letterbox", 640, (0.5, 0.5), (0, 140)),
        ("pad", 640, (0.5, 0.5), (0, 0)),
        ("crop", 360, (0.5, 0.5), (-140, 0)),
    ],
)
def test_boxes_in_a_networks_pixels_give_the_same(fit, side, scale, offset):
    car = seen("car", 2, 15)
    box = Box(*(np.reshape(car.box, (2, 2)) * scale + offset).ravel().tolist())
    settings = {"network_width_px": side, "network_height_px": side, "network_fit": fit}
    found = ranged(replace(car, box=box), **settings)
    assert found.box == pytest.approx(car.box)
    assert found.position_m == pytest.approx(ranged(car).position_m)


def test_a_crops_edge_cuts_boxes():
    cut = Detection("car", 0.9, Box(0, 150, 25, 210))
    assert ranged(cut, network_width_px=360, network_height_px=360, network_fit="crop").whole < 0.1


def test_half_a_network_size_is_refused():
    with pytest.raises(SettingError, match="both"):
        RangerSettings(network_width_px=640)


@pytest.mark.parametrize(
    ("picture", "warns"),
    [((1280, 720), False), ((640, 640), True), ((1, 1), True), ((1920, 1080), True)],
)
def test_boxes_that_do_not_span_the_image_are_reported(picture, warns):
    ranger, corners = Ranger(), np.random.default_rng(0).uniform(0, 0.9, (30, 2))
    for corner in corners:
        box = Box(*(corner * picture), *((corner + 0.1) * picture))
        ranger.range([Detection("car", 0.9, box)], CAMERA)
    assert ("network_width_px" in (ranger.warning or "")) == warns


def test_one_object_that_stays_in_a_corner_is_not_reported():
    ranger = Ranger()
    for _ in range(30):
        ranger.range([Detection("car", 0.9, Box(400, 300, 500, 380))], CAMERA)
    assert ranger.warning is None


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("track", [False, True])
@pytest.mark.parametrize("camera", [CAMERA, replace(CAMERA, distortion=(-0.4,))])
def test_no_box_is_dropped(track, camera):
    boxes = [(nan,) * 4, (0, 0, inf, 9), (9, 9, 9, 9), (90, 90, 9, 9), (2000, 0, 2100, 50)]
    odd = [(-1e30, -1e30, 1e30, 1e30), IMAGE, (0, 10, 1280, 12), (0, 0, 2, 2)]
    given = [Detection("car", i / 100, Box(*box)) for i, box in enumerate(boxes + odd)]
    given += [seen("car", 0, 9), replace(seen("car", 3, 9), name="kite")]
    ranger = Ranger(RangerSettings(track=track, camera_height_m=1.2))
    found = ranger.range(given, camera, stamp_s=0.0)
    assert [each.score for each in found] == [each.score for each in given]
    assert all(isnan(each.depth_m) for each in (*found[: len(boxes)], found[-1]))
    assert found[-2].depth_m == pytest.approx(9, rel=0.1)


def test_a_depth_stays_and_rivals_get_their_own():
    car = seen("car", 0, 20)
    car = replace(car, position_m=(0.0, 0.0, 7.0), rivals=(replace(car, name="5"),))
    found = ranged(car, class_ids="coco80")
    assert found.depth_m == 7
    assert found.rivals[0].name == "bus" and found.rivals[0].depth_m > 30


def test_an_image_of_another_size_is_refused():
    with pytest.raises(CameraError):
        Ranger().range([], CAMERA, np.zeros((480, 640), np.uint8))


def test_boxes_alone_give_speeds_even_if_the_class_is_their_id():
    ranger = Ranger(RangerSettings(track=True, class_ids="coco80"))
    ranger.warm_up()
    for step in range(20):
        cars = seen("car", 0, 30 - 0.5 * step), seen("car", -6, 25)
        given = [replace(car, name="2", id="2") for car in cars]
        closing, steady = ranger.range(given, CAMERA, stamp_s=0.1 * step)
    assert closing.id != steady.id and ranger.warning is None
    assert closing.velocity_mps[2] == pytest.approx(-5, rel=0.15)
    assert closing.ttc_s == pytest.approx(20.5 / 5, rel=0.15)
    assert not steady.ttc_s < 10
    ranger.reset()
    assert isnan(ranger.range(given, CAMERA, stamp_s=2.0)[0].ttc_s)


def two_cars_with_ids(id_of):
    """The last results for a closing car and a parked one, whose order changes now and then."""
    ranger = Ranger(RangerSettings(track=True))
    for step in range(30):
        cars = [seen("car", 0, 30 - 0.5 * step), seen("car", -6, 25)]
        order = (1, 0) if step in (12, 13, 27) else (0, 1)
        given = [replace(cars[car], id=id_of(step, rank, car)) for rank, car in enumerate(order)]
        found = ranger.range(given, CAMERA, stamp_s=0.1 * step)
    return found, ranger.warning


@pytest.mark.parametrize(
    ("id_of", "cause"),
    [
        (lambda step, rank, car: str(2 * step + rank), "change from frame to frame"),
        (lambda step, rank, car: str(rank), "from one object to another"),
        (lambda step, rank, car: "-1", "repeat"),
    ],
    ids=["row number", "rank", "placeholder"],
)
def test_ids_that_are_no_tracks_give_what_no_ids_give(id_of, cause):
    (found, warning), (plain, _) = two_cars_with_ids(id_of), two_cars_with_ids(lambda *_: "")
    assert [replace(each, id="") for each in found] == [replace(each, id="") for each in plain]
    assert found[0].id != found[1].id and cause in warning


def test_a_trackers_ids_stay_although_it_renews_one():
    found, warning = two_cars_with_ids(lambda step, rank, car: f"car {car + 2 * car * (step > 9)}")
    assert ([each.id for each in found], warning) == (["car 0", "car 3"], None)


def test_the_ranger_loads_nothing_of_recognition():
    program = "import sys, familiar_depth_ros.ranger; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    layers = {name.split(".")[1] for name in modules if name.startswith("familiar_depth_ros.")}
    assert "ranging" in layers
    assert not layers & {"recognition", "alignment", "features", "categories", "silhouettes"}
