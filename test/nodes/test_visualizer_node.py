"""What the visualizer's process makes of any detector's messages."""

import re
from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rig import CameraDriver, boxes_message, header_at, with_stamp, xyz
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2D, Detection2DArray, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.drawing.overlay import draw_detections
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.nodes.support.messages import LATCHED, decode
from familiar_depth_ros.nodes.support.shapes import shapes_message
from familiar_depth_ros.nodes.support.tracks import to_odometry
from familiar_depth_ros.objects import FamiliarObject

MUG = Detection("my mug", 0.9, Box(267.5, 135, 372.5, 345), (0, 0, 2.0), (0.01, 0.01, 0.05), id="3")


class Screen:
    """Subscribes to all that RViz would."""

    def __init__(self, rig, shot):
        self.rig, self.image = rig, shot.image
        self.node = rig.start("visualizer", silence_s=60)
        self.overlays = rig.listen(Image, "overlay")
        self.markers = rig.listen(MarkerArray, "markers")
        self.solids = rig.listen(Detection3DArray, "detections_3d")
        self.boxes = rig.publisher(Detection2DArray, "detections")
        self.camera = CameraDriver(rig, answers=None).ready(shot.camera)
        rig.meet(self.boxes)

    def show(self, detections, header=None, extra=()):
        """The overlay, the markers and the 3-D detections."""
        for received in self.overlays, self.markers, self.solids:
            received.clear()
        header = self.camera.send(self.image, header)
        self.rig.spin(0.1)
        message = boxes_message(detections, header)
        message.detections.extend(extra)
        self.boxes.publish(message)
        self.rig.until(lambda: with_stamp(self.overlays, header) and self.markers and self.solids)
        return decode(self.overlays[-1]), self.markers[-1].markers, self.solids[-1].detections


@pytest.fixture(scope="module")
def shared_screen(shared_rig, shot):
    return Screen(shared_rig, shot)


@pytest.fixture
def screen(shared_screen):
    shared_screen.node.set(depth_map=False, publish_tf=False)
    yield shared_screen
    assert "internal error" not in shared_screen.node.log


def added(markers):
    return [marker for marker in markers if marker.action == Marker.ADD]


@pytest.mark.parametrize("depth_map", [False, True])
def test_the_overlay(screen, depth_map):
    screen.node.set(depth_map=depth_map)
    overlay, _, _ = screen.show([MUG])
    assert np.array_equal(overlay, draw_detections(screen.image, [MUG], depth_map))


def test_a_box_of_the_true_size_with_its_label(screen):
    _, markers, (solid,) = screen.show([MUG])
    box, label = added(markers)
    assert (box.type, label.type) == (Marker.CUBE, Marker.TEXT_VIEW_FACING)
    assert box.header == header_at(0), "with a stamp, RViz fails whenever odometry lags"
    assert xyz(box.pose.position) == xyz(solid.bbox.center.position) == MUG.position_m
    assert xyz(box.scale) == xyz(solid.bbox.size) == pytest.approx((0.4, 0.8, 0.2), rel=0.01)
    assert label.text == "my mug #3\n2.00 +/- 0.05 m"
    assert (solid.id, solid.results[0].hypothesis.class_id) == ("3", "my mug")


def test_labels_keep_to_the_characters_of_rvizs_font(screen):
    _, markers, (solid,) = screen.show([replace(MUG, name="café 茶")])
    assert added(markers)[1].text.startswith("cafe ? #3")
    assert solid.results[0].hypothesis.class_id == "café 茶"


def test_markers_that_are_gone_are_removed(screen):
    _, before, _ = screen.show([MUG, replace(MUG, id="4")])
    _, after, _ = screen.show([])
    assert {(each.ns, each.id, each.action) for each in after} == {
        (each.ns, each.id, Marker.DELETE) for each in added(before)
    }


@pytest.mark.parametrize("interval_s", [0.1, 2.0])
def test_markers_outlive_the_next_frame_but_not_many(screen, interval_s):
    for index in range(11):
        _, markers, _ = screen.show([MUG], header_at(1 + index * interval_s))
    lifetime = markers[0].lifetime
    assert 2 * interval_s < lifetime.sec + lifetime.nanosec / 1e9 < 5 * interval_s


def test_no_display_gets_a_nan_or_an_entry_without_a_hypothesis(screen):
    unranged = Detection("unranged", 0.5, MUG.box)
    odd = [
        unranged,
        replace(MUG, position_m=(nan, nan, 2.0)),
        replace(MUG, position_m=(inf, 0, 2.0)),
        replace(MUG, position_sd_m=(nan, inf, nan), score=nan, rivals=(unranged,)),
        replace(MUG, box=Box(nan, nan, nan, nan)),
        replace(MUG, box=Box(5, 5, 5, 5), orientation=(0, 1, 0, 0), correlations=(nan,) * 36),
        replace(MUG, box=Box(-1e300, 0, 1e300, 9)),
    ]
    _, markers, solids = screen.show(odd, extra=[Detection2D()])
    assert len(solids) == 4
    assert all(solid.results for solid in solids)
    assert all(min(xyz(each.scale)) > 0 for each in added(markers) if each.type == Marker.CUBE)
    assert not re.search(r"\b(nan|inf)\b", repr((markers, solids)))


def test_boxes_in_their_thousands(screen):
    _, _, solids = screen.show([replace(MUG, id=str(index)) for index in range(2000)])
    assert len(solids) == 2000
    screen.show([])


def test_a_frame_for_each_tracked_object(screen):
    screen.node.set(publish_tf=True)
    messages = screen.rig.listen(TFMessage, "/tf")
    screen.rig.until(lambda: screen.show([MUG, replace(MUG, id="")]) and messages)
    (frame,) = messages[0].transforms
    assert frame.child_frame_id == f"{screen.rig.namespace[1:]}/my_mug_3"
    assert xyz(frame.transform.translation) == MUG.position_m


def test_detections_that_share_an_id_get_frames_of_their_own(screen):
    screen.node.set(publish_tf=True)
    messages = screen.rig.listen(TFMessage, "/tf")
    crowd = [replace(MUG, position_m=(x, 0, 2.0)) for x in range(3)]
    screen.rig.until(lambda: screen.show(crowd) and messages)
    names = [frame.child_frame_id.rpartition("/")[2] for frame in messages[0].transforms]
    assert names == ["my_mug_3", "my_mug_3-2", "my_mug_3-3"]


def test_a_posed_object_is_shown_turned_with_its_size_outline_and_speed(screen, shot):
    rig, turn = screen.rig, Rotation.from_euler("y", 30, degrees=True)
    bounds_m = (-0.2, -0.1, 0.0), (0.2, 0.1, 0.06)
    front_m = turn.apply([[-0.2, -0.1, 0], [0.2, -0.1, 0], [0.2, 0.1, 0], [-0.2, 0.1, 0]])
    front_m += MUG.position_m
    crate = replace(
        MUG,
        name="crate",
        orientation=tuple(turn.as_quat()),
        orientation_sd_rad=(0.01, 0.01, 0.01),
        corners_px=tuple(map(tuple, shot.camera.pixels(front_m[:, :2] / front_m[:, 2:]))),
        bounds_m=bounds_m,
        velocity_mps=(0, 0, -0.5),
        velocity_sd_mps=(0.01, 0.01, 0.01),
        ttc_s=4.0,
    )
    screen.node.set(publish_tf=True)
    frames = rig.listen(TFMessage, "/tf")
    shapes = shapes_message([FamiliarObject("crate", (), bounds_m=bounds_m)], rig.header())
    rig.publisher(Detection3DArray, "shapes", LATCHED).publish(shapes)
    tracks = rig.publisher(Odometry, "tracks")
    expected = draw_detections(screen.image, [crate], camera=shot.camera)

    def show():
        header = rig.header()
        tracks.publish(to_odometry(crate, header, "crate_3"))
        overlay, *placed = screen.show([crate], header)
        return frames and np.array_equal(overlay, expected) and placed

    markers, (solid,) = rig.until(show)
    box, label = added(markers)
    assert (box.pose, box.scale) == (solid.bbox.center, solid.bbox.size)
    assert xyz(box.scale) == pytest.approx((0.4, 0.2, 0.06))
    assert xyz(box.pose.position) == pytest.approx((0.015, 0, 2.026), abs=1e-4)
    (frame,) = frames[-1].transforms
    assert xyz(frame.transform.translation) == MUG.position_m
    for rotation in box.pose.orientation, frame.transform.rotation:
        assert (*xyz(rotation), rotation.w) == pytest.approx(crate.orientation)
    assert label.text.endswith("0.50 m/s  TTC 4.0 s")


def test_rviz_gets_an_upright_frame_below_the_cameras(screen):
    screen.show([MUG])
    messages = screen.rig.listen(TFMessage, "/tf_static", LATCHED)
    (frame,) = screen.rig.until(lambda: messages)[0].transforms
    assert frame.header.frame_id == "optical"
    assert frame.child_frame_id == f"{screen.rig.namespace[1:]}/familiar_depth_view"
    rotation = Rotation.from_quat([*xyz(frame.transform.rotation), frame.transform.rotation.w])
    ahead, up = rotation.apply([[1, 0, 0], [0, 0, 1]])
    assert (*ahead, *up) == pytest.approx((0, 0, 1, 0, -1, 0), abs=1e-9)


def test_markers_need_no_images_and_the_overlay_no_detector(rig, shot):
    rig.start("visualizer", silence_s=0.5)
    camera, boxes = CameraDriver(rig, answers=None), rig.publisher(Detection2DArray, "detections")
    markers = rig.listen(MarkerArray, "markers")
    rig.meet(boxes)
    boxes.publish(boxes_message([MUG], rig.header()))
    assert len(rig.until(lambda: markers)[0].markers) == 2
    assert camera.images.get_subscription_count() == 0

    overlays = rig.listen(Image, "overlay")
    camera.ready().send(shot.image)
    assert np.array_equal(decode(rig.until(lambda: overlays)[0]), shot.image)


def test_a_slow_detector_leaves_rviz_its_frame_and_causes_no_false_warning(rig, shot):
    visualizer = rig.start("visualizer", {"/tf_static": rig.topic("tf_static")}, silence_s=0.2)
    frames, overlays = rig.listen(TFMessage, "tf_static", LATCHED), rig.listen(Image, "overlay")
    markers, boxes = (
        rig.listen(MarkerArray, "markers"),
        rig.publisher(Detection2DArray, "detections"),
    )
    camera = CameraDriver(rig, answers=None).ready()
    first = camera.send(shot.image)
    assert rig.until(lambda: overlays and frames)[0].transforms[0].header.frame_id == "optical"

    visualizer.set(silence_s=600.0)
    boxes.publish(boxes_message([MUG], first))
    rig.until(lambda: markers)
    second = camera.send(shot.image)
    boxes.publish(boxes_message([MUG], second))
    rig.until(lambda: with_stamp(overlays, second))
    assert "has the stamp" not in visualizer.log
