import numpy as np
import pytest

from familiar_depth_ros.recognition.fusion import seek_modes


def modes_of(groups, centres, traits=None):
    count = len(centres)
    traits = np.zeros((count, 1)) if traits is None else traits
    return seek_modes(
        np.array(groups, int), centres, np.full(count, 20.0), traits, np.ones(count), centres
    )


@pytest.mark.parametrize("votes_each", [10, 400])
def test_each_cluster_gives_one_mode_at_its_density_peak(votes_each):
    random = np.random.default_rng(0)
    places = np.array([[50.0, 50], [120, 60], [300, 200]])
    centres = np.vstack([places.repeat(votes_each, 0), random.uniform(400, 2000, (20, 2))])
    centres += random.normal(0, 2, centres.shape)
    modes = modes_of([0] * len(centres), centres)
    strong = modes.densities > 3
    assert np.sort(modes.means[strong], 0) == pytest.approx(places, abs=1.5)
    for mean, density in zip(modes.means[strong], modes.densities[strong], strict=True):
        kernel = np.maximum(1 - ((centres - mean) ** 2).sum(1) / 20**2, 0)
        assert density == pytest.approx(kernel.sum(), rel=1e-3)


def test_votes_for_another_object_or_size_are_not_fused():
    modes = modes_of([0, 1, 0, 0], np.zeros((4, 2)), np.array([[0.0], [0], [0], [3]]))
    assert sorted(modes.densities) == [1, 1, 2]


def test_no_votes_give_no_modes():
    assert len(modes_of([], np.zeros((0, 2))).leaders) == 0
