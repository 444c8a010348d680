"""The same motion gives the same speeds under any clock."""

from functools import cache

import numpy as np
import pytest
from drives import CAMERA, detected, picture, posed, true_box

from familiar_depth_ros import Camera, Detection, Ranger, RangerSettings
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.tracking.tracker import Tracker

TICK_S, TICKS, SETTLED_S = 1 / 120, 168, 0.79
RATES_HZ = 5, 10, 30, 120


@cache
def course(seed):
    """A random steady approach: its velocity, and the position and picture at each tick."""
    random = np.random.default_rng(seed)
    start = np.array([random.uniform(-1.5, 1.5), 0.3, random.uniform(8, 12)])
    velocity = np.array([random.uniform(-0.5, 0.5), 0, -start[2] / random.uniform(4, 8)])

    @cache
    def at(tick):
        position = start + velocity * tick * TICK_S
        return position, picture(true_box(position), seed=tick)

    return velocity, at


def frames(clock, rate_hz, random):
    """For each frame, the tick at which its picture was taken, and its stamp."""
    ticks = np.arange(0, TICKS + 1, round(1 / rate_hz / TICK_S))
    if clock == "dropping":
        ticks = ticks[random.random(len(ticks)) > 0.25]
    stamps_s = ticks * TICK_S
    if clock == "jittering":
        stamps_s = stamps_s + random.uniform(0, min(0.02, 0.9 / rate_hz), len(ticks))
    if clock == "repeating":
        stamps_s = np.add.outer(stamps_s, (0, 0.5 / rate_hz)).ravel()
        ticks = ticks.repeat(2)
    if clock == "stalling":
        stalled = (stamps_s > 0.85) & (stamps_s < 1.15)
        stamps_s[stalled] = 1.15 - 1e-4 * np.arange(stalled.sum())[::-1]
    return zip(ticks.tolist(), stamps_s.tolist(), strict=True)


def settled(seed, kind, clock, rate_hz):
    """Each later frame's true closing rate, its result, and whether it waited in a queue."""
    (velocity, at), tracker, results = course(seed), Tracker(), []
    for tick, stamp_s in frames(clock, rate_hz, np.random.default_rng(seed)):
        (position, image), random = at(tick), np.random.default_rng([seed, tick])
        found = posed(position, random) if kind == "pose" else detected(true_box(position), random)
        (result,) = tracker.update(
            [found], CAMERA, None if kind == "box" else image, 1.7e9 + stamp_s
        )
        assert result.id == "1"
        if tick * TICK_S > SETTLED_S:
            results.append((-velocity[2] / position[2], result, stamp_s - tick * TICK_S > 0.11))
    return results


@pytest.mark.parametrize("clock", ["even", "dropping", "jittering", "repeating", "stalling"])
@pytest.mark.parametrize("kind", ["pose", "box and image", "box"])
@pytest.mark.parametrize("seed", [0, 1])
def test_speeds_are_right_within_their_deviations_and_more_frames_give_no_less(seed, kind, clock):
    sds, shares = [], []
    for rate_hz in RATES_HZ:
        results = settled(seed, kind, clock, rate_hz)
        for rate, found, _ in results:
            errors = found.velocity_mps - course(seed)[0]
            assert (abs(errors) < 3 * np.array(found.velocity_sd_mps)).all()
            assert not found.ttc_s * rate < 0.5
        results = [(rate, found) for rate, found, has_waited in results if not has_waited]
        sds.append(np.median([found.velocity_sd_mps[2] for _, found in results]))
        shares.append(np.mean([abs(found.ttc_s * rate - 1) < 0.25 for rate, found in results]))
    assert (sds <= 1.1 * np.minimum.accumulate(sds)).all()
    if kind != "box":
        assert min(shares[1:]) >= max(shares[0] - 0.1, 0.8)


def test_a_box_that_unfolds_at_the_images_edge_does_not_approach():
    ranger, camera = Ranger(RangerSettings(track=True)), Camera.centred((640, 480), 700)
    for index in range(25):
        right, height = 20 + 6 * index, np.interp(index, (1, 5), (100, 250))
        box = Box(max(right - 80, 0), 150, right, 150 + height)
        (found,) = ranger.range([Detection("person", 0.9, box)], camera, None, index / 30)
        assert not found.ttc_s < 10
