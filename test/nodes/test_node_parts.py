"""The queue, the pairing and the log's filter, which need no DDS."""

import threading
from types import SimpleNamespace

from rig import header_at

from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.nodes.support.pairing import Pairing
from familiar_depth_ros.nodes.support.problems import Problems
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
