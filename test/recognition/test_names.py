from math import log

import pytest

from familiar_depth_ros import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.recognition.names import NameEvidence
from familiar_depth_ros.recognition.scoring import TIE_BREAK


def pooled(frames):
    evidence = NameEvidence()
    for scores in frames:
        best, *rivals = (
            Detection(name, score, Box(0, 0, 9, 9))
            for name, score in sorted(scores.items(), key=lambda pair: -pair[1])
        )
        found = evidence.pool(Detection(best.name, best.score, best.box, rivals=(*rivals,)), 0.1)
    return [(each.name, each.score) for each in (found, *found.rivals)]


def test_a_close_look_outlasts_ties():
    (name, score), _ = pooled([{"big": 1.0}] * 5 + [{"small": 0.52, "big": 0.48}] * 20)
    assert name == "big"
    assert score > 0.9


def test_a_doubt_that_every_frame_has_remains():
    assert pooled([{"a": 0.6, "b": 0.3}] * 200) == [
        ("a", pytest.approx(0.6)),
        ("b", pytest.approx(0.3)),
    ]


def test_one_odd_frame_does_not_rename_but_many_do():
    before, after = [{"a": 0.9, "b": 0.1}] * 30, [{"a": 0.1, "b": 0.9}]
    assert pooled(before + after)[0][0] == "a"
    assert pooled(before + after * 40)[0][0] == "b"


def test_frames_that_take_turns_do_not_hide_the_object():
    (_, score), (_, rest) = pooled([{"a": 0.57, "b": 0.41}, {"a": 0.41, "b": 0.57}] * 20)
    assert (score + rest, log(score / rest)) == pytest.approx((0.98, TIE_BREAK))
