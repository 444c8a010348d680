"""The rendered scene agrees with its own truth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from familiar_depth_ros.demo.props import Prop, demo_props, plain
from familiar_depth_ros.demo.rendering import Placement
from familiar_depth_ros.demo.scene import (
    FRAME_COUNT,
    demo_camera,
    demo_shot,
    on_table,
    placed,
    render,
)

CARD = Prop("card", (0.3, 0.2, 0.0), plain((255, 0, 255)))
BARREL = replace(demo_camera(), distortion_model="plumb_bob", distortion=(-0.2, 0.05, 0, 0, 0))


def magenta(image):
    """How much of each pixel the card covers, roughly."""
    blue, green, red = cv2.split(image.astype(float))
    return np.clip((np.minimum(blue, red) - green) / 255, 0, 1)


def test_a_facing_card_follows_the_pinhole_equations():
    shot = render([placed(CARD, (0.1, -0.05, 1.5))], noise=0)
    (true,) = shot.truth
    assert true.position_m == pytest.approx((0.1, -0.05, 1.5))
    assert true.box == pytest.approx((302.5, 187.5, 407.5, 257.5))
    rows, columns = np.nonzero(magenta(shot.image) > 0.3)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx(true.box.centre, abs=0.1)


@pytest.mark.parametrize("camera", [demo_camera(), demo_camera((1280, 720)), BARREL])
def test_the_true_box_is_where_the_pixels_are(camera):
    item = placed(CARD, (0.3, 0.1, 1.0), yaw_deg=35, roll_deg=20)
    shot = render([item], camera, Placement((0.05, 0, 0), yaw_deg=3, pitch_deg=-2), noise=0)
    x, y, width, height = cv2.boundingRect((magenta(shot.image) > 0.3).astype(np.uint8))
    assert shot.image.shape == (camera.height_px, camera.width_px, 3)
    assert shot.truth[0].box == pytest.approx((x, y, x + width, y + height), abs=1.5)


def test_the_nearer_object_hides_the_further():
    shot = render([placed(CARD, (0, 0.2, 1.0)), on_table("cat_food", 0, 1.3)], noise=0)
    x, y = shot.truth[1].box.centre
    assert magenta(shot.image)[int(y), int(x)] > 0.99


def test_what_is_out_of_view_has_no_truth():
    assert render([placed(CARD, (0, 0, -1)), placed(CARD, (3, 0, 1))]).truth == ()


def test_the_demo_shows_all_four_objects_throughout():
    for index in range(0, FRAME_COUNT, 9):
        truth = demo_shot(index, (160, 120)).truth
        assert [true.name for true in truth] == list(demo_props())


def test_a_frame_is_the_same_every_time():
    assert np.array_equal(demo_shot(3).image, demo_shot(3).image)
