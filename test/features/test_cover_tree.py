import numpy as np
import pytest

from familiar_depth_ros.features.cover_tree import CoverTree


def clustered(seed, count):
    """Clusters of several spreads, with exact copies among them."""
    random = np.random.default_rng(seed)
    centres = random.uniform(0, 255, (count // 40 + 1, 128))
    spreads = random.choice([0, 1, 8, 40], (count, 1))
    points = centres[random.integers(len(centres), size=count)]
    return np.clip(points + spreads * random.normal(size=points.shape), 0, 255).astype(np.uint8)


def squared_distances(first, second):
    first, second = first.astype(float), second.astype(float)
    return (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T


@pytest.mark.parametrize("seed, count", list(enumerate([1, 2, 19, 25, 300, 300, 2000])))
def test_the_exact_search_equals_brute_force(seed, count):
    points = clustered(seed, count + 30)
    points, queries = points[:count], np.vstack([points[count:], points[:5]])
    rows, squared = CoverTree.build(points).nearest(queries, 20)
    expected = squared_distances(queries, points)
    np.testing.assert_array_equal(squared, np.sort(expected)[:, :20])
    np.testing.assert_array_equal(squared, np.take_along_axis(expected, rows, 1))
    assert all(len(set(row)) == len(row) for row in rows)


@pytest.mark.parametrize("seed", range(4))
def test_nodes_nest_cover_and_separate(seed):
    points = clustered(seed, 500)
    tree = CoverTree.build(points)
    np.testing.assert_array_equal(tree.points, points[tree.indices])
    assert sorted(tree.indices) == list(range(500))
    distances = np.sqrt(squared_distances(tree.points, tree.points))
    for node, (first, end, first_child, end_child) in enumerate(tree.spans):
        from_mean = squared_distances(tree.means[node : node + 1], tree.points[first:end])
        assert np.sqrt(from_mean.max()) == pytest.approx(tree.radii[node])
        if first_child == end_child:
            assert end - first <= 64
            continue
        starts, ends = tree.spans[first_child:end_child, :2].T
        assert [*starts, end] == [first, *ends]
        assert len(starts) > 1
        apart = distances[np.ix_(starts, starts)][np.triu_indices(len(starts), 1)]
        to_own = distances[np.repeat(starts, ends - starts), np.arange(first, end)]
        assert apart.min() > to_own.max() or not apart.any()


def test_a_thousand_copies_of_one_point_are_all_kept():
    tree = CoverTree.build(np.full((1000, 128), 7, np.uint8))
    rows, squared = tree.nearest(np.full((1, 128), 8, np.uint8), 1000)
    assert sorted(rows[0]) == list(range(1000))
    assert (squared == 128).all()


def test_a_bounded_search_finds_more_the_more_it_may_compute(demo_model):
    points = demo_model.database.classifier.tree.points
    queries, tree = points[::40], CoverTree.build(np.delete(points, np.s_[::40], 0))
    limit = tree.nearest(queries, 20)[1][:, -1:]
    recalls = [(tree.nearest(queries, 20, most)[1] <= limit).mean() for most in (1, 200, 600)]
    assert recalls[0] < recalls[1] < recalls[2] < 1
    assert recalls[2] > 0.8
    assert all(len(set(row)) == 20 for row in tree.nearest(queries, 20, 1)[0])
