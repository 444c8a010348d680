import os
import threading
import time

import pytest

from familiar_depth_ros.support.parallel import Future, in_halves, in_pairs


@pytest.mark.parametrize("count, parts", [(0, 1), (3, 1), (4, 2), (9, 2)])
def test_halves_cover_all_items_in_order(count, parts):
    items = list(range(count))
    results = in_halves(lambda part: items[part], count, 4)
    assert len(results) == parts
    assert [item for result in results for item in result] == items


def test_futures_may_wait_for_more_futures_than_there_are_threads():
    def depth(levels):
        return Future(lambda: depth(levels - 1)).result() + 1 if levels else 0

    assert depth(10) == 10


def test_a_futures_error_reaches_its_caller():
    with pytest.raises(ZeroDivisionError):
        Future(lambda: 1 / 0).result()


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_pairs_keep_the_order(count):
    assert list(in_pairs(str, range(count))) == list(map(str, range(count)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own():
    for future in [Future(lambda: time.sleep(0.01)) for _ in range(4)]:
        future.result()
    if not (child := os.fork()):
        done = threading.Event()
        Future(done.set)
        os._exit(0 if done.wait(10) else 1)
    assert os.waitpid(child, 0)[1] == 0
