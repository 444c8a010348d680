import cv2
import numpy as np
import pytest
from drives import picture

from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.tracking.patches import IntegralImage

BOX = Box(180.3, 110.6, 300.3, 210.6)


def matched(first, second, box=BOX, expected=BOX):
    patches = IntegralImage(first).cut(np.array([box]))
    return [part[0] for part in IntegralImage(second).match(patches, np.array([expected]))]


@pytest.mark.parametrize("growth", [0.9, 1.0, 1.01, 1.12])
@pytest.mark.parametrize("shift_px", [(0.3, -0.2), (48, -35)])
def test_shift_and_growth_are_found_in_other_light(growth, shift_px):
    moved = BOX.enlarged(growth).shifted(*shift_px)
    box, correlation, sd = matched(picture(BOX), picture(moved, seed=1) // 2 + 30)
    assert box == pytest.approx(moved, abs=0.2)
    assert abs((box[3] - box[1]) / moved.height - 1) < 2 * sd + 0.0005 < 0.01
    assert correlation > 0.97


def test_a_turn_about_the_vertical_is_no_growth():
    narrower = Box(BOX.x0 + 3, BOX.y0, BOX.x1 - 3, BOX.y1)
    box, _, _ = matched(picture(BOX), picture(narrower, seed=1))
    assert box[3] - box[1] == pytest.approx(BOX.height, rel=0.002)


def test_what_leaves_the_image_is_found_by_the_rest():
    box, moved = BOX.shifted(-175, 0), BOX.shifted(-215, 0).enlarged(1.03)
    assert matched(picture(box), picture(moved), box, box)[0] == pytest.approx(moved, abs=0.5)


def test_a_blank_frame_and_a_box_outside_match_nothing():
    for image, box in (0 * picture(), BOX), (picture(BOX), BOX.shifted(900, -900)):
        assert abs(matched(picture(BOX), image, expected=box)[1]) < 0.1


def test_a_huge_white_frame_does_not_overflow():
    first, second = np.full((2, 3000, 4000), 255, np.uint8)
    box, view = Box(*(np.array(BOX) * 2 + (3000, 2300) * 2)), cv2.resize(picture(BOX), (960, 640))
    first[2300:2940, 3000:3960] = second[2310:2950, 3020:3980] = view
    assert matched(first, second, box, box)[0] == pytest.approx(box.shifted(20, 10), abs=1)
