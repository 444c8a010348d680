"""The ranger's process, fed by a network that knows nothing of this package."""

from dataclasses import replace
from itertools import count
from math import isnan

import pytest
from nav_msgs.msg import Odometry
from rig import CameraDriver, header_at, with_stamp
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    LabelInfo,
    ObjectHypothesisWithPose,
    VisionClass,
)
from visualization_msgs.msg import MarkerArray

from familiar_depth_ros.demo.props import demo_props
from familiar_depth_ros.demo.scene import demo_camera, placed, render
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.messages.detections import from_message
from familiar_depth_ros.nodes.support.messages import LATCHED
from familiar_depth_ros.ranging.sizes import SIZES

CAMERA = demo_camera()


def entry(class_id, box):
    """As a 2-D detector fills it in: no id, and a pose of zeros."""
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = class_id, 0.9
    found = Detection2D(results=[result])
    found.bbox.center.position.x, found.bbox.center.position.y = map(float, box.centre)
    found.bbox.size_x, found.bbox.size_y = float(box.width), float(box.height)
    return found


def person_at(depth_m):
    height_px = SIZES["person"].height_m * CAMERA.fy_px / depth_m
    return Box(320 - height_px / 6, 240 - height_px / 2, 320 + height_px / 6, 240 + height_px / 2)


class Network(CameraDriver):
    """Its camera publishes no images, unless it is told to."""

    def __init__(self, rig, images=False):
        super().__init__(rig, answers="detections_ranged", image="image" if images else "unused")
        self.boxes = rig.publisher(Detection2DArray, "detections")
        self.tracks = rig.listen(Odometry, "tracks")
        self.scenes = count(1000, 100)
        rig.meet(self.boxes)

    def see(self, entries, seconds=None, image=None):
        header = header_at(seconds or next(self.scenes))
        if image is not None:
            self.send(image, header)
            self.rig.spin(0.05)
        self.boxes.publish(Detection2DArray(header=header, detections=entries))
        return self.rig.until(lambda: with_stamp(self.answers, header))


@pytest.fixture(scope="module")
def ranger(shared_rig):
    return shared_rig.start("ranger", class_ids="coco80")


@pytest.fixture(scope="module")
def shared_network(shared_rig, ranger):
    return Network(shared_rig)


@pytest.fixture
def network(shared_network, ranger):
    shared_network.calibrate(CAMERA)
    yield shared_network
    assert "internal error" not in ranger.log
    assert f"nothing arrives on {ranger.rig.topic('image')}" not in ranger.log


def test_boxes_alone_give_depth_and_speed_on_the_topics_and_in_the_markers(network):
    network.rig.start("visualizer", {"detections": "detections_ranged"})
    markers = network.rig.listen(MarkerArray, "markers")
    network.rig.until(lambda: network.see([]) and markers)
    start_s = next(network.scenes)
    for step in range(21):
        answer = network.see([entry("0", person_at(10 - 0.2 * step))], start_s + 0.1 * step)
    (found,) = from_message(answer)
    assert (found.name, found.depth_m) == ("person", pytest.approx(6, rel=0.05))

    def label_at(depth_m):
        shown = [each for each in markers[-1].markers if each.text]
        return next((each for each in shown if f"{depth_m:.2f} +/-" in each.text), None)

    track = network.rig.until(lambda: with_stamp(network.tracks, answer.header))
    assert track.child_frame_id == f"person_{found.id}"
    assert track.pose == answer.detections[0].results[0].pose
    assert track.twist.twist.linear.z == pytest.approx(-2, rel=0.15)
    labels = network.rig.until(lambda: label_at(found.depth_m))
    speed_mps, unit, *ttc = labels.text.splitlines()[-1].split()
    assert (float(speed_mps), unit) == (pytest.approx(2, rel=0.2), "m/s")
    assert (ttc[0], float(ttc[1])) == ("TTC", pytest.approx(3, rel=0.2))


def test_no_box_is_dropped_and_an_unknown_depth_is_nan(network):
    entries = [entry("gadget", Box(5, 5, 50, 50)), Detection2D(), entry("Person", person_at(5))]
    entries[0].bbox.center.theta = 0.3
    gadget, nameless, person = network.see(entries).detections
    assert gadget.bbox == entries[0].bbox
    assert isnan(gadget.results[0].pose.pose.position.z)
    assert nameless.results == []
    assert person.results[0].pose.pose.position.z == pytest.approx(5, rel=0.05)


def test_a_stereo_baseline_moves_positions_only_on_request(network, ranger):
    def x_m():
        return from_message(network.see([entry("person", person_at(5))]))[0].position_m[0]

    plain_m = x_m()
    network.calibrate(replace(CAMERA, origin_m=(0.12, 0, 0)))
    ranger.set(apply_baseline=True)
    network.rig.until(lambda: x_m() == pytest.approx(plain_m + 0.12))
    ranger.set(apply_baseline=False)
    assert x_m() == pytest.approx(plain_m)


def test_a_broken_file_of_sizes_is_named_and_the_boxes_still_pass(network, ranger, tmp_path):
    ranger.set(sizes=str(tmp_path / "missing.yaml"))
    (found,) = network.see([entry("person", person_at(5))]).detections
    ranger.set(sizes="")
    assert isnan(found.results[0].pose.pose.position.z)
    ranger.says("missing.yaml")


def test_a_letterboxed_networks_boxes_come_back_in_the_images_pixels(rig):
    rig.start("ranger", network_width_px=320, network_height_px=320, network_fit="letterbox")
    network, true = Network(rig), person_at(5)
    network.calibrate(CAMERA)
    box = Box(true.x0 / 2, true.y0 / 2 + 40, true.x1 / 2, true.y1 / 2 + 40)
    (found,) = from_message(network.see([entry("person", box)]))
    assert (found.box, found.depth_m) == (pytest.approx(true), pytest.approx(5, rel=0.05))


def test_with_images_labels_and_sizes_of_the_users_own(rig, tmp_path):
    sizes = tmp_path / "sizes.yaml"
    sizes.write_text(f"space_book: {{height_m: {demo_props()['space_book'].size_m[1]}}}\n")
    labels = rig.publisher(LabelInfo, "label_info", LATCHED)
    labels.publish(LabelInfo(class_map=[VisionClass(class_id=7, class_name="space_book")]))
    ranger = rig.start("ranger", sizes=sizes, pairing_timeout_s=30, silence_s=600)
    network = Network(rig, images=True).ready()

    def see(depth_m, seconds=None):
        shot = render([placed("space_book", (0, 0, depth_m))])
        return network.see([entry("7", shot.truth[0].box)], seconds, shot.image)

    assert isnan(see(2).detections[0].results[0].pose.pose.position.z)
    ranger.says("the boxes get no depth")
    network.calibrate(CAMERA)
    rig.until(lambda: from_message(see(2))[0].name == "space_book")
    for step in range(11):
        answer = see(2 - 0.05 * step, 1 + 0.1 * step)
    assert from_message(answer)[0].depth_m == pytest.approx(1.5, rel=0.03)
    track = rig.until(lambda: with_stamp(network.tracks, answer.header))
    assert track.twist.twist.linear.z == pytest.approx(-0.5, rel=0.1)
    assert ranger.diagnosis()["unpaired_messages"] == "0"
