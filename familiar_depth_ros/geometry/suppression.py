"""The one rule for what is the same object, and non-maximum suppression by it."""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import kernel
from .boxes import Box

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


def pairwise_iou(boxes: Floats, others: Floats) -> Floats:
    """(n, m) intersection over union of `boxes` (n, 4) and `others` (m, 4)."""
    width, height = (
        np.minimum.outer(boxes[:, axis + 2], others[:, axis + 2])
        - np.maximum.outer(boxes[:, axis], others[:, axis])
        for axis in (0, 1)
    )
    common = np.maximum(width, 0) * np.maximum(height, 0)
    areas = [(each[:, 2] - each[:, 0]) * (each[:, 3] - each[:, 1]) for each in (boxes, others)]
    return common / np.maximum(np.add.outer(*areas) - common, 1e-9)


def suppress(boxes: Floats, scores: Floats, groups: Ints, min_iou: float, most: int) -> Ints:
    """(n,) for each box, the strongest survivor of its group that overlaps it by `min_iou`.

    That is the box itself if it survives. Only `most` do, which bounds the time; the boxes that are
    left after that get -1.
    """
    survivors = np.full(len(boxes), -1)
    waiting = np.argsort(-scores, kind="stable")
    for _ in range(most):
        if len(waiting) == 0:
            break
        best = waiting[0]
        covered = pairwise_iou(boxes[best, None], boxes[waiting])[0] >= min_iou
        covered &= groups[waiting] == groups[best]
        covered[0] = True
        survivors[waiting[covered]] = best
        waiting = waiting[~covered]
    return survivors


def explained_away(boxes: Floats, scores: Floats, min_iou: float, most: int) -> Floats:
    """The probabilities of boxes, given that of two at one place at most one is right.

    Each is multiplied by the chance that the strongest box at its place is wrong.
    """
    survivors = suppress(boxes, scores, np.zeros(len(boxes), int), min_iou, most)
    beaten = (survivors >= 0) & (survivors != np.arange(len(boxes)))
    return np.where(beaten, scores * (1 - scores[survivors]), scores)
