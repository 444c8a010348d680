from math import atan2, atanh, cos, exp, log, tanh

import cv2
import numpy as np
import pytest
from skimage import data

from familiar_depth_ros.alignment.comparison import CUES, compare
from familiar_depth_ros.alignment.evidence import LEVEL_NAMES, TERMS, network, terms
from familiar_depth_ros.alignment.patterns import FINE, Shapes, make_grids
from familiar_depth_ros.alignment.pyramid import TO_OPPONENT
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.warps import jacobians
from familiar_depth_ros.objects import Template

PICTURE = cv2.resize(data.astronaut()[:, :, ::-1], (120, 120), interpolation=cv2.INTER_AREA)


def grids_of(picture, **facts):
    templates = [Template("", picture, Box(0, 0, *picture.shape[1::-1]), **facts)]
    return make_grids(templates, Shapes(templates))


def slow_terms(cue, warp, support, flat):
    def fisher(value):
        return atanh(np.clip(value, -0.2, 0.97))

    linear = jacobians(warp)
    long, short = np.linalg.svd(linear)[1]
    size_px, contrast = (long * short) ** 0.5, cue["log_gain"] - cue["log_brightness"]
    turn = np.matmul(*np.linalg.svd(linear)[::2])
    values = dict(cue)
    for name in "correlation", "edge_agreement", "best_half_agreement", "worst_half_agreement":
        values[name] = fisher(cue[name])
    for name in "warm_cast", "green_cast", "log_brightness":
        values[name] = abs(cue[name])
    for name in "balanced_colour_error", "balanced_hue_error", "hue_error":
        values[name] = cue[name] / (0.15 + cue["saturation"])
    values.update(
        colour_correlation=fisher(cue["correlation"]) - fisher(cue["luma_correlation"]),
        contrast_rise=max(contrast, 0),
        contrast_fall=max(-contrast, 0),
        log_size=log(min(size_px, 32)),
        log_zoom=log(np.clip(size_px / 60, 1, 3)),
        stretch=log((long / short + short / long) / 2),
        uprightness=cos(atan2(turn[1, 0], turn[0, 0])),
        log_support=log(min(support, 3) + 0.02),
        grey=0,
        flat=flat,
        flat_edges=flat * values["best_half_agreement"],
    )
    return [values[name] for name in TERMS]


@pytest.mark.parametrize("flat", [False, True])
def test_terms_and_odds_are_those_of_a_slow_version(flat):
    random, count = np.random.default_rng(0), 30
    cues = random.uniform(-0.4, 1, (count, len(CUES))).astype(np.float32)
    cues[:, CUES.index("saturation")] = random.uniform(0, 1, count)
    warps = np.eye(3) + random.normal(0, 0.2, (count, 3, 3)) * [[1], [1], [0.1]]
    warps[:, :2] *= random.uniform(8, 250, (count, 1, 1))
    warps[:, 2, 2], supports = 1, random.uniform(0, 5, count)
    grids = grids_of(PICTURE, face_size_m=(0.1, 0.1) if flat else None)
    values = terms(grids, np.array([3]), np.zeros(count, np.int32), warps, supports, cues)
    weights, biases, gains = network(FINE)
    for n, odds in enumerate(network(FINE).log_odds(values)):
        slow = slow_terms(dict(zip(CUES, cues[n], strict=True)), warps[n], supports[n], flat)
        np.testing.assert_allclose(values[n], slow, atol=1e-4)
        direct, *hidden = np.dot(slow, weights) + biases
        assert odds == pytest.approx(direct + np.dot(list(map(tanh, hidden)), gains), abs=0.01)


@pytest.mark.parametrize("level", LEVEL_NAMES)
def test_better_agreement_never_lowers_the_odds(level):
    weights, _, gains = network(level)
    assert (weights * np.array(list(TERMS.values()))[:, None] >= 0).all() and (gains >= 0).all()


def test_a_fit_that_has_collapsed_or_turned_over_has_no_chance():
    warps = np.array([np.zeros((3, 3)), np.diag([-30.0, 30, 1]), np.full((3, 3), np.nan)])
    cues = np.full((3, len(CUES)), 0.9, np.float32)
    values = terms(grids_of(PICTURE), np.array([3]), np.zeros(3, np.int32), warps, np.ones(3), cues)
    assert (network(FINE).log_odds(values) == -np.inf).all()


def compared(change):
    """The cues of the picture's pattern with its own (rows, columns, 3) BGR after `change`."""
    grids = grids_of(PICTURE)
    start, columns, rows = grids.layout[0, FINE]
    pattern = grids.planes[start : start + 5 * rows * columns].reshape(5, -1)
    colours = change((pattern[:3].T @ np.linalg.inv(TO_OPPONENT).T).reshape(rows, columns, 3))
    seen, cues = np.ones((4, rows * columns), np.float32), np.zeros(len(CUES), np.float32)
    seen[:3] = TO_OPPONENT @ colours.reshape(-1, 3).T
    compare(pattern, columns, seen, 3, cues)
    return dict(zip(CUES, cues, strict=True))


def test_another_light_is_a_cast_and_no_other_colour():
    cues = compared(lambda colours: colours * (exp(-0.25), 1, exp(0.25)))
    assert cues["warm_cast"] == pytest.approx(0.5, abs=0.1) and abs(cues["green_cast"]) < 0.03
    assert cues["balanced_colour_error"] < cues["colour_error"] / 5


def test_a_hidden_side_spoils_only_one_half():
    cues = compared(lambda colours: np.where(np.arange(len(colours))[:, None] < 15, 128, colours))
    assert cues["best_half_agreement"] > 0.95 and cues["worst_half_agreement"] < 0.6
    assert 0.2 < cues["missing_edges"] < 0.6 and cues["extra_edges"] < 0.1
