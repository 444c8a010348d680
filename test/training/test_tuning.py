from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from familiar_depth_ros import Detection, Model, Rescorer, train
from familiar_depth_ros.demo.scene import demo_shot
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.evaluation import TruthBox, evaluate
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.silhouettes.appearance import LENGTH, learn_appearance
from familiar_depth_ros.silhouettes.learning import learn_silhouettes
from familiar_depth_ros.silhouettes.model import Weights
from familiar_depth_ros.silhouettes.scores import fit_logistic, logit, probability
from familiar_depth_ros.silhouettes.walk import ALPHAS, random_walk
from familiar_depth_ros.training.tuning import try_tuning, tune


def labelled(indices, score_range=(0.3, 0.7)):
    """Frames, with the true boxes under every name and stray boxes, all at random scores."""
    random, frames, proposals, truth = np.random.default_rng(indices[0]), {}, {}, {}
    for index in indices:
        shot, frame = demo_shot(index, (320, 240)), str(index)
        frames[frame], truth[frame] = shot.image, [TruthBox(t.name, t.box) for t in shot.truth]
        strays = [Box(x, 5, x + 50, 55) for x in random.uniform(0, 260, 2)]
        proposals[frame] = [
            Detection(true.name, random.uniform(*score_range), box)
            for true in shot.truth
            for box in (*(other.box for other in shot.truth), *strays)
        ]
    return frames, proposals, truth


def mean_ap(model, frames, proposals, truth):
    rescorer = Rescorer(model)
    found = {name: rescorer.rescore(image, proposals[name]) for name, image in frames.items()}
    assert all(0 <= each.score <= 1 for boxes in found.values() for each in boxes)
    return evaluate(truth, found).figures["map"]


@pytest.fixture(scope="module")
def validation():
    return labelled(range(0, 90, 12))


@pytest.fixture(scope="module")
def tuned(demo_model, validation):
    frames, proposals, truth = validation
    return tune(demo_model, iter(frames.items()), proposals, truth)


def test_tuning_ranks_unseen_frames_with_non_negative_weights(tuned):
    frames, proposals, truth = labelled([5, 30, 55, 80])
    assert evaluate(truth, proposals).figures["map"] < 0.6
    assert mean_ap(tuned, frames, proposals, truth) > 0.95
    for entry in tuned.silhouettes.objects:
        assert entry.weights.tuned and entry.weights.alpha in ALPHAS
        assert min(entry.weights.detector, *entry.weights.features) >= 0


def test_scores_need_not_be_probabilities(demo_model):
    frames, proposals, truth = labelled(range(0, 90, 18), (-30, 50))
    model = tune(demo_model, frames.items(), proposals, truth)
    assert mean_ap(model, *labelled([7, 50], (-30, 50))) > 0.95


def test_tuning_survives_saving_and_retraining(tuned, demo_templates, validation, tmp_path):
    tuned.save(tmp_path / "model.npz")
    retrained = train(demo_templates, previous=Model.load(tmp_path / "model.npz"))
    image, boxes = validation[0]["0"], validation[1]["0"]
    before, after = (
        [b.score for b in Rescorer(m).rescore(image, boxes)] for m in (tuned, retrained)
    )
    assert before == after


def test_a_new_object_gets_untuned_weights_beside_the_tuned_ones(tuned):
    objects = (replace(tuned.objects[0], name="new"), *tuned.objects[1:])
    new, *old = learn_silhouettes(objects, tuned.silhouettes).objects
    assert not new.weights.tuned and max(new.weights.features) > 0
    assert [e.weights for e in old] == [e.weights for e in tuned.silhouettes.objects[1:]]


def test_an_object_that_the_truth_lacks_keeps_its_weights(demo_model, validation):
    frames, proposals, truth = validation
    first = learn_silhouettes(demo_model.objects).objects[0]
    truth = {name: [t for t in boxes if t.name != first.name] for name, boxes in truth.items()}
    kept, *others = tune(demo_model, frames.items(), proposals, truth).silhouettes.objects
    assert kept.weights == first.weights and all(entry.weights.tuned for entry in others)


def test_a_frame_that_the_truth_does_not_speak_of_is_not_taken_for_empty(
    demo_model, validation, tuned
):
    frames, proposals, truth = validation
    more_frames, more_proposals, _ = labelled([5, 30, 55])
    model = tune(demo_model, (frames | more_frames).items(), proposals | more_proposals, truth)
    for entry, expected in zip(model.silhouettes.objects, tuned.silhouettes.objects, strict=True):
        assert entry.weights == expected.weights


def test_tuned_weights_must_beat_the_old_ones_on_frames_held_back(demo_model, validation):
    frames, proposals, truth = validation

    def read(wanted):
        return ((name, image) for name, image in frames.items() if name in wanted)

    entries = tuple(
        replace(each, weights=Weights()) for each in learn_silhouettes(demo_model.objects).objects
    )
    blind = replace(demo_model, silhouettes=replace(demo_model.silhouettes, objects=entries))
    first = try_tuning(blind, read, proposals, truth)
    assert first.held_back == 3 and first.old_map < 0.6 and first.new_map > 0.95
    again = try_tuning(first.tuned, read, proposals, truth)
    assert again.tuned is None and again.old_map >= again.new_map == first.new_map
    with pytest.raises(MediaError, match="takes 3 labelled frames"):
        try_tuning(blind, read, proposals, {"0": truth["0"]})


def test_frames_without_a_lesson_are_refused(demo_model):
    frames, proposals, truth = labelled([0])
    perfect = {"0": [Detection(true.name, 0.5, true.box) for true in truth["0"]]}
    strangers = {"0": [Detection("stranger", 0.5, Box(0, 0, 50, 50))]}
    for boxes, labels, cause in (
        (proposals, {"0": []}, "is right"),
        (perfect, truth, "is false"),
        (strangers, truth, "names an object"),
    ):
        with pytest.raises(MediaError, match=cause):
            tune(demo_model, frames.items(), boxes, labels)


def test_the_walk_climbs_and_keeps_weights_non_negative():
    def merit(weights, alpha):
        return -np.sum((weights - (1.0, -1.0, 0.5)) ** 2) - 0.1 * abs(alpha - 4)

    weights, alpha = random_walk(merit, np.array([0.8, 0.3, 0.8]), 2)
    assert alpha == 4 and weights.min() >= 0
    np.testing.assert_allclose(weights, (1, 0, 0.5), atol=0.1)


def test_the_logistic_fit_equals_a_general_optimiser():
    random = np.random.default_rng(0)
    inputs, ridges = random.normal(size=(300, 3)), np.array([1.0, 2.0, 3.0])
    hits = inputs @ (2, -1, -1) > random.logistic(size=300)

    def loss(weights):
        return (
            np.logaddexp(0, np.where(hits, -1, 1) * (inputs @ weights)).sum()
            + ridges @ weights**2 / 2
        )

    expected = minimize(loss, np.zeros(3), bounds=[(0, None), (0, None), (None, None)]).x
    np.testing.assert_allclose(fit_logistic(inputs, hits, ridges, 2), expected, atol=1e-3)


def test_the_learnt_features_of_the_tuning_frames_are_not_fitted_to_their_own_labels():
    random = np.random.default_rng(0)
    descriptors, targets = random.random((400, LENGTH), np.float32), random.random((400, 1))
    coefficients, unseen = learn_appearance(descriptors, targets, np.arange(400) // 4)
    assert np.corrcoef(descriptors @ coefficients[0], targets[:, 0])[0, 1] > 0.8
    assert abs(np.corrcoef(unseen.sum(axis=2)[:, 0], targets[:, 0])[0, 1]) < 0.2


def test_log_odds_keep_the_order_of_any_scores():
    scores = np.array([-np.inf, -50, -1, 0, 1e-5, 0.3, 0.9999, 1, 2, 100, np.inf])
    assert (np.diff(probability(logit(scores))) > 0).all()
    assert probability(logit(np.array(0.3))) == pytest.approx(0.3)
