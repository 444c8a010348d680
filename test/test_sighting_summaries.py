from math import isnan, nan

import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.sightings import Sightings, thinned


def mug(score=0.5, depth_m=nan, side_px=10, id="1", **more):
    return Detection("mug", score, Box(0, 0, side_px, side_px), (0, 0, depth_m), id=id, **more)


def test_a_track_is_summed_up():
    cup = Detection("cup", 0.25, Box(0, 0, 1, 1))
    frames = [
        [mug(0.5)],
        [mug(0.9, 3.0, ttc_s=4), mug(id="2")],
        [],
        [mug(0.9, 1.0, side_px=30, ttc_s=2, rivals=(cup,))],
        [mug(0.7, 2.0, side_px=50)],
    ]
    sightings = Sightings(100)
    for index, found in enumerate(frames):
        sightings.add(f"f{index}", 10 + index, found, lambda box: f"{box.width} wide")
    one, two = sightings.all
    assert (one.first_time, one.last_time, one.frames) == (10, 14, 4)
    assert (one.min_depth_m, one.min_ttc_s) == (1, 2)
    assert (one.best_image, one.best_time, one.score, one.crop) == ("f3", 13, 0.9, "30 wide")
    assert (one.rival, one.rival_score) == ("cup", 0.25)
    assert (two.id, two.frames, two.rival) == ("2", 1, "")
    assert isnan(two.min_depth_m)


def test_detections_without_an_id_stay_apart():
    sightings = Sightings(100)
    for index in range(2):
        sightings.add("", index, [mug(id=""), mug(id="")])
    assert [each.frames for each in sightings.all] == [1] * 4


@pytest.mark.parametrize("count", [1, 20, 21, 22, 23, 1000, 1025])
def test_a_long_track_is_thinned_evenly_and_keeps_its_ends(count):
    sightings = Sightings(20)
    for index in range(count):
        sightings.add("", index, [mug()])
    times = [sample[0] for sample in sightings.all[0].samples]
    assert min(count, 10) <= len(times) <= 22
    assert times[:-1] == list(range(0, count - 1, times[1] if count > 1 else 1))
    assert times[-1] == count - 1
    few = thinned(sightings.all[0].samples, 5)
    assert (len(few), few[0][0], few[-1][0]) == (min(count, 5), 0, count - 1)
