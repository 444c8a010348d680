from dataclasses import replace
from math import exp

import numpy as np
import pytest

from familiar_depth_ros import DetectorSettings
from familiar_depth_ros.alignment.comparison import CUES
from familiar_depth_ros.alignment.frame import Frame
from familiar_depth_ros.alignment.verification import Fits
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.suppression import leaders, ranks_within
from familiar_depth_ros.pose.locator import PoseCues
from familiar_depth_ros.recognition.cascade import _best_at_each_place
from familiar_depth_ros.recognition.catalogue import Catalogue
from familiar_depth_ros.recognition.cues import INPUTS, examine
from familiar_depth_ros.recognition.hypothesis import group_fits
from familiar_depth_ros.recognition.scoring import score, scorer, share_places
from familiar_depth_ros.recognition.search import Search


@pytest.fixture(scope="module")
def catalogue(demo_model):
    return Catalogue(demo_model.objects, demo_model.database)


def hypotheses(catalogue, *rows):
    """From rows of an object's name, which of its templates, x, a unit's pixels, and log odds."""
    names = [catalogue.name_of(template) for template in range(len(catalogue.templates))]
    templates = np.array([names.index(row[0]) + row[1] for row in rows], np.int32)
    warps = np.array([[[size, 0, x], [0, size, 200], [0, 0, 1.0]] for _, _, x, size, _ in rows])
    cues, odds = np.zeros((len(rows), len(CUES))), np.array([row[4] for row in rows], float)
    fits = Fits(templates, warps, np.ones(len(rows)), cues, odds, np.zeros(len(rows)))
    return group_fits(fits, catalogue)


@pytest.mark.parametrize("across_names", [False, True])
def test_grouping_is_that_of_a_slow_version(across_names):
    random = np.random.default_rng(0)
    corners, labels = random.uniform(0, 100, (150, 2)), random.integers(0, 3, 150)
    edges = np.hstack([corners, corners + random.uniform(10, 60, (150, 2))])
    boxes, slow = [Box(*row) for row in edges], []

    def same(a, b):
        near, namesakes = boxes[a].iou(boxes[b]) > 0.45, labels[a] == labels[b]
        part = boxes[a].intersection(boxes[b]).area > 0.7 * min(boxes[a].area, boxes[b].area)
        return (near or part) if namesakes else (near and across_names)

    for index in range(len(boxes)):
        slow.append(next((head for head in sorted(set(slow)) if same(head, index)), index))
    assert leaders(edges, labels, across_names).tolist() == slow
    assert ranks_within(np.array(slow)).tolist() == [slow[:n].count(s) for n, s in enumerate(slow)]


def test_shares_are_those_of_a_slow_version():
    random = np.random.default_rng(0)
    odds, claims, places = *random.normal(0, 4, (2, 40)), random.integers(0, 15, 40)
    for index, shared in enumerate(share_places(odds, claims, places)):
        here = places == places[index]
        slow = exp(claims[index]) / np.exp(claims[here]).sum() / (1 + exp(-odds[here].max()))
        assert 1 / (1 + exp(-shared)) == pytest.approx(slow)


def test_a_tie_splits_the_score_and_a_neighbour_takes_nothing():
    scores = scorer().scores(np.zeros((3, len(INPUTS))), np.array([9.0, 9, 2]), np.array([0, 0, 2]))
    assert scores == pytest.approx([0.574, 0.426, 0.881], abs=0.001)


def test_better_evidence_never_lowers_the_odds():
    weights, _, gains = scorer().network
    assert (weights * np.array(list(INPUTS.values()))[:, None] >= 0).all() and (gains >= 0).all()


def test_views_of_one_object_are_one_hypothesis(catalogue):
    rows = [("coffee_box", n % 2, 100 + n, 40, odds) for n, odds in enumerate((1, 5, 3, 4))]
    (found,) = hypotheses(catalogue, *rows)
    assert found.fits.log_odds.tolist() == [5, 3] and found.log_odds == pytest.approx(5)


def test_a_fit_that_is_turned_another_way_outlasts_the_copies_of_a_better_one(catalogue):
    upright, turned = (
        [[40, 0, 100], [0, 40, 200], [0, 0, 1]],
        [[-40, 0, 100], [0, -40, 200], [0, 0, 1]],
    )
    fits = Fits.proposed(
        np.zeros(5, np.int32), np.array([upright] * 4 + [turned], float), np.ones(5)
    )
    kept = _best_at_each_place(replace(fits, log_odds=np.array([5.0, 4, 3, 2, 1])), catalogue)
    assert kept.log_odds.tolist() == [5, 4, 1]


def second_log_odds(catalogue, first_log_odds, x, size_px=40):
    """Of a fit with the log odds 2, when one of its name is at x = 100."""
    search = Search(catalogue, DetectorSettings(), Frame(np.full((400, 400), 128, np.uint8)))
    rows = ("space_book", 0, 100, 40, first_log_odds), ("space_book", 0, x, size_px, 2)
    return score(examine(hypotheses(catalogue, *rows), search))[1].log_odds


@pytest.mark.parametrize(("x", "size_px"), [(140, 40), (135, 28)])
def test_a_fit_that_lies_on_a_better_one_of_its_name_loses_by_it(catalogue, x, size_px):
    on_it, beside_it = (second_log_odds(catalogue, 2.1, at, size_px) for at in (x, 200))
    assert on_it < beside_it - 0.5


def test_a_poor_fit_is_doubted_beside_a_good_one_of_its_name_but_not_without_end(catalogue):
    equal, good, perfect = (second_log_odds(catalogue, odds, 300) for odds in (2.1, 9, 20))
    assert perfect == good < equal - 1


def test_a_solid_whose_contour_finds_no_edges_is_less_likely(catalogue):
    search = Search(catalogue, DetectorSettings(), Frame(np.full((400, 400), 128, np.uint8)))
    (found,) = examine(hypotheses(catalogue, ("coffee_box", 0, 100, 40, 2)), search)
    poor, good = (
        score([replace(found, pose_cues=PoseCues(contour_agreement=each))])[0].log_odds
        for each in (0.05, 0.4)
    )
    assert poor < good == score([found])[0].log_odds
