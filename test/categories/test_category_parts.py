"""Each numerical part of the category model against a slow, obvious version."""

import cv2
import numpy as np
import pytest
from scipy import ndimage, optimize, signal

from familiar_depth_ros.categories.calibration import fit_platt, fit_sharpness
from familiar_depth_ros.categories.classifier import Classifier
from familiar_depth_ros.categories.hog import CELL_PX, CHANNELS, gradient_cells
from familiar_depth_ros.categories.levels import Levels, dehazed
from familiar_depth_ros.categories.mosaic import make_mosaic
from familiar_depth_ros.categories.proportions import Proportions
from familiar_depth_ros.categories.scan import Filter, correlate, scan
from familiar_depth_ros.categories.svm import fit_kernel, fit_linear
from familiar_depth_ros.categories.tints import learn_tints
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import FamiliarObject, Template


@pytest.fixture
def random():
    return np.random.default_rng(0)


def texture(random, height, width):
    smooth = cv2.GaussianBlur(random.normal(size=(height, width)), (0, 0), 2.5)
    return cv2.normalize(smooth, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def obvious_cells(image):
    image = image.astype(float)
    dx, dy = image[1:-1, 2:] - image[1:-1, :-2], image[2:, 1:-1] - image[:-2, 1:-1]
    directions = np.radians(np.arange(0, 360, 30))[:, None, None]
    least = np.cos(np.radians(1.15 * 30))
    shares = np.maximum(np.cos(np.arctan2(dy, dx) - directions) - least, 0) / (1 - least)
    down, across = (
        np.maximum(1 - np.abs((np.arange(n) + 0.5) / CELL_PX - 0.5 - np.c_[: n // CELL_PX]), 0)
        for n in dx.shape
    )
    signed = down @ (shares * np.hypot(dx, dy)) @ across.T / CELL_PX**2
    unsigned = signed[:6] + signed[6:]
    blur = np.outer([1, 2, 1], [1, 2, 1]) / 16
    energy = ndimage.convolve((unsigned**2).sum(axis=0), blur, mode="nearest")
    return np.sqrt(np.minimum(np.concatenate([signed, unsigned]) / np.sqrt(energy + 4), 0.7))


@pytest.mark.parametrize("shape", [(42, 42), (39, 76), (7, 9)])
def test_gradient_cells_equal_the_obvious_version(random, shape):
    image = texture(random, *shape)
    assert gradient_cells(image) == pytest.approx(obvious_cells(image), abs=2e-3)


@pytest.mark.parametrize("shape", [(40, 70), (6, 9)])
def test_correlation_equals_scipys(random, shape):
    cells = random.random((CHANNELS, *shape), np.float32)
    weights = random.standard_normal((CHANNELS, 6, 9), np.float32)
    expected = signal.correlate(cells, weights, "valid")[0]
    assert correlate(cells, weights) == pytest.approx(expected, abs=1e-3)


def test_a_box_is_described_as_the_scan_sees_it(random):
    levels = Levels(texture(random, 160, 200))
    described = levels.describe(levels.boxes_of(2, np.array([[3, 4, 13, 12]])), 8, 10)[0]
    # The cells at the rim differ, since they have no neighbours in a description.
    assert described[:, 2:-2, 2:-2] == pytest.approx(levels.cells(2)[:, 6:10, 5:11], abs=0.02)


def test_only_a_haze_is_taken_off_a_frame(random):
    clear = texture(random, 80, 80) // 2
    clear[:8] = 0
    assert np.array_equal(dehazed(clear), clear)
    assert np.array_equal(dehazed(clear + 100), clear + 16)
    assert dehazed(np.full((9, 9, 3), 200, np.uint8)).min() > 60


def test_the_scan_finds_the_window_that_a_filter_was_cut_from(random):
    levels = Levels(texture(random, 200, 260))
    window = levels.cells(5)[:, 3:9, 7:15]
    weights = window - window.mean(axis=(1, 2), keepdims=True)
    boxes = scan(levels, [Filter(weights, -0.8 * float((weights * window).sum()))], 10)
    assert boxes == pytest.approx(levels.boxes_of(5, np.array([[7, 3, 15, 9]])))


def test_both_machines_reach_the_minimum_of_their_loss(random):
    features = random.standard_normal((200, 5), np.float32)
    positive = features @ np.arange(5) + random.normal(0, 2, 200) > 1
    features -= features.mean(axis=0)
    signs, cost = np.where(positive, 1, -1), 0.05

    def loss(w):
        return w @ w / 2 + cost * (np.maximum(1 - signs * (features @ w[1:] + w[0]), 0) ** 2).sum()

    best = optimize.minimize(loss, np.zeros(6)).x
    weights, bias = fit_linear(features, positive, cost)
    assert [bias, *weights] == pytest.approx(best, abs=0.005)
    dual = fit_kernel(features @ features.T, positive, np.ones(200, bool), cost)
    assert [dual.sum(), *(dual @ features)] == pytest.approx(best, abs=0.005)


def test_an_example_that_is_held_out_has_no_say(random):
    features = random.standard_normal((40, 3), np.float32)
    used = np.arange(40) < 30
    dual = fit_kernel(features @ features.T, features[:, 0] > 0, used, 1.0)
    assert dual[used].any()
    assert not dual[~used].any()


def test_calibration_recovers_the_odds_that_made_the_labels(random):
    margins = random.normal(0, 0.5, 8000)
    positive = random.random(8000) < 1 / (1 + np.exp(-(4 * margins - 1)))
    assert fit_platt(margins, positive, np.ones(8000)) == pytest.approx((4, -1), abs=0.3)
    margins = random.normal(size=(4000, 3))
    labels = (2 * margins + random.gumbel(size=margins.shape)).argmax(axis=1)
    assert fit_sharpness(margins, labels) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("shapes", "stock_share"),
    [([], 1), ([(1, 1), (800, 3), (3, 800)], 1), ([(600, 800)], 0.67), ([(600, 800)] * 30, 0)],
)
def test_the_mosaic_is_about_as_large_for_any_backgrounds(shapes, stock_share):
    mosaic, share = make_mosaic([np.zeros(shape, np.uint8) for shape in shapes])
    assert 1.2e6 < mosaic.size < 3e6
    assert share == pytest.approx(stock_share, abs=0.05)


def plain(colour, width_px=40):
    return Template("", np.full((40, width_px, 3), colour, np.uint8), Box(0, 0, width_px, 40))


def test_only_a_tint_of_the_backgrounds_counts_against_a_box(random):
    bluish, warm, red, green = (130, 110, 95), (95, 110, 130), (40, 40, 200), (70, 110, 80)
    tints = learn_tints([plain(bluish)] * 30, [plain(green).image], random)
    usual, at_dusk, unseen, leafy, grey = (
        tints.weigh(plain(colour).image, np.array([[0.0, 0, 40, 40]]))[0]
        for colour in (bluish, warm, red, green, 100)
    )
    assert (at_dusk, unseen) == pytest.approx((usual, usual), abs=0.01)
    assert leafy < grey == 0 < usual
    assert learn_tints([plain(100)], [plain(green).image], random) is None


def test_a_box_of_unseen_proportions_is_unlikely_unless_the_edge_cuts_it():
    wide = FamiliarObject("wide", tuple(plain(0, width) for width in range(50, 100, 5)), True)
    boxes = np.array([[10.0, 10, 80, 50], [10, 10, 40, 50], [10, 10, 190, 50], [0, 10, 30, 50]])
    usual, narrow, long, cut = Proportions([wide]).likelihoods(boxes, (640, 480))[:, 0]
    assert usual == cut == 1
    assert max(narrow, long) < 0.1


def test_a_stored_classifier_keeps_the_kernel_that_it_was_fitted_with():
    axes = np.zeros((4, CHANNELS * 16, 1), np.float32)
    stored = Classifier(axes, np.full((4, 1, 1), 0.5, np.float32), np.ones((1, 2)), np.zeros(2))
    log_odds, _ = stored.weigh(np.zeros((1, CHANNELS, 8, 8), np.float32))
    assert log_odds == pytest.approx([np.exp(-(0.5**2) / 0.5)])
