"""The mapper on a simulated robot with two cameras."""

import signal
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from rig import boxes_message, header_at, with_stamp, xyz
from sensor_msgs.msg import CameraInfo
from simulated_drives import CAMERA, Robot, Thing, looking, sweep
from std_srvs.srv import Trigger
from test_fixed_frame import tf_message
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from familiar_depth_ros import Mapper, Pose, read_map, write_map
from familiar_depth_ros.geometry.transforms import OPTICAL_IN_BODY, TransformBuffer
from familiar_depth_ros.messages.transforms import add_transforms
from familiar_depth_ros.nodes.support.messages import (
    LATCHED,
    camera_info_message,
    pose_from_message,
)

MOUNT, REAR = Pose((0.2, 0, 0.8)) @ OPTICAL_IN_BODY, Pose((0, 0, -0.4), (0, 1, 0, 0))
MUG, BOX = Thing("mug", looking(1.0, 0.1, 10)), Thing("box", looking(-1.4, 0, 170))
SWAY = sweep((0, -0.2, 0), (0, 0.2, 0), 20)


class Drive:
    def __init__(self, rig, odometry=None, **parameters):
        self.rig, self.file = rig, rig.folder / "map.yaml"
        self.robot = Robot([MUG, BOX], noise=0.3, stamp_s=100, odometry=odometry)
        remaps = {topic: rig.topic(topic[1:]) for topic in ("/tf", "/tf_static")}
        more = {"more_detections": "rear/detections", "more_camera_infos": "rear/camera_info"}
        self.node = rig.start(
            "mapper", remaps, map=self.file, model="", tf_timeout_s=10, **more, **parameters
        )
        self.poses = rig.listen(PoseWithCovarianceStamped, "pose")
        self.maps = rig.listen(Detection3DArray, "objects", LATCHED)
        self.tf, self.heard_tf = rig.publisher(TFMessage, "tf"), rig.listen(TFMessage, "tf")
        mounts = tf_message("base_link", "front", MOUNT), tf_message("front", "rear", REAR)
        static = rig.publisher(TFMessage, "tf_static", LATCHED)
        static.publish(TFMessage(transforms=[each.transforms[0] for each in mounts]))
        self.cameras = {}
        for frame, prefix in ("front", ""), ("rear", "rear/"):
            info = camera_info_message(CAMERA, CAMERA.size_px, header_at(0, frame))
            rig.publisher(CameraInfo, f"{prefix}camera_info", LATCHED).publish(info)
            self.cameras[frame] = rig.publisher(Detection2DArray, f"{prefix}detections")
        rig.meet(self.tf, subscribers=2)
        rig.meet(static, *self.cameras.values())

    def go(self, poses):
        for pose in poses:
            found, _, stamp_s, odometry = self.robot.go(pose)
            self.tf.publish(tf_message("odom", "base_link", odometry @ MOUNT.inverse(), stamp_s))
            for frame, seen in ("rear", self.robot.look(REAR)[0]), ("front", found):
                self.cameras[frame].publish(boxes_message(seen, header_at(stamp_s, frame)))
            self.rig.spin(0.01)
        return self.rig.until(lambda: with_stamp(self.poses, header_at(stamp_s))).pose

    def objects(self, condition):
        def latest():
            entries = self.maps[-1].detections if self.maps else []
            by_name = {each.results[0].hypothesis.class_id: each for each in entries}
            return condition(by_name) and [by_name]

        return self.rig.until(latest)[0]

    def look_up(self, target, source):
        self.heard_tf.clear()
        self.rig.until(lambda: len(self.heard_tf) > 2)
        buffer = TransformBuffer()
        add_transforms(buffer, self.heard_tf[-1], static=True)
        return buffer.lookup(target, source, 0.0)

    def call(self, name):
        return self.rig.call(Trigger, f"mapper/{name}")


def test_it_maps_publishes_saves_and_clears(rig):
    drive = Drive(rig)
    pose = drive.go(SWAY)
    assert xyz(pose.pose.position) == pytest.approx((-0.2, 0.2, 0), abs=0.05)
    assert np.linalg.eigvalsh(pose.covariance.reshape(6, 6)).min() > 0
    assert drive.call("save").message.endswith("2 objects")
    rig.spin(0.5)
    mug = drive.objects(lambda found: len(found) == 2)["mug"]
    assert xyz(mug.bbox.center.position) == pytest.approx(MUG.pose.position_m, abs=0.05)
    placed = drive.look_up("odom", f"{rig.namespace[1:]}/mapped/mug_{mug.id}")
    assert placed.position_m == pytest.approx(MUG.pose.position_m, abs=0.05)
    assert "odom" not in {t.child_frame_id for each in drive.heard_tf for t in each.transforms}
    markers = rig.listen(MarkerArray, "map_markers", LATCHED)
    assert f"mug #{mug.id}" in {each.text for each in rig.until(lambda: markers)[-1].markers}

    drive.robot.things, seen_s = [MUG], drive.robot.stamp_s
    drive.go(SWAY[-1:] * 40)
    box = drive.objects(lambda found: found["box"].results[0].hypothesis.score == 0)["box"]
    assert box.header.stamp.sec == pytest.approx(seen_s, abs=1.01)

    assert drive.call("save").success
    saved = read_map(drive.file)
    assert {each.name: each.gone for each in saved.objects} == {"mug": False, "box": True}
    assert "map.1.yaml" in drive.call("clear").message
    drive.objects(lambda found: not found)
    assert read_map(drive.file).objects == ()
    assert read_map(rig.folder / "map.1.yaml").find("mug").id == saved.find("mug").id

    drive.go(SWAY[::-1])
    assert drive.node.stop() == 0 and read_map(drive.file).find("mug")
    assert "internal error" not in drive.node.log


def test_a_kill_leaves_a_map_in_which_the_next_start_finds_the_robot(rig):
    first = Drive(rig)
    first.go(SWAY)
    rig.until(lambda: first.file.exists() and len(read_map(first.file).objects) == 2)
    first.node.stop(signal.SIGKILL)
    content, rig.namespace = first.file.read_bytes(), f"{rig.namespace}_again"

    drive = Drive(rig, looking(4, -3, 70), update_map=False, publish_map_to_odom=True)
    assert xyz(drive.go(SWAY).pose.position) == pytest.approx((-0.2, 0.2, 0), abs=0.08)
    camera = drive.look_up("map", "odom") @ drive.robot.odometry
    assert camera.position_m == pytest.approx(drive.robot.pose.position_m, abs=0.08)
    assert not drive.call("clear").success
    assert drive.node.stop() == 0 and drive.file.read_bytes() == content


def test_a_file_with_a_mistake_is_named_kept_and_read_once_it_is_mended(rig, demo_model_path):
    file, text = rig.folder / "map.yaml", "objects:\n  - {name: mug, position_m: [1, 2]}  # Mine.\n"
    file.write_text(text)
    node = rig.start("mapper", map=file, model=demo_model_path)
    node.says("object 1 (mug): position_m must be 3 numbers")
    assert not rig.call(Trigger, "mapper/clear").success and file.read_text() == text
    file.write_text(text := text.replace("2]", "2, 3]"))
    node.says("has mug, which the model lacks")
    assert node.diagnosis()["objects"] == "1"
    assert node.stop() == 0 and file.read_text() == text


def test_the_guides_goal_faces_the_mug_from_where_it_was_seen(tmp_path, monkeypatch):
    robot, mapper = Robot([MUG]), Mapper()
    for pose in SWAY:
        mapper.update(*robot.go(pose))
    write_map(tmp_path / ".ros/familiar_depth/map.yaml", mapper.object_map())
    monkeypatch.setenv("HOME", str(tmp_path))
    guide = (Path(__file__).parents[2] / "docs" / "mapping.md").read_text(encoding="utf-8")
    lines, names = guide.split("```python")[1].partition("rclpy.init()")[0].splitlines(), {}
    exec("\n".join(line for line in lines if "nav2" not in line), names)
    ahead = pose_from_message(names["goal"].pose).apply((0.6, 0, 0))
    assert ahead[:2] == pytest.approx(MUG.pose.position_m[:2], abs=0.06)
    assert names["goal"].pose.position.x < 0.5
