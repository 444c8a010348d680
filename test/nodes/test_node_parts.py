"""The nodes' parts that need no DDS."""

import os
import threading
from dataclasses import replace
from math import radians
from types import SimpleNamespace

import pytest
from rig import header_at
from scipy.spatial.transform import Rotation

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.pose import Pose
from familiar_depth_ros.geometry.symmetry import Symmetry
from familiar_depth_ros.nodes.support.messages import make_room_for_images
from familiar_depth_ros.nodes.support.pairing import Pairing
from familiar_depth_ros.nodes.support.problems import Problems
from familiar_depth_ros.nodes.support.target import JumpGate, TargetChoice
from familiar_depth_ros.nodes.support.worker import Worker


def stamped(seconds):
    return SimpleNamespace(header=header_at(seconds), data=bytes(100))


def pairing_into(pairs, timeout_s=100.0, budget_bytes=10**6):
    pairing = Pairing(lambda message, image: pairs.append((message.header.stamp.sec, bool(image))))
    pairing.timeout_s, pairing.budget_bytes = timeout_s, budget_bytes
    return pairing


def test_a_lost_image_holds_up_nothing_beyond_the_next_one():
    pairing = pairing_into(pairs := [])
    pairing.add_message(stamped(1))
    pairing.add_message(stamped(2))
    pairing.add_message(stamped(3))
    assert pairs == []
    pairing.add_image(stamped(2))
    assert pairs == [(1, False), (2, True)]


def test_images_beyond_the_budget_are_forgotten_oldest_first():
    pairing = pairing_into(pairs := [], timeout_s=0, budget_bytes=250)
    for seconds in 1, 2, 3, 3, 3:
        pairing.add_image(stamped(seconds))
    for seconds in 1, 2, 3:
        pairing.add_message(stamped(seconds))
    assert pairs == [(1, False), (2, True), (3, True)]


def test_messages_without_any_images_do_not_pile_up():
    pairing = pairing_into(pairs := [])
    for seconds in range(1000):
        pairing.add_message(stamped(seconds))
    assert pairs == [(seconds, False) for seconds in range(900)]


def test_late_stamps_get_the_last_image_unless_their_detector_copies_stamps():
    images = []
    pairing = Pairing(lambda _, image: images.append(image and image.header), latest_s=0.1)
    pairing.budget_bytes = 10**6
    for seconds in 1.0, 1.05, 1.1:
        pairing.add_image(stamped(seconds))
    for seconds in 1.021, 1.5, 1.05, 1.075:
        pairing.add_message(stamped(seconds))
    assert images == [header_at(1.0), None, header_at(1.05), None]


def test_only_boxes_from_just_before_the_first_image_are_excused():
    pairing = pairing_into([])
    pairing.add_image(stamped(1000))
    assert [pairing.predates_images(stamped(s)) for s in (0, 999, 1001)] == [False, True, False]


def run_behind_a_slow_job(**policy):
    worker, done = Worker(Problems(print)), []
    begun, released, finished = threading.Event(), threading.Event(), threading.Event()
    worker.submit(lambda: begun.set() or released.wait())
    begun.wait()
    for number in range(5):
        worker.submit(lambda n=number: done.append(n) or (n == 4 and finished.set()), **policy)
    released.set()
    finished.wait()
    return done, worker.dropped


def test_a_worker_skips_as_it_is_told():
    assert run_behind_a_slow_job() == ([0, 1, 2, 3, 4], 0)
    assert run_behind_a_slow_job(patience_s=0) == ([4], 4)
    assert run_behind_a_slow_job(room=2) == ([3, 4], 3)


def test_a_problem_is_logged_once_whatever_its_numbers():
    problems = Problems((log := []).append)
    for size in range(100):
        with problems.survived():
            raise MediaError(f"truncated to {size} bytes")
    with problems.survived():
        raise KeyError("a bug")
    assert log[0] == "truncated to 0 bytes"
    assert "Traceback" in log[1]
    assert problems.current() == ["truncated to 99 bytes", "internal error: KeyError('a bug')"]


def test_endless_kinds_of_problem_do_not_flood_the_log():
    problems = Problems((log := []).append)
    for length in range(1000):
        problems.report("x" * length)
    assert len(log) < 50


def dock(x_m, identity=""):
    return Detection("dock", 1.0, Box(0, 0, 9, 9), (x_m, 0, 2.0), id=identity)


@pytest.mark.parametrize("ids", ["abc", ["", "", ""]])
def test_a_lost_target_is_awaited_and_not_swapped_for_its_neighbour(ids):
    choice, target, neighbour, returned = TargetChoice(), *map(dock, (0.1, 0.3, 0.15), ids)
    assert choice.choose([neighbour, target], 0.0, hold_s=2) is target
    assert choice.choose([neighbour], 0.5, hold_s=2) is None
    assert choice.choose([neighbour, dock(-1.5)], 1.0, hold_s=2) is None
    assert choice.choose([neighbour, returned], 1.5, hold_s=2) is returned
    assert choice.choose([neighbour], 3.0, hold_s=2) is None
    assert choice.choose([neighbour], 4.0, hold_s=2) is neighbour


def turned(axis, degrees, **fields):
    orientation = tuple(Rotation.from_euler(axis, degrees, degrees=True).as_quat())
    return replace(dock(0.0, "a"), orientation=orientation, **fields)


@pytest.mark.parametrize(
    "jumped", [turned("z", 176), turned("y", -30), turned("y", 0, position_m=(0, 0, 1.0))]
)
def test_a_pose_that_jumps_is_withheld_until_it_returns_or_has_stayed(jumped):
    gate, steady = JumpGate(), turned("y", 5)
    poses = [steady, jumped, jumped, steady, *[jumped] * 10]
    passed = [gate.admit(each, step / 10, hold_s=0.75) for step, each in enumerate(poses)]
    assert passed == [steady, None, None, steady, *[None] * 7, *[jumped] * 3]


def test_a_brisk_turn_of_the_robot_is_no_jump_and_a_known_one_never_is():
    for degrees_a_frame, is_known in (8, False), (40, True):
        gate = JumpGate()
        for step in range(5):
            turn = Rotation.from_euler("y", step * degrees_a_frame, degrees=True)
            camera = Pose(orientation=turn.as_quat())
            seen = camera.inverse() @ Pose((0, 0, 2.0))
            target = replace(dock(0.0), position_m=seen.position_m, orientation=seen.orientation)
            target = replace(target, camera_pose=camera if is_known else None)
            assert gate.admit(target, step / 10, hold_s=2) == target


def test_a_symmetric_target_that_returns_turned_is_published_as_before():
    gate, symmetry = JumpGate(), Symmetry((0, 0, 1), 2)
    gate.admit(turned("z", 3, symmetry=symmetry), 0.0, hold_s=2)
    returned = gate.admit(turned("z", 184, symmetry=symmetry), 5.0, hold_s=2)
    assert Rotation.from_quat(returned.orientation).magnitude() == pytest.approx(radians(4))


@pytest.mark.parametrize(("transports", "has_profile"), [("UDPv4", False), ("DEFAULT", True)])
def test_shared_memory_is_not_added_to_the_users_transports(monkeypatch, transports, has_profile):
    monkeypatch.setattr(os, "environ", {"FASTDDS_BUILTIN_TRANSPORTS": transports})
    make_room_for_images()
    assert any(value.endswith("large_images.xml") for value in os.environ.values()) == has_profile
