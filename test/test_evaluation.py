from dataclasses import replace
from math import cos, isnan, nan, radians, sin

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
            "wild": 0,
            "sure": 1,
            **dict.fromkeys(
                ["posed", "angle_p50", "angle_2sd", "timed", "ttc_p50", "alarmed"], nan
            ),
            "ap": (1 + 3 / 4 + 3 / 4) / 4,
            "map": (5 / 6 + 1 / 2) / 2,
        },
        nan_ok=True,
    )
    assert evaluation.ap_by_object == pytest.approx({"can": 1 / 2, "mug": 5 / 6})


def test_a_hit_without_a_depth_is_wholly_wrong():
    figures = evaluate({"a": [TruthBox("mug", HERE, 2.0)]}, {"a": [found("mug", 1, HERE)]}).figures
    assert (figures["found"], figures["right"], figures["depth_p50"]) == (1, 0, 1)


def figures_of(*pairs):
    """Of frames that each have one true box, and one detection or None."""
    truth = {str(index): [true] for index, (true, _) in enumerate(pairs)}
    detections = {str(index): [each] for index, (_, each) in enumerate(pairs) if each}
    return evaluate(truth, detections).figures


def test_wild_depths_and_sure_scores():
    true = TruthBox("mug", HERE, 2.0)
    figures = figures_of(
        (true, found("mug", 0.9, HERE, 2.5, 0.1)),  # Wild.
        (true, found("mug", 0.5, HERE, 2.5, 0.2)),  # Its error bar owns up to it.
        (true, found("mug", 0.5, HERE, 2.2, 0.01)),
        (true, found("mug", 0.5, HERE)),  # Wild.
        (true, found("mug", 0.95, FAR)),
    )
    assert (figures["wild"], figures["sure"]) == (0.5, 0.5)


def test_pose_figures():
    def turned(degrees, depth_m=2.0, scale=1):
        turn = (0, scale * sin(radians(degrees) / 2), 0, scale * cos(radians(degrees) / 2))
        sds = (radians(3), 0, 0)
        return replace(found("mug", 1, HERE, depth_m), orientation=turn, orientation_sd_rad=sds)

    true = TruthBox("mug", HERE, 2.0, orientation=(0, 0, 0, 1))
    answers = turned(2), turned(8, scale=-0.99), turned(12), turned(4, 3.0), found("mug", 1, HERE)
    figures = figures_of(*((true, each) for each in answers), (TruthBox("mug", HERE), turned(0)))
    expected = {"posed": 2 / 5, "angle_p50": 6, "angle_2sd": 2 / 4}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_speed_figures():
    closing, steady = (TruthBox("car", HERE, 10.0, vz_mps=speed) for speed in (-2, 0))
    times = (closing, 5), (closing, 6.25), (closing, nan), (steady, 8), (steady, 30), (steady, nan)
    pairs = [(true, replace(found("car", 1, HERE), ttc_s=ttc_s)) for true, ttc_s in times]
    figures = figures_of(*pairs, (closing, None))
    expected = {"timed": 2 / 4, "ttc_p50": 0.2, "alarmed": 1 / 3}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_a_crowded_frame_compares_only_neighbours():
    """All pairs of these boxes would take minutes, or many gigabytes."""
    boxes = [HERE.shifted(12 * x, 12 * y) for x in range(200) for y in range(150)]
    truth = [TruthBox("mug", box, ignore=index % 2 == 1) for index, box in enumerate(boxes)]
    detections = [found("mug", 1, box.shifted(1, 1)) for box in boxes]
    figures = evaluate({"a": truth}, {"a": detections}).figures
    assert figures["found"] == figures["precision"] == 1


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
