import tracemalloc

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from familiar_depth_ros import DetectorSettings
from familiar_depth_ros.features import mklr_fit
from familiar_depth_ros.features.mklr import Mklr
from familiar_depth_ros.features.mklr_fit import fit_coefficients, incomplete_cholesky, softmax


def blobs(count, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(count, dtype=np.int32) % 3
    points = random.uniform(90, 110, (3, 128))[labels] + random.normal(0, 12, (count, 128))
    return points.astype(np.uint8), labels


def gram(first, second, squared_width):
    return np.exp(-((first[:, None].astype(float) - second) ** 2).sum(2) / squared_width)


def dense_fit(points, labels, squared_widths):
    """The latent values at the optimum, by a general optimiser on the full kernel matrices."""
    kernels = np.array([gram(points, points, w) + mklr_fit.BIAS_KERNEL for w in squared_widths])
    roots, wanted = np.linalg.cholesky(kernels), np.eye(3)[labels].T

    def objective(flat):
        latent = np.einsum("cij,cj->ci", roots, flat.reshape(3, -1))
        loss = logsumexp(latent, 0).sum() - (wanted * latent).sum()
        slope = np.einsum("cij,ci->cj", roots, softmax(latent, 0) - wanted).ravel()
        penalty = mklr_fit.REGULARISATION
        return loss + penalty / 2 * flat @ flat, slope + penalty * flat

    best = minimize(objective, np.zeros(wanted.size), jac=True, options={"gtol": 1e-8}).x
    return np.einsum("cij,cj->ic", roots, best.reshape(3, -1))


def test_at_full_rank_the_fit_is_the_dense_fit():
    points, labels = blobs(60)
    widths = np.array([20e3, 30e3, 30e3], np.float32)
    alphas, biases = fit_coefficients(points, labels, widths, rank=60, tolerance=1e-5)
    latent = np.column_stack(
        [gram(points, points, w) @ a for w, a in zip(widths, alphas.T, strict=True)]
    )
    np.testing.assert_allclose(latent + biases, dense_fit(points, labels, widths), atol=0.05)


def test_at_low_rank_every_feature_keeps_a_coefficient_for_its_class():
    points, labels = blobs(300)
    alphas, _ = fit_coefficients(
        points, labels, np.full(3, 8e3, np.float32), rank=8, tolerance=1e-5
    )
    assert (alphas[np.arange(300), labels] > 0).all()


@pytest.mark.parametrize("rank", [5, 40, 100])
def test_the_factor_and_its_diagonal_bound_the_kernel(rank):
    points = np.tile(blobs(40)[0], (2, 1))
    factor, diagonal = incomplete_cholesky(points.astype(np.float32), 30e3, rank)
    rest = gram(points, points, 30e3) - factor.T @ factor
    np.testing.assert_allclose(np.diag(rest), diagonal, atol=1e-3)
    assert np.linalg.eigvalsh(rest).min() > -1e-3
    assert len(factor) <= rank
    assert rank < 100 or abs(rest).max() < 2e-3


def test_the_strongest_term_is_that_of_equation_4():
    (points, labels), queries = blobs(18), blobs(48)[0][18:]
    classifier = Mklr.fit(points, labels, 4)
    prediction = classifier.predict(queries)
    np.testing.assert_allclose(
        prediction.probabilities, classifier.full_probabilities(queries), atol=1e-4
    )
    for query, likeliest, strongest in zip(
        queries, prediction.probabilities.argmax(1), classifier.strongest(prediction), strict=True
    ):
        kernels = gram(query[None], points, classifier.squared_widths[likeliest])[0]
        best = (classifier.coefficients[:, likeliest] * kernels).argmax()
        assert strongest == (best if labels[best] == likeliest else -1)


def test_the_trees_order_changes_only_the_features_numbers():
    (points, labels), queries = blobs(300), blobs(330)[0][300:]
    classifier = Mklr.fit(points, labels, 3)
    before, after = classifier.predict(queries), classifier.in_tree_order().predict(queries)
    np.testing.assert_array_equal(after.probabilities, before.probabilities)
    np.testing.assert_array_equal(classifier.tree.indices[after.neighbours], before.neighbours)


def test_a_tighter_class_gets_a_narrower_kernel():
    points, labels = blobs(300)
    points[labels == 0] //= 3
    widths = Mklr.fit(points, labels, 3).squared_widths
    assert widths[0] < widths[1] == widths[2]


def test_twenty_neighbours_give_the_label_of_the_full_sums(demo_model):
    whole = demo_model.database.classifier
    points, labels = whole.tree.points, whole.labels[whole.tree.indices]
    held_out = np.random.default_rng(0).random(len(points)) < 0.1
    classifier = Mklr.fit(points[~held_out], labels[~held_out], len(whole.biases))
    full = classifier.full_probabilities(points[held_out])
    near = classifier.predict(points[held_out], DetectorSettings().search_distances).probabilities
    confident = full.max(1) > 0.9
    assert confident.mean() > 0.3
    assert (near.argmax(1) == full.argmax(1))[confident].mean() >= 0.95
    assert (near.argmax(1) == labels[held_out]).mean() > 0.75


def test_memory_is_linear_in_the_features():
    peaks = []
    for points, labels in blobs(2000), blobs(8000):
        tracemalloc.start()
        fit_coefficients(points, labels, np.full(3, 8e3, np.float32))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 4.5 * peaks[0]
