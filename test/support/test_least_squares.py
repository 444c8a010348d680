import numpy as np
import pytest

from familiar_depth_ros.support import least_squares as ls


def test_the_step_is_that_of_weighted_least_squares_with_a_prior():
    rng = np.random.default_rng(0)
    terms, weights = rng.normal(size=(5, 60)).astype(np.float32), rng.random(50, np.float32)
    sds, travelled, system = rng.uniform(0.2, 1, 4), rng.normal(size=4), np.zeros((5, 5))
    ls.add_equations(system, terms, weights)
    ls.add_prior(system, sds, travelled)
    step, covariance, cost = ls.solve_step(system)

    prior = np.column_stack([np.eye(4), -travelled]) / sds[:, None]
    rows = np.vstack([(terms[:, :50] * np.sqrt(weights)).T, prior])
    expected, (left,), *_ = np.linalg.lstsq(rows[:, :4], rows[:, 4], rcond=None)
    assert step == pytest.approx(expected, abs=1e-5)
    assert covariance == pytest.approx(np.linalg.inv(rows[:, :4].T @ rows[:, :4]), abs=1e-6)
    assert cost == pytest.approx(left, rel=1e-5)


def test_gain_and_correlation_are_those_of_the_weighted_covariance():
    rng = np.random.default_rng(1)
    known, weights, sums = rng.normal(100, 20, 200), rng.random(200), ls.NO_SUMS
    seen = 0.5 * known + rng.normal(30, 5, 200)
    for pair in zip(weights, known, seen, strict=True):
        sums = ls.add_pair.py_func(sums, *pair)
    moments = ls.pair_moments.py_func(sums)
    (aa, ab), (_, bb) = np.cov(known, seen, aweights=weights, bias=True)
    assert moments[:2] == pytest.approx(np.average([known, seen], 1, weights))
    found = ls.gain_and_correlation.py_func(*moments[2:], 0.0)
    assert found == pytest.approx((np.sqrt(bb / aa), ab / np.sqrt(aa * bb)), rel=1e-4)


def test_an_outlier_loses_its_weight():
    squares, weights = np.float32([4] * 99 + [1e4]), np.ones(100, np.float32)
    ls.reweigh(weights, squares, 0.0, 2.0)
    variance = np.sqrt(squares).mean() ** 2
    assert weights == pytest.approx(2 / (2 * variance + squares), rel=1e-4)
