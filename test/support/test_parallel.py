import pytest

from familiar_depth_ros.support.parallel import Future, in_halves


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
