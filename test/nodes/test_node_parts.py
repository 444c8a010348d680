"""The nodes' parts that need no DDS."""

import os
import threading
from types import SimpleNamespace

import pytest
from rig import header_at

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.nodes.support.messages import make_room_for_images
from familiar_depth_ros.nodes.support.pairing import Pairing
from familiar_depth_ros.nodes.support.problems import Problems
from familiar_depth_ros.nodes.support.target import TargetChoice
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


@pytest.mark.parametrize(("transports", "has_profile"), [("UDPv4", False), ("DEFAULT", True)])
def test_shared_memory_is_not_added_to_the_users_transports(monkeypatch, transports, has_profile):
    monkeypatch.setattr(os, "environ", {"FASTDDS_BUILTIN_TRANSPORTS": transports})
    make_room_for_images()
    assert any(value.endswith("large_images.xml") for value in os.environ.values()) == has_profile
