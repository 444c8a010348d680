from math import inf, nan

import numpy as np
import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.drawing.overlay import colour_of, draw_detections, label_of
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.camera import Camera

BOX = Box(100, 100, 200, 180)
GREY = np.full((240, 320), 90, np.uint8)


def at(depth_m, sd_m=nan, box=BOX, name="mug", **more):
    return Detection(name, 0.9, box, (nan, nan, depth_m), (nan, nan, sd_m), **more)


@pytest.mark.parametrize(
    ("detection", "label"),
    [
        (at(1.234, 0.026, id="3"), "mug #3  1.23 ± 0.03 m"),
        (at(0.8, 0.001), "mug  0.80 ± 0.01 m"),
        (at(0.1234, 0.002), "mug  0.123 ± 0.002 m"),
        (at(42.44, 2.0), "mug  42.4 ± 2.0 m"),
        (at(2.0, relative_depth=1.5), "mug  2.00 m"),
        (at(nan, relative_depth=1.5), "mug  β 1.50"),
        (at(nan), "mug"),
        (at(8.0, velocity_mps=(3, 0, -4), ttc_s=2), "mug  8.00 m  5.0 m/s  TTC 2.0 s"),
        (at(8.0, velocity_mps=(0, 0, -0.01), ttc_s=800), "mug  8.00 m  0.01 m/s"),
        (at(80.0, velocity_mps=(0, 0, 9), velocity_sd_mps=(1, 1, 8)), "mug  80.0 m"),
        (at(nan, ttc_s=4), "mug  TTC 4.0 s"),
    ],
)
def test_labels(detection, label):
    assert label_of(detection) == label


def test_a_box_has_its_objects_colour_and_a_tag_above_it():
    image = np.dstack([GREY] * 3)
    drawn = draw_detections(image, [at(1.0, 0.1, name="café")])
    assert (image == 90).all()
    assert tuple(drawn[140, 100]) == tuple(drawn[179, 199]) == colour_of("café") != colour_of("mug")
    assert (drawn[105:175, 105:195] == 90).all()
    assert (drawn[180:] == 90).all()
    assert drawn[70:100, 100:150].max(axis=2).min() < 60  # The lettering.


def test_the_face_is_outlined_and_the_axes_turn_with_the_object():
    camera = Camera(320, 240, 300, 300, 149.5, 139.5)
    corners = (150, 100), (200, 140), (150, 180), (100, 140)
    turned = 0, 0, 0.7071, 0.7071  # x points down, and y to the left.
    posed = Detection("mug", 1, BOX, (0, 0, 1), orientation=turned, corners_px=corners)
    drawn = draw_detections(GREY, [posed], camera=camera)
    assert tuple(drawn[160, 174]) == pytest.approx(colour_of("mug"), abs=40)
    assert (drawn[165, 150].argmax(), drawn[140, 125].argmax()) == (2, 1)  # Red and green.
    assert (drawn[140, 175] == 90).all()
    assert (draw_detections(GREY, [posed])[165, 150] == 90).all()


def test_a_moving_objects_tag_has_a_third_line():
    still, moving = (draw_detections(GREY, [at(1.0, ttc_s=ttc_s)]) for ttc_s in (nan, 3))
    assert (moving[:100, 102] != 90).sum() > 1.3 * (still[:100, 102] != 90).sum()


def test_tags_of_one_place_do_not_hide_each_other():
    drawn = draw_detections(GREY, [at(1.0), at(1.0, name="can")])
    assert (tuple(drawn[99, 101]), tuple(drawn[180, 101])) == (colour_of("can"), colour_of("mug"))


def test_in_a_crowd_the_nearest_keeps_its_tag():
    nearest, crowd = at(1.0, name="zebra"), [at(9.0, name=f"a{index}") for index in range(20)]
    alone, among = (draw_detections(GREY, each) for each in ([nearest], [*crowd, nearest]))
    tag = (alone[:100] != 90).any(axis=2)
    assert np.array_equal(among[:100][tag], alone[:100][tag])


def test_the_depth_map_is_brighter_where_nearer_and_black_elsewhere():
    near, far = at(0.5, box=Box(20, 100, 120, 200)), at(4.0, box=Box(60, 50, 300, 220))
    drawn = draw_detections(GREY, [near, far], depth_map=True)[..., 0]
    assert drawn[150, 90] == drawn[150, 40] > drawn[150, 250] > drawn[235, 5] == 0


def test_a_mask_tints_the_silhouette_only():
    mask = np.zeros_like(GREY)
    mask[120:140, 120:140] = 255
    changed = draw_detections(GREY, [at(1.0)], mask=mask) != draw_detections(GREY, [at(1.0)])
    assert np.array_equal(changed.any(axis=2), mask > 0)


@pytest.mark.parametrize("depth_map", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (240, 320, 3)])
def test_any_box_can_be_drawn_on_any_frame(shape, depth_map):
    boxes = [Box(nan, 0, 5, 5), Box(5, 5, 5, 5), Box(-1e30, -1e30, 1e30, 1e30), Box(0, 0, inf, 9)]
    depths = [0, -1, inf, nan, 1e-300, 1e300]
    detections = [at(d, d, box, name) for box in boxes for d in depths for name in ("", "x\n" * 99)]
    pose = {"orientation": (0, 0.6, 0, 0.8), "corners_px": ((0, 0), (1e30, 9), (nan, 3))}
    detections += [Detection("", 1, box, (0, 0, d), **pose) for box in boxes for d in depths]
    camera = Camera(320, 240, 300, 300, 160, 120)
    drawn = draw_detections(np.zeros(shape, np.uint8), detections, depth_map, camera=camera)
    assert drawn.shape == (*shape[:2], 3)
    assert drawn.any()
