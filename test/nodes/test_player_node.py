"""The player's process, and the demo that is built on it."""

import os
import re
import shutil
import socket
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from rclpy.serialization import serialize_message
from rig import header_at
from sensor_msgs.msg import CameraInfo, Image

from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.outputs import open_output
from familiar_depth_ros.media.sources import open_source
from familiar_depth_ros.messages.cameras import camera_from_info
from familiar_depth_ros.messages.detections import stamp_ns
from familiar_depth_ros.nodes.support.messages import decode, image_message


def test_a_folder_is_played_whole_for_a_late_subscriber(rig, demo_set, tmp_path):
    folder = shutil.copytree(demo_set / "frames", tmp_path / "frames")
    (folder / "0003b.jpg").write_text("not a picture")
    player = rig.start("player", input=folder, calibration=demo_set / "camera.yaml", frame_id="eye")
    player.diagnosis()
    infos, images = rig.listen(CameraInfo, "camera_info"), rig.listen(Image, "image")
    assert player.exit_code() == 0
    frames = list(open_source(demo_set / "frames"))
    rig.until(lambda: len(images) == len(infos) == len(frames))
    for frame, image, info in zip(frames, images, infos, strict=True):
        assert np.array_equal(decode(image), frame.image)
        assert image.header == info.header
        assert image.header.frame_id == "eye"
        assert camera_from_info(info, rectified=False) == Camera.load(demo_set / "camera.yaml")
    assert "0003b.jpg" in player.log


def write_video(path, frames):
    with open_output(path) as write:
        for frame in frames:
            write(frame, [])


def write_bag(path, frames):
    rosbag2 = pytest.importorskip("rosbags.rosbag2", reason="bags need the extra [bags]")
    from rosbags.typesys import Stores, get_typestore

    with rosbag2.Writer(path, version=9) as writer:
        store = get_typestore(Stores.ROS2_HUMBLE)
        connection = writer.add_connection("/eye", "sensor_msgs/msg/Image", typestore=store)
        for index, frame in enumerate(frames):
            message = image_message(frame.image, header_at(50 + index / 20))
            writer.write(connection, stamp_ns(message.header), serialize_message(message))


@pytest.mark.parametrize(("name", "write"), [("film.mp4", write_video), ("bag", write_bag)])
def test_videos_and_bags_loop_with_their_recorded_stamps(rig, demo_set, tmp_path, name, write):
    write(tmp_path / name, list(open_source(demo_set / "frames"))[:3])
    recorded = [frame.stamp_ns for frame in open_source(tmp_path / name)]
    images = rig.listen(Image, "image")
    rig.start("player", input=tmp_path / name, loop=True, stamps="recorded")
    rig.until(lambda: len(images) >= 6)
    assert [stamp_ns(image.header) for image in images[:6]] == 2 * recorded


def test_the_input_can_be_changed_while_it_plays(rig, demo_set, demo_templates):
    images = rig.listen(Image, "image")
    player = rig.start("player", input=demo_set / "frames", loop=True)
    assert rig.until(lambda: images)[0].width == 640
    player.set(input=str(demo_templates / "space_book" / "front.jpg"))
    rig.until(lambda: images[-1].width != 640)


def test_a_missing_input_is_one_line(rig, tmp_path):
    player = rig.start("player", input=tmp_path / "nowhere")
    assert player.exit_code() == 1
    (line,) = player.log.splitlines()
    assert "nowhere: No such file" in line


def test_the_demo_prints_true_depths_and_leaves_an_animation(tmp_path):
    command = [sys.executable, "-m", "familiar_depth_ros.cli", "demo", "-o", tmp_path / "demo.gif"]
    command += ["--plot", tmp_path / "map.png"]
    with socket.socket(type=socket.SOCK_DGRAM) as mute:
        mute.bind(("127.0.0.1", 0))
        robots = {  # Neither may hold the demo up.
            "ROS_DISCOVERY_SERVER": "{}:{}".format(*mute.getsockname()),
            "RMW_IMPLEMENTATION": "rmw_zenoh_cpp",
        }
        output = subprocess.check_output(command, text=True, env=os.environ | robots)
    angles_deg = re.findall(r"median angle error ([\d.]+)°", output)
    assert np.median(np.array(angles_deg, float)) < 1
    depths = np.array(re.findall(r"([\d.]+) ± [\d.]+ m +([\d.]+) m", output), float)
    assert len(depths) >= 24
    assert "The map of 4 objects" in output and (tmp_path / "map.png").exists()
    assert depths[:, 0] == pytest.approx(depths[:, 1], rel=0.03)
    with PIL.Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames > 10
