import cv2
import numpy as np
import pytest
from skimage import data

from familiar_depth_ros.alignment.comparison import CUES, measure_cues
from familiar_depth_ros.alignment.esm import align
from familiar_depth_ros.alignment.frame import Frame
from familiar_depth_ros.alignment.occlusion import hidden_sides
from familiar_depth_ros.alignment.patterns import COARSE, FINE, MEDIUM, Shapes, make_grids
from familiar_depth_ros.alignment.pyramid import TO_OPPONENT, make_pyramid, sample
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import Template

PICTURE = cv2.resize(data.astronaut()[:, :, ::-1], (120, 120), interpolation=cv2.INTER_AREA)
TRUE_WARP = np.array([[55.0, -14, 150], [16, 42, 110], [0.04, -0.03, 1]])
CORNERS = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1], [1, 1, 1, 1]])
NUDGE = np.array([[1.1, 0.08, 0.1], [-0.05, 0.93, -0.1], [-0.04, 0.03, 1]])


def pasted(picture):
    to_units = np.array([[1 / 60, 0, -59.5 / 60], [0, 1 / 60, -59.5 / 60], [0, 0, 1]])
    warp = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ TRUE_WARP @ to_units
    return cv2.warpPerspective(picture, warp, (300, 220), borderValue=(90, 120, 60))


def fitted(template, frame):
    """The worst corner's error in pixels, and the cues."""
    shapes = Shapes([template])
    grids, warps = make_grids([template], shapes), (TRUE_WARP @ NUDGE)[None]
    frame, template, planes = (make_pyramid(frame), grids), np.zeros(1, np.int32), np.array([3])
    for level in COARSE, MEDIUM, FINE:
        sides = hidden_sides(*frame, template, warps, planes)
        warps = align(*frame, template, warps, planes, sides, level, 8)
    cues = measure_cues(*frame, template, warps, planes, FINE)
    found, true = warps[0] @ CORNERS, TRUE_WARP @ CORNERS
    return abs(found[:2] / found[2] - true[:2] / true[2]).max(), dict(
        zip(CUES, cues[0], strict=True)
    )


@pytest.mark.parametrize("shape", [(2, 2), (8, 9), (37, 64), (120, 161)])
def test_the_levels_are_opencvs(shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    frame, expected = Frame(image), cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)
    for level in range(frame.last_level + 1):
        np.testing.assert_array_equal(frame.level(level), expected)
        expected = cv2.pyrDown(expected)


def test_samples_are_opencvs_bilinear_ones():
    xs, ys = np.random.default_rng(0).uniform(-10, 130, (2, 300)).astype(np.float32)
    seen = sample(make_pyramid(PICTURE), np.eye(3), np.float32(1), xs, ys)
    expected = cv2.remap(
        PICTURE, xs[None] - 0.5, ys[None] - 0.5, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    np.testing.assert_allclose(seen[:3].T, expected[0] @ TO_OPPONENT.T, atol=4)
    np.testing.assert_array_equal(seen[3], (abs(xs - 60) <= 60) & (abs(ys - 60) <= 60))


def test_a_warp_of_nans_samples_nothing():
    zeros = np.zeros(40, np.float32)
    seen = sample(make_pyramid(PICTURE), np.full((3, 3), np.nan), np.float32(1), zeros, zeros)
    assert not seen[3].any()


@pytest.mark.parametrize("gain, offset, hidden_px", [(1, 0, 0), (0.5, 30, 0), (1, 0, 125)])
def test_the_true_warp_is_found_in_other_light_and_behind_things(gain, offset, hidden_px):
    frame = (gain * pasted(PICTURE) + offset).astype(np.uint8)
    frame[:, :hidden_px] = 128
    error_px, cues = fitted(Template("", PICTURE, Box(0, 0, 120, 120)), frame)
    assert error_px < (2 if hidden_px else 0.6)
    assert cues["best_half_agreement"] > 0.85
    assert hidden_px or cues["log_gain"] == pytest.approx(np.log(gain), abs=0.1)


def test_a_silhouette_is_fitted_whatever_was_behind_it():
    photo = cv2.copyMakeBorder(PICTURE, 20, 20, 20, 20, cv2.BORDER_CONSTANT, value=(255, 0, 255))
    mask = np.pad(np.ones((120, 120), bool), 20)
    error_px, cues = fitted(Template("", photo, Box(20, 20, 140, 140), mask), pasted(PICTURE))
    assert error_px < 0.8
    assert cues["outline_agreement"] > 0.8


def test_another_picture_or_colour_shows_in_the_cues():
    template = Template("", PICTURE, Box(0, 0, 120, 120))
    assert fitted(template, pasted(PICTURE))[1]["hue_error"] < 0.02
    assert fitted(template, pasted(PICTURE[:, :, ::-1].copy()))[1]["hue_error"] > 0.1
    assert fitted(template, pasted(PICTURE[::-1].copy()))[1]["edge_agreement"] < 0.3


@pytest.mark.parametrize(
    ("covered", "direction"),
    [(np.s_[:0], (0, 0)), (np.s_[:, :40], (-1, 0)), (np.s_[80:], (0, 1))],
    ids=["none", "left", "bottom"],
)
def test_the_hidden_side_is_named(covered, direction):
    template, picture = Template("", PICTURE, Box(0, 0, 120, 120)), PICTURE // 2
    picture[covered] = 255
    frame = make_pyramid(pasted(picture)), make_grids([template], Shapes([template]))
    (side,) = hidden_sides(*frame, np.zeros(1, np.int32), TRUE_WARP[None], np.array([3]))
    assert np.sign(side.round(3)).tolist() == list(direction)
