"""Overlaps of many boxes at once, and non-maximum suppression."""

import numpy as np

from ..support.arrays import Floats, Ints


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
