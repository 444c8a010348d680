"""Lifecycle, parameters, models that change, and signals."""

import os
import re
import shutil
import signal
import threading
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters
from rig import CameraDriver, assert_depths, open_rig
from sensor_msgs.msg import Image

from familiar_depth_ros import train
from familiar_depth_ros.model import FORMAT_VERSION
from familiar_depth_ros.nodes.main import NODES
from familiar_depth_ros.nodes.player import PlayerNode
from familiar_depth_ros.support import storage


def test_without_autostart_it_follows_lifecycle_calls(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path, autostart=False)
    camera = CameraDriver(rig)
    for _ in range(2):
        assert detector.diagnosis()["model"] == "none"
        assert not detector.change("activate")
        assert detector.change("configure")
        detector.diagnosis(lambda status: "4 objects" in status["model"])
        assert "compiling" in detector.log
        assert camera.images.get_subscription_count() == 0
        assert detector.change("activate")
        assert_depths(camera.ready(shot.camera).ask(shot.image), shot.truth)
        assert detector.change("deactivate")
        rig.until(lambda: camera.images.get_subscription_count() == 0)
        assert detector.change("cleanup")


def test_parameters_are_described_checked_and_take_effect(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path, max_depth_m=100)
    camera = CameraDriver(rig).ready(shot.camera)
    (described,) = rig.call(
        DescribeParameters, "detector/describe_parameters", names=["threshold"]
    ).descriptors
    assert described.description
    assert described.floating_point_range[0].to_value == 1

    for wrong in {"threshold": 1.5}, {"threshold": "high"}, {"method": "magic"}, {"track": 1}:
        result = detector.set(**wrong)
        assert not result.successful
        assert result.reason
    assert_depths(camera.ask(shot.image), shot.truth)
    assert detector.set(max_depth_m=1).successful
    assert_depths(camera.ask(shot.image), [each for each in shot.truth if each.depth_m < 1])


@pytest.mark.parametrize("wrong", [{"threshold": 7.0}, {"method": "magic"}, {"track": "often"}])
def test_a_wrong_parameter_at_the_start_is_one_line(rig, wrong):
    detector = rig.start("detector", **wrong)
    assert detector.exit_code() == 1
    (line,) = detector.log.splitlines()
    assert next(iter(wrong)) in line


def test_two_cameras_in_two_namespaces(rig, tmp_path, demo_model_path, shot):
    with open_rig(tmp_path) as other:
        for each in rig, other:
            each.start("detector", model=demo_model_path)
        left, right = (CameraDriver(each).ready(shot.camera) for each in (rig, other))
        assert right.ask(0 * shot.image).detections == []
        assert_depths(left.ask(shot.image), shot.truth)
        assert len(left.answers) == len(right.answers) == 1


def test_it_waits_for_a_model_follows_it_and_survives_bad_ones(
    rig, tmp_path, demo_model, demo_templates, shot
):
    path = tmp_path / "my models" / "model.npz"
    detector = rig.start("detector", model=path)
    camera = CameraDriver(rig)
    status = detector.diagnosis(lambda status: "waiting for this model" in status["message"])
    assert status["level"] == DiagnosticStatus.WARN
    demo_model.save(path)
    assert_depths(camera.ready(shot.camera).ask(shot.image), shot.truth)

    def half():
        path.write_bytes(path.read_bytes()[:5000])

    def newer():
        storage.save(path, demo_model, FORMAT_VERSION + 1)

    def foreign():
        np.savez(path, weights=np.ones(3))

    for count, spoil in enumerate((half, newer, foreign, path.unlink), start=1):
        spoil()
        rig.until(lambda count=count: detector.log.count("the old model stays in use") >= count)
        assert_depths(camera.ask(shot.image), shot.truth)

    shutil.copytree(demo_templates / "cat_food", tmp_path / "templates" / "cat_food")
    train(tmp_path / "templates").save(path)
    answer = camera.ask_until(shot.image, lambda found: len(found) == 1)
    assert_depths(answer, [each for each in shot.truth if each.name == "cat_food"])
    assert detector.diagnosis(lambda status: status["level"] == DiagnosticStatus.OK)


def wait_for_handlers(process):
    """Before that, it is still Python that is starting, and not the node."""
    while True:
        status = Path(f"/proc/{process.pid}/status").read_text()
        if int(status.partition("SigCgt:")[2].split()[0], 16) >> (signal.SIGTERM - 1) & 1:
            return
        time.sleep(0.005)


def own_shared_memory(pid):
    """Fast DDS's segments, each of which its owner locks by holding a file open."""
    opened = (os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir())
    return [Path(path) for path in opened if re.fullmatch(r"/dev/shm/fast\w+_[0-9a-f]+_el", path)]


def assert_quiet_exit(node, number):
    assert node.stop(number) == 0, f"{node.name}: {node.log}"
    assert all(line.startswith(("[INFO]", "[WARN]")) for line in node.log.splitlines()), node.log
    assert "internal error" not in node.log


@pytest.mark.parametrize("delay_s", [0, 0.2, 0.5, 0.8, 1.2])
def test_a_signal_while_starting_is_a_quiet_exit(rig, demo_model_path, delay_s):
    detector = rig.start("detector", model=demo_model_path)
    wait_for_handlers(detector.process)
    time.sleep(delay_s)
    assert_quiet_exit(detector, signal.SIGINT)


def test_a_signal_while_compiling_is_a_quiet_exit(rig, tmp_path, demo_model_path):
    no_cache = ["env", f"NUMBA_CACHE_DIR={tmp_path}"]
    detector = rig.start("detector", prefix=no_cache, model=demo_model_path)
    detector.diagnosis(lambda status: "compiling" in status["model"])
    assert_quiet_exit(detector, signal.SIGINT)


def test_a_signal_at_work_is_a_quiet_exit_of_every_node(rig, demo_model_path):
    remaps = {"visualizer": {"detections": "detections_rescored"}}
    nodes = [
        rig.start(name, remaps.get(name), model=demo_model_path, demo=True, loop=True)
        for name in NODES
    ]
    overlays = rig.listen(Image, "overlay")
    rig.until(lambda: overlays and nodes[1].diagnosis()["latency_ms"])
    for node, number in zip(nodes, cycle([signal.SIGINT, signal.SIGTERM]), strict=False):
        segments = own_shared_memory(node.process.pid)
        assert_quiet_exit(node, number)
        assert not [path for path in segments if path.exists()]


@pytest.fixture
def ros_in_this_process():
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


def test_a_thread_that_fails_during_the_teardown_leaves_the_exit_code_alone(ros_in_this_process):
    player, failed = PlayerNode(), threading.Event()
    player.end(0)
    player.trigger_configure()  # Without an input, playing fails.
    player.worker.submit(failed.set)
    failed.wait()
    player.destroy_node()
    assert "set the parameter input" in player.problems.current()[0]
    assert player.exit_code == 0


def test_the_teardown_frees_shared_memory_that_a_thread_is_using(ros_in_this_process):
    others = set(own_shared_memory(os.getpid()))
    player, begun = PlayerNode(), threading.Event()
    segments = set(own_shared_memory(os.getpid())) - others

    def publish_slowly():
        with player.handle:
            begun.set()
            time.sleep(0.1)

    player.worker.submit(publish_slowly)
    begun.wait()
    player.destroy_node()
    assert segments
    assert not [path for path in segments if path.exists()]
