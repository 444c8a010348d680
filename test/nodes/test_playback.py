"""The replayer's decisions. rosbag2 has no wheel, so its player is not run here."""

import pytest

from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.nodes.support.playback import (
    RecordedTopic,
    Tally,
    count_frames,
    is_object_frame,
    old_outputs,
)

ROBOTS = ["/camera/image_raw", "/tf", "/tf_static", "/scan", "/diagnostics", "/right/detections"]


def in_left(name):
    return f"/left/{name}"


def test_only_a_bag_with_old_outputs_has_topics_moved_aside():
    assert old_outputs(ROBOTS, in_left) == []
    old = ["/left/detections", "/left/overlay", "/left/trainer/forget"]
    assert old_outputs(ROBOTS + old, in_left) == ["/diagnostics", *old, "/tf"]


def test_only_the_objects_frames_are_left_out_of_old_tf():
    frames = "left/target", "left/my_mug_12", "left/my_mug_3-2", "my_mug_3", "left/wheel_1", "odom"
    dropped = [is_object_frame(frame, "left/", ["my mug"], "target") for frame in frames]
    assert dropped == [True, True, True, False, False, False]


def test_a_wrong_image_topic_is_answered_with_the_bags_cameras():
    topics = {
        "/front/compressed": RecordedTopic("sensor_msgs/msg/CompressedImage", 97),
        "/image": RecordedTopic("sensor_msgs/msg/Image", 0),
        "/overlay": RecordedTopic("sensor_msgs/msg/Image", 50),
        "/scan": RecordedTopic("sensor_msgs/msg/LaserScan", 5),
    }
    assert count_frames(topics, "/front/compressed") == 97
    with pytest.raises(MediaError, match=r"no images on /image: set image to /front/compressed$"):
        count_frames(topics, "/image")


@pytest.mark.parametrize(("step_s", "pending"), [(0.1, 9), (1.0, 2), (0.0, 36)])
def test_the_bag_pauses_while_answers_lag(step_s, pending):
    tally, stamps = Tally(), [round(1e9 * step_s * index) for index in range(pending)]
    for stamp in stamps:
        assert not tally.should_pause(is_paused=False)
        tally.add_frame(stamp)
    assert tally.should_pause(is_paused=False)
    for stamp in stamps[: pending // 2]:
        tally.add_answer(stamp)
    assert not tally.should_pause(is_paused=True)


def test_the_tally_counts_frames_that_are_overtaken_or_never_answered():
    tally = Tally()
    for stamp in range(5):
        tally.add_frame(stamp)
    tally.add_answer(2)
    assert (tally.answered, tally.skipped) == (1, 2)
    tally.expire()
    assert not tally.is_settled
    tally.expire(wait_s=0)
    assert (tally.is_settled, tally.skipped) == (True, 4)


@pytest.mark.parametrize("stamps", [(1, 2, 3), (0, 0, 0)])
def test_answers_that_are_heard_before_their_frames_lose_nothing(stamps):
    tally = Tally()
    tally.add_answer(stamps[0])
    for stamp in stamps:
        tally.add_frame(stamp)
    for stamp in stamps[1:]:
        tally.add_answer(stamp)
    assert (tally.is_settled, tally.answered, tally.skipped) == (True, 3, 0)
