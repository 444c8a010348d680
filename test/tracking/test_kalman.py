"""The multiple-model filter and the motion model, against their textbook forms."""

import numpy as np
import pytest
from scipy.stats import t as student

from familiar_depth_ros.geometry.rotations import from_rotation_vector
from familiar_depth_ros.tracking.kalman import ImmFilter, measure, mix, mixture, propagate
from familiar_depth_ros.tracking.motion_filter import transition

STEP = np.array([[1, 0.1], [0, 1.0]])
NOISES = [np.diag([0, 0.01]), np.diag([0, 1.0])]
POSITION = np.array([[1.0, 0.0]] * 2)


def test_it_equals_the_textbooks_interacting_multiple_models():
    shares = np.array([0.8, 0.2])
    imm, weights = ImmFilter.start([1.0, 1.0], shares), shares
    means, covariances = np.zeros((2, 2)), [np.eye(2)] * 2
    switches = np.exp(-0.05) * np.eye(2) + (1 - np.exp(-0.05)) * shares
    for value in np.random.default_rng(0).normal(0, 0.3, 20):
        mix(*imm, shares, 0.05)
        for model in range(2):
            imm.means[model] = STEP @ imm.means[model]
            propagate(imm.covariances[model], STEP)
            imm.covariances[model] += NOISES[model]
        measure(*imm, POSITION, value, 0.04, 1e9, np.zeros(2))

        results = []
        for arrivals, noise in zip((weights[:, None] * switches).T, NOISES, strict=True):
            mean = np.average(means, 0, arrivals)
            spreads = [
                c + np.outer(m - mean, m - mean) for m, c in zip(means, covariances, strict=True)
            ]
            mean, covariance = STEP @ mean, STEP @ np.average(spreads, 0, arrivals) @ STEP.T + noise
            spread, error = covariance[0, 0] + 0.04, value - mean[0]
            gain, weight = (
                covariance[0] / spread,
                arrivals.sum() * student.pdf(error, 3, 0, spread**0.5),
            )
            results.append(
                (mean + gain * error, covariance - np.outer(gain, covariance[0]), weight)
            )
        means, covariances, weights = map(np.array, zip(*results, strict=True))
        weights /= weights.sum()
    assert imm.weights == pytest.approx(weights)
    assert imm.means == pytest.approx(means)
    assert imm.covariances == pytest.approx(covariances)
    assert mixture(*imm)[0] == pytest.approx(weights @ means)


@pytest.mark.parametrize(("jump", "position"), [(1.0, 0.2), (0.0, 0.0)])
def test_a_far_measurement_is_a_jump_or_an_outlier_but_no_speed(jump, position):
    imm = ImmFilter.start([1e-6, 1e-4], (0.5, 0.5))
    for covariance in imm.covariances:
        propagate(covariance, STEP)
    measure(*imm, POSITION, 0.2, 1e-6, 9.0, np.array([jump, 0.0]))
    assert mixture(*imm)[0] == pytest.approx((position, 0), abs=0.002)


@pytest.mark.parametrize("moves", [True, False])
def test_the_transition_is_a_rigid_motion_and_returns_its_own_jacobian(moves):
    rotation, translation_m = from_rotation_vector((0.1, -0.2, 0.3)), np.array([0.3, -0.1, -0.5])
    start = np.array([0.3, -0.2, np.log(4), 0.1, 0.05, -0.3, 1.0, 0.01])

    def moved(state):
        return state, transition(state, rotation, translation_m, 0.2, moves)

    state, jacobian = moved(start.copy())
    velocity_mps = 4 * start[3:6] * moves
    x, y, z = rotation @ ((1.2, -0.8, 4) + 0.2 * velocity_mps) + translation_m
    assert state[:6] == pytest.approx((x / z, y / z, np.log(z), *rotation @ velocity_mps / z))
    slopes = [(moved(start + step)[0] - state) / 1e-7 for step in 1e-7 * np.eye(8)]
    assert jacobian == pytest.approx(np.transpose(slopes), abs=1e-5)
