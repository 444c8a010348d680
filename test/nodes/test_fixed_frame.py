"""A camera on a robot that turns and drives, with its pose from TF."""

from itertools import count

import pytest
from geometry_msgs.msg import Transform, TransformStamped
from nav_msgs.msg import Odometry
from rig import CameraDriver, boxes_message, header_at, with_stamp, xyz
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

from familiar_depth_ros.demo.scene import demo_camera, placed, render
from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.pose import Pose
from familiar_depth_ros.geometry.transforms import OPTICAL_IN_BODY
from familiar_depth_ros.messages.detections import from_message
from familiar_depth_ros.nodes.support.messages import (
    LATCHED,
    camera_info_message,
    pose_message,
    vector_message,
)

BOOK_M = (3.0, 1.0, 0.3)
MOUNT = Pose((0.1, 0, 0.3)) @ OPTICAL_IN_BODY


def base_at(elapsed_s):
    """It drives at 0.2 m/s and turns at 0.3 rad/s."""
    heading = Rotation.from_euler("z", 0.3 * elapsed_s - 0.15)
    return Pose((1.9 + 0.2 * elapsed_s, 1.0, 0), heading.as_quat())


def shot_at(elapsed_s):
    position_m = (base_at(elapsed_s) @ MOUNT).inverse().apply(BOOK_M)
    return render([placed("space_book", tuple(position_m))])


def tf_message(parent, child, pose, seconds=0.0):
    rotation = pose_message(pose).orientation
    transform = Transform(translation=vector_message(pose.position_m), rotation=rotation)
    header = header_at(seconds, parent)
    return TFMessage(
        transforms=[TransformStamped(header=header, child_frame_id=child, transform=transform)]
    )


class Robot(CameraDriver):
    """Each drive begins 100 s after the last. The nodes' TF topics are the rig's own."""

    def __init__(self, rig, model):
        remaps = {topic: rig.topic(topic[1:]) for topic in ("/tf", "/tf_static")}
        common = {"fixed_frame": "odom", "tf_timeout_s": 10, "silence_s": 600}
        self.detector = rig.start("detector", remaps, model=model, target="space_book", **common)
        rig.start("visualizer", remaps, publish_tf=True, **common)
        apart = {"detections": "boxes", "world_tracks": "ranged_tracks", "image": "none"}
        sizes = rig.folder / "sizes.yaml"
        sizes.write_text("post: {height_m: 1.0}\n")
        rig.start("ranger", remaps | apart | {"tracks": "unused"}, sizes=sizes, **common)
        super().__init__(rig)
        self.boxes = rig.publisher(Detection2DArray, "boxes")
        self.odometry = rig.publisher(TFMessage, "tf")
        self.static = rig.publisher(TFMessage, "tf_static", LATCHED)
        self.static.publish(tf_message("base_link", "optical", MOUNT))
        self.tracks = rig.listen(Odometry, "world_tracks")
        self.ranged = rig.listen(Odometry, "ranged_tracks")
        self.markers, self.frames = rig.listen(MarkerArray, "markers"), rig.listen(TFMessage, "tf")
        self._starts_s = count(1000, 100)
        rig.meet(self.odometry, subscribers=4)
        rig.meet(self.infos, subscribers=3)
        rig.meet(self.boxes)
        self.ready(demo_camera())

    def begin(self):
        self.start_s = next(self._starts_s)
        self.report(-0.03)
        self.rig.spin(0.1)

    def report(self, elapsed_s):
        pose = base_at(elapsed_s)
        self.odometry.publish(tf_message("odom", "base_link", pose, self.start_s + elapsed_s))

    def look(self, elapsed_s, odometry=True, frame_id="optical"):
        """As on a real robot, the odometry that brackets the image comes after it."""
        header = header_at(self.start_s + elapsed_s, frame_id)
        self.send(shot_at(elapsed_s).image, header)
        if odometry:
            self.rig.spin(0.02)
            self.report(elapsed_s + 0.07)
        return self.rig.until(lambda: with_stamp(self.answers, header))


@pytest.fixture(scope="module")
def shared_robot(shared_rig, demo_model_path):
    return Robot(shared_rig, demo_model_path)


@pytest.fixture
def robot(shared_robot):
    shared_robot.detector.set(tf_timeout_s=10.0, fixed_frame="odom", every_frame=False)
    shared_robot.begin()
    yield shared_robot
    assert not any("internal error" in node.log for node in shared_robot.rig.nodes)


def test_tracks_frames_and_markers_stand_still_in_the_fixed_frame(robot):
    rig, namespace = robot.rig, robot.rig.namespace[1:]
    for step in range(8):
        robot.markers.clear()
        answer = robot.look(step / 10)
        assert answer.header.frame_id == "optical"
        track = rig.until(lambda answer=answer: with_stamp(robot.tracks, answer.header))
        assert track.header.frame_id == "odom"
        assert xyz(track.pose.pose.position) == pytest.approx(BOOK_M, abs=0.015)
    assert xyz(track.twist.twist.linear) == pytest.approx((0, 0, 0), abs=0.05)

    def frame(name):
        sent = (each for message in robot.frames for each in message.transforms)
        return with_stamp((each for each in sent if each.child_frame_id == name), answer.header)

    for name in "target", track.child_frame_id:
        sent = rig.until(lambda name=name: frame(f"{namespace}/{name}"))
        assert sent.header.frame_id == "odom"
        assert xyz(sent.transform.translation) == pytest.approx(BOOK_M, abs=0.015)
    box = rig.until(lambda: robot.markers)[-1].markers[0]
    assert box.header.frame_id == "odom"
    assert xyz(box.pose.position) == pytest.approx(BOOK_M, abs=0.03)


def test_the_ranger_places_boxes_without_a_frame_id_by_the_calibrations_frame(robot):
    info = camera_info_message(demo_camera(), (640, 480), header_at(0))
    robot.calibrate(info)
    (true,) = shot_at(0).truth
    x, y, half_px = *true.box.centre, demo_camera().fy_px / 8
    post = Detection("post", 0.9, Box(x - 10, y - half_px, x + 10, y + half_px))
    header = header_at(robot.start_s, "")
    robot.boxes.publish(boxes_message([post], header))
    robot.report(0.07)
    track = robot.rig.until(lambda: with_stamp(robot.ranged, header))
    seen_m = (base_at(0) @ MOUNT).inverse().apply(xyz(track.pose.pose.position))
    assert seen_m == pytest.approx([4 * each / true.depth_m for each in true.position_m], abs=0.2)


def test_odometry_that_stops_is_named_and_taken_up_again(robot):
    robot.look(0.0)
    robot.detector.set(tf_timeout_s=0.1)
    answer = robot.look(0.3, odometry=False)
    assert from_message(answer)[0].depth_m == pytest.approx(shot_at(0.3).truth[0].depth_m, rel=0.03)
    robot.detector.says("odom → base_link ends 0.230 s before the image's stamp; results are in")
    assert not with_stamp(robot.tracks, answer.header)
    assert int(robot.detector.diagnosis()["frames_without_pose"]) >= 1

    robot.report(0.4)
    robot.detector.set(tf_timeout_s=10.0)
    robot.begin()
    answer = robot.look(0.0)
    robot.rig.until(lambda: with_stamp(robot.tracks, answer.header))


def test_on_every_frame_the_wait_for_odometry_outlasts_a_pause_of_the_bag(robot):
    robot.look(0.0)
    robot.detector.set(tf_timeout_s=0.1, every_frame=True)
    robot.rig.spin(0.5)
    header = robot.ready().send(shot_at(0.1).image, header_at(robot.start_s + 0.1))
    robot.rig.spin(0.5)
    robot.report(0.17)
    robot.rig.until(lambda: with_stamp(robot.tracks, header))


def test_a_misspelt_fixed_frame_is_named(robot):
    robot.detector.set(fixed_frame="/odometry", tf_timeout_s=0.0)
    assert robot.look(0.0).detections
    robot.detector.says("TF has no frame odometry")


def test_a_restart_is_named_and_poses_go_on(robot):
    robot.look(0.0)
    robot.start_s -= 50
    robot.report(-0.03)
    robot.detector.says("the stamps on /tf have jumped back")
    answer = robot.look(0.0)
    track = robot.rig.until(lambda: with_stamp(robot.tracks, answer.header))
    assert xyz(track.pose.pose.position) == pytest.approx(BOOK_M, abs=0.015)


# This comes last. Without a fixed frame the shared detector leaves /tf, and would miss the first
# transforms of a later test while it subscribes again.
@pytest.mark.parametrize("fixed_frame", ["odom", ""])
def test_images_in_a_body_frame_are_named(robot, fixed_frame):
    robot.detector.set(fixed_frame=fixed_frame, tf_timeout_s=0.0)
    robot.report(0.5)
    robot.rig.spin(0.1)
    answer = robot.look(0.0, odometry=False, frame_id="base_link")
    advice = "give them the frame_id optical" + ("; results" if fixed_frame else "\n")
    robot.detector.says(advice)
    assert answer.detections
    assert not with_stamp(robot.tracks, answer.header)
