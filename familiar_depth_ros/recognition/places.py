"""The one rule for what is the same object, and the one grouping by it."""

import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Ints
from ..support.compiled import kernel

SAME_PLACE_IOU = 0.45
"""Two things side by side, or one half behind the other, have less."""
PART_SHARE = 0.7
"""So much of a box within another of its name makes it a part of that one."""


def same_place(first: Box, second: Box) -> bool:
    """Whether two boxes have too much in common to be two objects."""
    return bool(leaders(np.array([first, second], float), np.arange(2), True)[1] == 0)


def same_object(first: Box, second: Box) -> bool:
    """The same for two boxes of one name, of which one may also be a part of the other."""
    return bool(leaders(np.array([first, second], float), np.zeros(2, int), True)[1] == 0)


@kernel
def leaders(boxes: Floats, labels: Ints, across_names: bool) -> Ints:
    """(n,): greedy grouping of (n, 4) boxes that come best first.

    Each gets the index of the first leader that shows the same object, or else becomes a leader
    and gets its own. With `across_names`, a leader of another label at its place counts too.
    """
    result = np.arange(len(boxes))
    for index in range(len(boxes)):
        box = boxes[index]
        area = (box[2] - box[0]) * (box[3] - box[1])
        for earlier in range(index):
            namesake, other = labels[earlier] == labels[index], boxes[earlier]
            if result[earlier] != earlier or not (namesake or across_names):
                continue
            width = min(box[2], other[2]) - max(box[0], other[0])
            common = max(width, 0) * max(min(box[3], other[3]) - max(box[1], other[1]), 0)
            other_area = (other[2] - other[0]) * (other[3] - other[1])
            if common > SAME_PLACE_IOU * (area + other_area - common) or (
                namesake and common > PART_SHARE * min(area, other_area)
            ):
                result[index] = earlier
                break
    return result


def ranks_within(groups: Ints) -> Ints:
    """(n,): for each item, how many earlier ones are of its group."""
    order = np.argsort(groups, kind="stable")
    ranks, ordered = np.empty_like(order), groups[order]
    ranks[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return ranks
