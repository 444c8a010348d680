from dataclasses import replace

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import FamiliarObject, Template
from familiar_depth_ros.silhouettes import colours
from familiar_depth_ros.silhouettes.appearance import pattern_counts
from familiar_depth_ros.silhouettes.exemplars import exemplar_window, exemplars_of
from familiar_depth_ros.silhouettes.features import Measurements, Measurer
from familiar_depth_ros.silhouettes.gallery import Gallery, Guess, Patch
from familiar_depth_ros.silhouettes.model import Feature, SilhouetteModel
from familiar_depth_ros.silhouettes.shapes import shape_vector

RED, BLUE, GRASS = (30, 30, 200), (200, 60, 30), (60, 150, 80)
BOX = Box(30, 30, 90, 90)
THETA = SilhouetteModel().theta


def wedge(colour, mirrored=False):
    """A noisy triangle on grass, and its mask."""
    mask = cv2.fillPoly(
        np.zeros((120, 120), np.uint8), [np.int32([(30, 30), (30, 89), (89, 89)])], 1
    )
    mask = (mask[:, ::-1] if mirrored else mask) > 0
    noise = np.random.default_rng(0).normal(0, 4, (120, 120, 3))
    return (np.where(mask[..., None], colour, GRASS) + noise).astype(np.uint8), mask


def exemplars(*paints, name="wedge", masked=True):
    pictures = map(wedge, paints)
    templates = tuple(Template("", im, BOX, mask if masked else None) for im, mask in pictures)
    return exemplars_of(FamiliarObject(name, templates), [np.zeros((8, 8, 3), np.uint8)], None)


def agreement(a, b):
    return (a & b).sum() / (a | b).sum()


def test_histograms_have_4096_smoothed_bins():
    bins = colours.colour_bins(np.full((4, 4, 3), RED, np.uint8))
    shares = colours.histogram(bins)
    assert shares.shape == (4096,) and shares.sum() == pytest.approx(1)
    assert shares.argmax() == bins[0, 0] and shares.max() < 0.5
    np.testing.assert_allclose(np.exp(colours.log_table([shares, 0 * shares])).sum(0), 1, rtol=1e-3)


def test_divergences_and_likelihoods_equal_their_formulas():
    random = np.random.default_rng(0)
    bins, labels = random.integers(4096, size=(3, 12, 12)), random.integers(5, size=(12, 12))
    shares, *others = map(colours.histogram, bins)
    table, seen = colours.log_table(others), shares > 0
    expected = shares[seen] @ (np.log(shares[seen, None]) - table[seen])
    np.testing.assert_allclose(colours.divergences(shares, table), expected, rtol=1e-3)
    sums = [table[bins[0][labels == label]].sum(axis=0) / 144 for label in range(5)]
    np.testing.assert_allclose(colours.log_likelihoods(bins[0], labels, 5, table), sums, rtol=1e-4)


def test_the_shape_vector_equals_a_count_of_pixels_and_edges():
    silhouette = np.zeros((64, 64), bool)
    silhouette[10:50, 5:45] = np.tri(40, dtype=bool)
    expected = np.zeros((5, 10, 10))
    for y, x in np.argwhere(silhouette):
        outside = ~silhouette[[y - 1, y + 1, y, y], [x, x, x - 1, x + 1]]
        expected[:, (y - 10) // 4, (x - 5) // 4] += [1 / 16, *outside]
    expected[1:] /= expected[1:].sum()
    expected = expected.ravel() / np.linalg.norm(expected)
    np.testing.assert_allclose(shape_vector(silhouette), expected, atol=1e-6)
    assert not shape_vector(np.zeros((64, 64), bool)).any()


def test_texture_patterns_equal_an_obvious_count():
    grey = np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)
    neighbours = np.array([grey[:-2, 1:-1], grey[2:, 1:-1], grey[1:-1, :-2], grey[1:-1, 2:]], int)
    digits = np.digitize(neighbours - grey[1:-1, 1:-1], [-40.5, 40.5])
    patterns = np.tensordot([27, 9, 3, 1], digits, 1)
    expected = [np.bincount(p.ravel(), minlength=81) for p in (patterns, patterns[3:-3, 3:-3])]
    np.testing.assert_array_equal(pattern_counts(grey, 40), expected)


def test_grabcut_finds_the_silhouette_of_a_template_without_a_mask():
    assert agreement(exemplars(RED, masked=False).silhouettes, exemplars(RED).silhouettes) > 0.85


def test_where_grabcut_finds_nothing_the_silhouette_is_the_box():
    found = exemplars(GRASS, masked=False)
    assert agreement(found.silhouettes[0], exemplar_window(found.windows[0]).inside) > 0.7


def measure(image, *detections):
    model = SilhouetteModel((exemplars(RED, name="red"), exemplars(BLUE, name="blue")))
    return Measurer(model, 100).measure(image, detections)


def test_every_colour_feature_prefers_the_right_name():
    right, wrong = measure(wedge(RED)[0], *(Detection(n, 0.5, BOX) for n in ("red", "blue"))).rows
    for feature in Feature.OBJECT_COLOUR, Feature.BOX_COLOUR, Feature.RIVAL_COLOUR:
        assert right[feature] > wrong[feature] + 0.5
    assert right[Feature.BACKGROUND_COLOUR] > -0.2
    assert right[Feature.SALIENCY] > 1


def test_a_mirrored_silhouette_has_the_right_shape():
    row = measure(wedge(RED, mirrored=True)[0], Detection("red", 0.5, BOX)).rows[0]
    assert row[Feature.SHAPE] > 0.98 and row[Feature.FIT] > 0.85


def test_a_grey_frame_has_a_shape_and_no_colour_features():
    grey = cv2.cvtColor(wedge(RED)[0], cv2.COLOR_BGR2GRAY)
    for image in grey, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR):
        row = measure(image, Detection("red", 0.5, BOX)).rows[0]
        assert np.flatnonzero(np.isfinite(row)).tolist() == [Feature.SHAPE, Feature.FIT]
        assert row[Feature.SHAPE] > 0.95


def test_the_latent_index_picks_one_individual_and_never_one_that_is_held_out():
    entry = exemplars(RED, BLUE)
    gallery, patch = Gallery([entry]), Patch(exemplar_window(entry.windows[1]), grey=False)
    silhouette, matched = gallery.compare(patch, Guess(0), THETA)
    assert agreement(silhouette, entry.silhouettes[1]) > 0.9
    assert matched[Feature.OBJECT_COLOUR] > -0.2
    held_out = Guess(0, (0, 1))
    assert gallery.field(patch, held_out).objects.shape[1] == 1
    unmatched = gallery.compare(patch, held_out, THETA)[1]
    assert unmatched[Feature.OBJECT_COLOUR] < -2 and unmatched[Feature.BOX_COLOUR] < 0.3


def test_a_box_under_a_stronger_one_of_its_name_skips_the_crf():
    best = Detection("red", 0.9, BOX)
    near, far = (replace(best, score=0.5, box=BOX.enlarged(factor)) for factor in (1.1, 1.15))
    measured = measure(wedge(RED)[0], near, best, far, replace(near, name="blue"))
    assert measured.sources.tolist() == [0, 0, 1, 2]


def test_a_box_takes_the_best_of_the_papers_features_from_silhouettes_that_match_above_alpha():
    rows = np.repeat([[1.0], [2.0]], len(Feature), axis=1)
    rows[1, Feature.SALIENCY] = 0
    measured = Measurements(rows, [], np.array([0, 1, -1]), np.array([[0, 1]]), np.array([0.7]))
    np.testing.assert_array_equal(measured.features(np.full(3, 0.8))[:2], rows)
    features = measured.features(np.full(3, 0.6))
    assert features[0, :5].tolist() == [2, 2, 1, 2, 1]
    assert np.isnan(features[2]).all()
