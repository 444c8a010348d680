from dataclasses import replace

import pytest

from familiar_depth_ros import Detection, DetectorSettings
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.recognition.hypothesis import Hypothesis
from familiar_depth_ros.recognition.suppression import suppress


def at(x, name="cup", score=0.9, size=40, depth_m=1.0):
    return Detection(name, score, Box(x, 100, x + size, 100 + size), (0, 0, depth_m))


def pruned(detections, **settings):
    kept = suppress(map(Hypothesis.of, detections), DetectorSettings(**settings), (640, 480))
    return [each.detection for each in kept]


def test_one_place_gets_one_name_and_keeps_its_rivals():
    (kept,) = pruned([at(102, "mug", 0.6), at(100), at(104, "mug", 0.3), at(101, score=0.7)])
    assert (kept.name, kept.score) == ("cup", 0.9)
    assert [(rival.name, rival.score) for rival in kept.rivals] == [("mug", 0.6)]


def test_a_part_goes_but_a_small_object_in_front_stays():
    kept = pruned([at(100, size=200), at(120, score=0.8), at(150, "mug", 0.7)])
    assert [each.name for each in kept] == ["cup", "mug"]


def test_impossible_sizes_and_places_go():
    assert pruned([at(100, size=8)]) == []
    assert pruned([at(100, depth_m=6)], max_depth_m=5) == []
    assert len(pruned([at(100, depth_m=float("nan"))], max_depth_m=5)) == 1
    assert [each.box.x0 for each in pruned([at(100), at(400)], area_left=0.5)] == [400]


def test_a_box_is_cut_to_the_image():
    assert pruned([at(-10)])[0].box == Box(0, 100, 30, 140)


@pytest.mark.parametrize("rival_score, covered", [(0.45, True), (0.1, True), (0.002, False)])
def test_two_deviations_reach_a_likely_rivals_depth(rival_score, covered):
    winner = replace(at(100, score=1 - rival_score), position_sd_m=(0.01, 0.01, 0.01))
    (kept,) = pruned([winner, at(100, "mug", rival_score, depth_m=1.4)])
    assert kept.depth_m == 1.0 and (2 * kept.depth_sd_m >= 0.4) == covered
    assert kept.covering_rivals().depth_sd_m == pytest.approx(kept.depth_sd_m)
