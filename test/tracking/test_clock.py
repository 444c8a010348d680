from math import inf, nan

import pytest

from familiar_depth_ros.tracking.clock import NOMINAL_STEP_S, Clock


def steps(*stamps_s):
    clock = Clock()
    return [clock.tick(stamp_s, (640, 480)) for stamp_s in stamps_s]


@pytest.mark.parametrize("stamp_s", [None, 0.0, 17.5, nan, inf])
def test_stamps_that_say_nothing_are_none(stamp_s):
    assert steps(*[stamp_s] * 4)[1:] == [(NOMINAL_STEP_S, False, False)] * 3


def test_one_repeated_stamp_is_a_repeated_frame():
    assert steps(1, 1.5, 1.5, 2)[1:] == [(0.5, True, False), (0, True, False), (0.5, True, False)]


def test_it_starts_afresh_backwards_and_after_a_gap():
    afresh = [step.afresh for step in steps(10, 11, 10.5, 15.5, 21, 21.1)]
    assert afresh == [True, False, True, False, True, False]


def test_it_starts_afresh_at_another_size():
    clock = Clock()
    assert [clock.tick(None, (side, 9)).afresh for side in (9, 9, 8)] == [True, False, True]
