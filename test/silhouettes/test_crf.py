from itertools import product

import numpy as np
import pytest

from familiar_depth_ros.silhouettes.crf import Field, learn_theta, most_likely_labels

THETA = (100.0, -4.0)
NODES = 9
LABELLINGS = np.array(list(product([False, True], repeat=NODES)))


def random_field(random, indices=3):
    """A ring of segments, of which the first few look like the object, and the last is held."""
    looks = np.where(np.arange(NODES) < 4, 0.01, -0.01)[:, None]
    objects, backgrounds = random.normal(-0.5, 0.012, (2, NODES, indices))
    borders = np.roll(np.diag(random.uniform(0.05, 0.3, NODES)), 1, axis=1)
    terms = (objects + looks).astype(np.float32), backgrounds.astype(np.float32)
    return Field(*terms, borders + borders.T, np.arange(NODES) < NODES - 1)


def potentials(field, labellings, theta=THETA):
    """Equation 2 of each labelling, as (labellings, w_f, w_b)."""
    y = labellings.astype(float)
    appearance = (y @ field.objects)[:, :, None] + ((1 - y) @ field.backgrounds)[:, None, :]
    boundary = ((y @ field.borders) * (1 - y)).sum(axis=1)
    allowed = ~(labellings & ~field.free).any(axis=1)
    return theta[0] * appearance + np.where(allowed, theta[1] * boundary, -np.inf)[:, None, None]


def test_the_search_ends_in_a_local_maximum_that_is_mostly_the_global_one():
    random, found_global = np.random.default_rng(0), []
    for _ in range(200):
        field, start = random_field(random), np.arange(NODES) < 4
        labels = most_likely_labels(field, start, THETA)
        reached = potentials(field, labels[None])[0]
        w_f, w_b = np.unravel_index(reached.argmax(), reached.shape)
        flips = potentials(field, labels ^ np.eye(NODES, dtype=bool))[:, w_f, w_b]
        assert reached.max() >= max(flips.max(), potentials(field, start[None]).max()) - 1e-4
        found_global.append(reached.max() >= potentials(field, LABELLINGS).max() - 1e-4)
    assert np.mean(found_global) > 0.6


def test_without_a_boundary_or_a_choice_of_index_the_search_is_exact():
    random, theta = np.random.default_rng(1), (100.0, 0.0)
    for _ in range(20):
        field = random_field(random, indices=1)
        best = LABELLINGS[potentials(field, LABELLINGS, theta).argmax()]
        start = random.random(NODES) < 0.5
        np.testing.assert_array_equal(most_likely_labels(field, start, theta), best)


def test_a_segment_that_leaves_the_window_stays_background():
    field = random_field(np.random.default_rng(2))
    field.objects[:] = 0
    assert most_likely_labels(field, np.ones(NODES, bool), THETA).tolist() == field.free.tolist()


@pytest.mark.parametrize("theta", [(50.0, -8.0), (180.0, -2.5)])
def test_contrastive_divergence_recovers_the_theta_that_drew_the_labels(theta):
    random, examples = np.random.default_rng(3), []
    for _ in range(3000):
        field = random_field(random, indices=1)
        noisy = potentials(field, LABELLINGS, theta).ravel() + random.gumbel(size=len(LABELLINGS))
        examples.append((field, LABELLINGS[noisy.argmax()]))
    assert learn_theta(examples, THETA) == pytest.approx(theta, rel=0.25)
