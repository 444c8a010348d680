import numpy as np
import pytest

from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.suppression import explained_away, pairwise_iou, suppress


def random_boxes(random, count):
    corners = random.uniform(0, 60, (count, 2))
    return np.hstack([corners, corners + random.uniform(20, 50, (count, 2))])


def test_overlaps_equal_those_of_single_boxes():
    boxes = random_boxes(np.random.default_rng(0), 20)
    expected = [[Box(*a).iou(Box(*b)) for b in boxes[:7]] for a in boxes]
    np.testing.assert_allclose(pairwise_iou(boxes, boxes[:7]), expected)


@pytest.mark.parametrize("seed", range(5))
def test_suppression_equals_the_obvious_loop(seed):
    random = np.random.default_rng(seed)
    boxes, scores, groups = random_boxes(random, 80), random.random(80), random.integers(2, size=80)
    expected, kept = np.empty(80, int), []
    for box in np.argsort(-scores):
        rivals = (k for k in kept if groups[k] == groups[box])
        expected[box] = next(
            (k for k in rivals if Box(*boxes[k]).iou(Box(*boxes[box])) >= 0.4), box
        )
        if expected[box] == box:
            kept.append(box)
    np.testing.assert_array_equal(suppress(boxes, scores, groups, 0.4, 80), expected)


def test_only_the_strongest_survive_a_limit():
    boxes = np.array([[x, 0, x + 5, 5] for x in (0, 10, 20)], float)
    assert suppress(boxes, np.array([0.5, 0.1, 0.9]), np.zeros(3, int), 0.5, 2).tolist() == [
        0,
        -1,
        2,
    ]


def test_a_box_is_right_only_if_the_strongest_at_its_place_is_wrong():
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [30, 0, 40, 10]], float)
    scores = explained_away(boxes, np.array([0.6, 0.9, 0.5]), 0.5, 3)
    np.testing.assert_allclose(scores, [0.06, 0.9, 0.5])
