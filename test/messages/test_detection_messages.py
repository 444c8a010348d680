from dataclasses import replace
from math import isnan

import numpy as np
import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.bag_output import TYPE, vision_typestore
from familiar_depth_ros.messages.detections import from_message, stamp_ns, to_message

pytest.importorskip("rosbags")

BOX = Box(10, 20, 40, 80)
RIVAL = Detection("can", 0.25, BOX, (0.5, 0.25, 2.0), (0.5, 0.25, 0.125))
MUG = Detection("mug", 0.75, BOX, (0.25, -0.5, 1.0), (0.25, 0.5, 0.125), id="3", rivals=(RIVAL,))


def through_the_wire(detections):
    store = vision_typestore()
    stamp = store.types["builtin_interfaces/msg/Time"](12, 34)
    header = store.types["std_msgs/msg/Header"](stamp, "optical")
    message = to_message(detections, header, store.types.__getitem__)
    return store.deserialize_cdr(store.serialize_cdr(message, TYPE), TYPE)


def test_fields_and_round_trip():
    message = through_the_wire([MUG])
    (entry,) = message.detections
    assert entry.header == message.header
    assert stamp_ns(message.header) == 12_000_000_034
    assert (entry.bbox.center.position.x, entry.bbox.size_y) == (25, 60)
    assert [result.hypothesis.class_id for result in entry.results] == ["mug", "can"]
    assert entry.results[0].pose.pose.position.z == 1
    variances = np.diag(entry.results[0].pose.covariance.reshape(6, 6))
    assert variances[:3].tolist() == [0.25**2, 0.5**2, 0.125**2]
    assert from_message(message) == [MUG]


def test_an_unknown_position_is_nan_on_the_wire():
    (entry,) = through_the_wire([Detection("mug", 1, BOX)]).detections
    assert isnan(entry.results[0].pose.pose.position.z)
    assert isnan(entry.results[0].pose.covariance[14])


def test_another_detectors_zero_pose_and_empty_results_are_unknown():
    flat = replace(RIVAL, position_m=(0, 0, 0), position_sd_m=(0, 0, 0))
    message = through_the_wire([flat, MUG])
    message.detections[1].results.clear()
    without_pose, without_name = from_message(message)
    assert all(map(isnan, (*without_pose.position_m, *without_pose.position_sd_m)))
    assert (without_name.name, without_name.box, without_name.id) == ("", BOX, "3")
