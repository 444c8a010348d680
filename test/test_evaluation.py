from math import isnan, nan

import numpy as np
import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.evaluation import Matching, TruthBox, average_precision, evaluate
from familiar_depth_ros.geometry.boxes import Box

HERE, THERE, FAR = Box(0, 0, 10, 10), Box(20, 0, 30, 10), Box(50, 50, 90, 90)


def found(name, score, box, depth_m=nan, sd_m=nan):
    return Detection(name, score, box, (nan, nan, depth_m), (nan, nan, sd_m))


def test_figures_of_a_worked_example():
    truth = {
        "a": [
            TruthBox("mug", HERE, 2.0),
            TruthBox("mug", THERE, 1.0),
            TruthBox("*", FAR, ignore=True),
        ],
        "b": [TruthBox("can", HERE, 1.0), TruthBox("can", THERE)],
    }
    detections = {
        "a": [
            found("mug", 0.9, HERE, 2.1, 0.1),
            found("mug", 0.8, HERE),  # A second box on one object is false.
            found("mug", 0.7, THERE, 1.25, 0.1),
            found("can", 0.95, Box(55, 55, 60, 60)),  # Inside the ignored area.
        ],
        "b": [found("can", 0.6, THERE, 3.0)],
        "c": [found("can", 0.1, HERE)],
    }
    evaluation = evaluate(truth, detections)
    assert evaluation.figures == pytest.approx(
        {
            "found": 3 / 4,
            "precision": 3 / 5,
            "right": 1 / 3,
            "depth_p50": 0.15,
            "depth_p90": 0.23,
            "in_2sd": 1 / 2,
            "ap": (1 + 3 / 4 + 3 / 4) / 4,
            "map": (5 / 6 + 1 / 2) / 2,
        }
    )
    assert evaluation.ap_by_object == pytest.approx({"can": 1 / 2, "mug": 5 / 6})


def test_a_hit_without_a_depth_is_wholly_wrong():
    figures = evaluate({"a": [TruthBox("mug", HERE, 2.0)]}, {"a": [found("mug", 1, HERE)]}).figures
    assert (figures["found"], figures["right"], figures["depth_p50"]) == (1, 0, 1)


def test_nothing_found():
    figures = evaluate({"a": [TruthBox("mug", HERE)]}, {}).figures
    assert figures["found"] == figures["ap"] == 0
    assert all(isnan(figures[name]) for name in ("precision", "right", "depth_p50", "in_2sd"))
    assert isnan(average_precision(np.zeros(0, bool), 0))


def obvious_average_precision(truth, detections, scores):
    free = [true for true in truth if not true.ignore]
    wanted, hits = len(free), []
    for _, each in sorted(zip(scores, detections, strict=True), key=lambda pair: -pair[0]):
        own = [true for true in free if true.name == each.name]
        best = max(own, key=lambda true: true.box.iou(each.box), default=None)
        ignored = [true.box for true in truth if true.ignore and true.name == each.name]
        if best and best.box.iou(each.box) >= 0.5:
            free.remove(best)
            hits.append(True)
        elif all(box.intersection(each.box).area < each.box.area / 2 for box in ignored):
            hits.append(False)
    precisions = [sum(hits[: rank + 1]) / (rank + 1) for rank in range(len(hits))]
    return sum(max(precisions[rank:]) for rank, hit in enumerate(hits) if hit) / wanted


@pytest.mark.parametrize("seed", range(5))
def test_matching_agrees_with_the_obvious_one_in_a_crowd(seed):
    rng = np.random.default_rng(seed)

    def anywhere():
        x, y = rng.uniform(0, 25, 2)
        return str(rng.integers(2)), Box(x, y, x + 20, y + 20)

    truth = [TruthBox(*anywhere(), ignore=index < 2) for index in range(20)]
    detections = [found(name, 0, box) for name, box in (anywhere() for _ in range(60))]
    pooled = Matching({"a": truth}, {"a": detections})
    one = Matching({"a": truth}, {"a": detections}, name="1")
    ones = [true for true in truth if true.name == "1"]
    for _ in range(3):
        for matching, boxes in (pooled, truth), (one, ones):
            scores = rng.integers(10, size=len(matching.detections)) / 10  # With ties.
            expected = obvious_average_precision(boxes, matching.detections, scores)
            assert matching.average_precision(scores) == pytest.approx(expected)
