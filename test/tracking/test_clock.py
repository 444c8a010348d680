from math import inf, nan

import numpy as np
import pytest

from familiar_depth_ros.tracking.clock import NOMINAL_STEP_S, Clock, Step


def steps(*stamps_s):
    clock = Clock()
    return [clock.tick(stamp_s, (640, 480)) for stamp_s in stamps_s]


@pytest.mark.parametrize("stamp_s", [None, 0.0, 17.5, nan, inf])
def test_stamps_that_say_nothing_are_none(stamp_s):
    assert steps(*[stamp_s] * 4)[1:] == [Step(NOMINAL_STEP_S, timed=False)] * 3


def test_a_coarse_or_jittering_clock_keeps_running_but_one_that_stops_does_not():
    running = steps(1, 1.5, 1.5, 1.5, 1.495, 2)[1:]
    assert [step.duration_s for step in running] == [0.5, 0, 0, 0, 0.5]
    assert all(step.timed and not step.afresh for step in running)
    assert not steps(1, *[2] * 12)[-1].timed


def test_a_stamp_is_doubted_by_at_least_its_delay_and_only_while_there_is_one():
    taken_s = np.arange(60) / 30
    stamps_s = np.where((taken_s > 0.99) & (taken_s < 1.3), 1.3 - (1.3 - taken_s) / 100, taken_s)
    sds_s = np.array([step.stamp_sd_s for step in steps(*stamps_s)])
    assert (sds_s >= 0.99 * (stamps_s - taken_s)).all()
    assert sds_s[:30].max() < 1e-9
    assert sds_s[42:].max() < 0.015


def test_a_repeated_picture_takes_no_time_but_a_scene_at_rest_does():
    clock, pictures = Clock(), [0, 9, 9.5, 20, 20, 30, *[30] * 8]
    ticks = [
        clock.tick(i / 30, None, np.array([each], float), 1.0) for i, each in enumerate(pictures)
    ]
    frames = [30 * step.picture_step_s for step in ticks[1:]]
    assert frames == pytest.approx([1, 0, 2, 0, 2, 0, 0, 0, 0, 0, 6, 1, 1])


def test_it_starts_afresh_backwards_and_after_a_gap():
    afresh = [step.afresh for step in steps(10, 11, 10.5, 15.5, 21, 21.1)]
    assert afresh == [True, False, True, False, True, False]


def test_it_starts_afresh_at_another_size():
    clock = Clock()
    assert [clock.tick(None, (side, 9)).afresh for side in (9, 9, 8)] == [True, False, True]
