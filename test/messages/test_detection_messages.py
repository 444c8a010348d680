from dataclasses import replace
from math import isnan

import numpy as np
import pytest

from familiar_depth_ros.detection import Detection, PoseHypothesis
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.pose import Pose
from familiar_depth_ros.media.bag_types import DETECTIONS, typestore
from familiar_depth_ros.messages.detections import from_message, stamp_ns, to_message

pytest.importorskip("rosbags")

BOX = Box(10, 20, 40, 80)
RIVAL = Detection("can", 0.25, BOX, (0.5, 0.25, 2.0), (0.5, 0.25, 0.125))
MUG = Detection("mug", 0.75, BOX, (0.25, -0.5, 1.0), (0.25, 0.5, 0.125), id="3", rivals=(RIVAL,))


def through_the_wire(detections):
    store = typestore()
    stamp = store.types["builtin_interfaces/msg/Time"](12, 34)
    header = store.types["std_msgs/msg/Header"](stamp, "optical")
    message = to_message(detections, header, store.types.__getitem__)
    return store.deserialize_cdr(store.serialize_cdr(message, DETECTIONS), DETECTIONS)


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


def test_the_orientation_and_the_whole_covariance_travel():
    factor = np.random.default_rng(0).normal(0, 0.1, (6, 6))
    posed = replace(MUG, orientation=(0, 0.6, 0, 0.8)).with_covariance(factor @ factor.T)
    message = through_the_wire([posed])
    pose = message.detections[0].results[0].pose
    assert (pose.pose.orientation.y, pose.pose.orientation.w) == (0.6, 0.8)
    assert pose.covariance.reshape(6, 6) == pytest.approx(factor @ factor.T)
    (back,) = from_message(message)
    assert back.orientation == pytest.approx(posed.orientation)
    assert back.covariance == pytest.approx(posed.covariance)


def test_an_unknown_orientation_is_the_identity_with_a_huge_variance():
    pose = through_the_wire([MUG]).detections[0].results[0].pose
    turn = pose.pose.orientation
    assert (turn.x, turn.y, turn.z, turn.w) == (0, 0, 0, 1)
    assert np.array_equal(pose.covariance.reshape(6, 6)[3:], 10 * np.eye(6)[3:])


def test_a_measured_identity_is_known_but_another_detectors_default_is_not():
    facing = replace(MUG, orientation=(0, 0, 0, 1), orientation_sd_rad=(0.5, 0.5, 0.25))
    message = through_the_wire([facing, facing, facing])
    _, default, zeroed = (entry.results[0].pose for entry in message.detections)
    default.covariance = np.diag([*default.covariance[:15:7], 0, 0, 0]).ravel()
    zeroed.pose.orientation.w = 0.0
    assert from_message(message) == [facing, MUG, MUG]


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


@pytest.mark.parametrize(
    ("degrees", "sides"),
    [(90, (60, 30)), (-90, (60, 30)), (180, (30, 60)), (25, (30, 60)), (70, (60, 30))],
)
def test_a_turned_box_keeps_its_middle_and_its_sides(degrees, sides):
    message = through_the_wire([MUG])
    bbox = message.detections[0].bbox
    bbox.center.theta, (bbox.size_x, bbox.size_y) = np.radians(degrees), sides
    assert from_message(message)[0].box == BOX


def test_rival_poses_travel_as_further_results_of_the_same_name():
    poses = Pose((0, 0, 1), (0.2, 0, 0, 1)), Pose((0, 0, 1.01), (-0.2, 0, 0, 1))
    hypotheses = tuple(map(PoseHypothesis, (0.75, 0.25), poses, [1e-4 * np.eye(6)] * 2))
    other = Detection("cup", 0.1, Box(0, 0, 9, 9))
    found = Detection("mug", 0.8, other.box, (0, 0, 1), rivals=(other,), poses=hypotheses)
    message = through_the_wire([found])
    results = [each.hypothesis for each in message.detections[0].results]
    assert [each.class_id for each in results] == ["mug", "cup", "mug", "mug"]
    assert [each.score for each in results] == pytest.approx([0.8, 0.1, 0.6, 0.2])
    (read,) = from_message(message)
    assert read.rivals == (other,)
    for sent, received in zip(hypotheses, read.poses, strict=True):
        assert received.weight == pytest.approx(sent.weight)
        np.testing.assert_allclose(received.pose.matrix, sent.pose.matrix, atol=1e-12)
        np.testing.assert_allclose(received.covariance, sent.covariance)
