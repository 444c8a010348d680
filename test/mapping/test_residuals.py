"""The map's derivatives against finite differences, and its deviations against a dense inverse."""

import numpy as np
from scipy.spatial.transform import Rotation

from familiar_depth_ros import Pose
from familiar_depth_ros.mapping.least_squares import Priors, State, Steps, Views, solve
from familiar_depth_ros.mapping.residuals import adjoint, between, inverse, linearise, stepped


def random_poses(count, seed=0):
    places, turns = (
        np.random.default_rng(seed).normal(size=(count, 3)),
        Rotation.random(count, seed),
    )
    return np.array([Pose(*each).matrix for each in zip(places, turns.as_quat(), strict=True)])


def test_the_derivatives_are_those_of_the_residual():
    camera, thing = random_poses(2)
    measured = inverse(camera) @ thing
    measured[:3, 3] /= 0.8

    def at(errors):
        seen = inverse(stepped(camera, errors[:6])) @ stepped(thing, errors[6:12])
        return linearise(seen[None], 0.8 * np.exp(errors[12:]), measured[None])

    residuals, by_camera, by_object = at(np.zeros(13))
    numerical = [at(1e-6 * axis).residuals[0] / 1e-6 for axis in np.eye(13)]
    np.testing.assert_allclose(residuals, 0, atol=1e-12)
    np.testing.assert_allclose(np.hstack([by_camera[0], by_object[0]]).T, numerical, atol=1e-5)


def test_between_undoes_stepped_and_the_adjoint_moves_a_step_to_the_parent():
    (pose,), error = random_poses(1), np.array([0.1, -0.2, 0.3, 1.0, 2.0, -1.5])
    np.testing.assert_allclose(between(pose, stepped(pose, error)), error, atol=1e-9)
    in_parent = stepped(np.eye(4), adjoint(pose) @ error * 1e-6) @ pose
    np.testing.assert_allclose(between(pose, in_parent), error * 1e-6, atol=1e-10)
    assert np.linalg.norm(between(np.eye(4), np.diag([1.0, -1, -1, 1]))) > 3.14


def test_a_chain_is_recovered_with_the_deviations_of_a_random_walk():
    count, sd = 10, 0.01
    true, nodes = np.tile(np.eye(4), (count, 1, 1)), np.arange(count)
    whiten, none = np.tile(np.eye(6) / sd, (count - 1, 1, 1)), np.zeros(count - 1, int)
    steps = Steps(
        nodes[:-1],
        nodes[1:],
        true[1:],
        whiten,
        none,
        np.zeros((count - 1, 6, 8)),
        np.zeros((count - 1, 6)),
    )
    # An observation with no weight, and a first node that is held.
    views = Views(nodes[:1], nodes[1:2], true[:1], whiten[:1], none[:1], np.zeros(1), np.zeros(1))
    priors = Priors(
        true, np.zeros(count), np.array([1e5 * np.eye(7)] + [1e-3 * np.eye(7)] * (count - 1))
    )
    start = stepped(true, np.random.default_rng(0).normal(0, 0.1, (count, 6)))
    solution = solve(State(start, np.zeros(count), np.zeros((1, 8))), steps, views, priors)
    np.testing.assert_allclose(solution.state.poses, true, atol=1e-5)
    variances = solution.marginal[1:, :6, :6].trace(axis1=1, axis2=2) / 6
    np.testing.assert_allclose(variances, sd**2 * nodes[1:], rtol=0.25)
    np.testing.assert_allclose(solution.local[5, :6, :6], np.eye(6) * sd**2 / 2, atol=1e-8)
