"""The search over slants and its parts, against slow and obvious versions."""

import numpy as np
import pytest

from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.rotations import from_rotation_vector
from familiar_depth_ros.objects import Template
from familiar_depth_ros.pose.implied_photo import straighten, weigh_photo
from familiar_depth_ros.pose.photo_clues import CLUES, read_clues
from familiar_depth_ros.pose.slant import _SLANT_COST, estimate_log_range, weigh_slopes


def clues_of(count):
    image, box = np.zeros((100, 100, 3), np.uint8), Box(0, 0, 100, 100)
    template = Template("", image, box, metres_per_px=0.002, distance_m=1.0, bearing=(0, 0))
    return np.array([read_clues(template, np.diag([50.0, 50, 1]))] * count, CLUES)


def foreshortening(turn):
    """(2, 2): from a face to its picture, seen from afar."""
    return from_rotation_vector(turn)[:2, :2]


def metric_of(turn, scale=1.0):
    to_face = scale * np.linalg.inv(foreshortening(turn))
    form = to_face.T @ to_face
    return form[0, 0], form[0, 1], form[1, 1]


@pytest.mark.parametrize("turn", [(0.6, 0, 0), (0.3, -0.8, 1.0), (-0.2, 0.1, 2.5)])
def test_straightening_recovers_the_scale_and_the_planes_slope(turn):
    least, cosine, slope = straighten(metric_of(turn, 0.3))
    normal = from_rotation_vector(turn)[:, 2]
    assert least == pytest.approx(0.3)
    assert cosine == pytest.approx(normal[2])
    assert np.outer(slope, slope) == pytest.approx(
        np.outer(normal[:2], normal[:2]) / normal[2] ** 2
    )


def test_a_photo_is_likeliest_when_its_perspective_is_that_of_its_slant():
    clues, slants = clues_of(1)[0], np.linspace(0, 1.2, 61)
    perspective = np.tan(0.7) * clues["angular_size"], 0.0
    likelihoods = [
        weigh_photo(metric_of((0, each, 0)), perspective, 0.0, clues)[0] for each in slants
    ]
    assert slants[np.argmax(likelihoods)] == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_the_refined_grid_gives_what_a_dense_one_does(seed):
    random = np.random.default_rng(seed)
    seen, *shown = (foreshortening(random.uniform(-0.6, 0.6, 3)) for _ in range(3))
    jacobians = np.array([0.05 * seen @ np.linalg.inv(each) for each in shown])
    fits = jacobians, np.zeros((2, 2)), np.full(2, 0.1), np.full(2, 0.6), clues_of(2)
    tilts = np.radians(np.mgrid[-78:79, -78:79].reshape(2, -1).T + 0.25)
    slants = np.hypot(*tilts.T)[:, None]
    slopes = np.hstack([tilts * np.tan(slants) / slants, abs(np.cos(slants)) ** _SLANT_COST])
    slopes = slopes[slants[:, 0] < np.radians(78)].T.copy()
    total, first, second = weigh_slopes(slopes, *fits).sum(1)
    mean, sd = estimate_log_range(*fits)
    assert mean == pytest.approx(first / total, abs=0.1 * sd)
    assert sd == pytest.approx(np.sqrt(second / total - (first / total) ** 2), rel=0.1)
