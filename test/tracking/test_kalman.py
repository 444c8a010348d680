import numpy as np
import pytest

from familiar_depth_ros.tracking.kalman import Axis


def test_it_equals_the_matrix_form():
    random, axis = np.random.default_rng(0), Axis(0.0, 1.0, 1.0)
    mean, covariance = np.zeros(2), np.eye(2)
    for dt in random.uniform(0.05, 0.3, 20):
        axis.predict(dt, 0.5, 0.95)
        step = np.array([[1, dt / 0.95], [0, 0.95**-2]])
        noise = 0.25 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        mean, covariance = step @ mean, step @ covariance @ step.T + noise
        for row, measure in (0, axis.follow), (1, axis.measure_rate), (0, axis.approach):
            value = mean[row] + random.uniform(-0.1, 0.1)
            measure(value, 0.04)
            gain = covariance[row] / (covariance[row, row] + 0.04)
            mean = mean + gain * (value - mean[row])
            covariance = covariance - np.outer(gain, covariance[row])
    assert (axis.value, axis.rate) == pytest.approx(mean)
    assert (axis.variance, axis.covariance, axis.rate_variance) == pytest.approx(
        covariance[np.triu_indices(2)]
    )


def test_a_jump_is_followed_and_is_no_speed():
    axis = Axis(0.0, 1e-6, 1e-4)
    axis.predict(0.03, 0.1)
    axis.follow(0.2, 1e-6)
    assert (axis.value, axis.rate) == pytest.approx((0.2, 0), abs=0.002)


def test_one_wild_rate_is_passed_over_but_a_second_is_believed():
    axis = Axis(0.0, 1e-4, 1e-4)
    axis.measure_rate(0.5, 1e-4)
    assert axis.rate < 0.01
    axis.measure_rate(0.5, 1e-4)
    assert axis.rate > 0.45
