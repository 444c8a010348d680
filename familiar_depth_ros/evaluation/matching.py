"""Pairing detections with labelled truth, as in PASCAL VOC.

Detections are taken in order of score. One is a hit if it overlaps an unclaimed true box of its
object by at least half (intersection over union). Otherwise it is excused if at least half of it
lies in an ignored box of its object or of `ANY_OBJECT`, and false if not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from math import nan

import numpy as np

from ..detection import Detection, Quaternion
from ..geometry.boxes import Box
from ..support.arrays import Flags, Floats, Ints

ANY_OBJECT = "*"
HIT_IOU = 0.5
FALSE, EXCUSED = -1, -2


@dataclass(frozen=True)
class TruthBox:
    """Where an object really is, or with `ignore`, an area where finding it counts for nothing.

    Attributes:
        vz_mps: The rate at which the depth changes; below 0 while the object closes.
    """

    name: str
    box: Box
    depth_m: float = nan
    ignore: bool = False
    orientation: Quaternion | None = None
    vz_mps: float = nan


Truth = Mapping[str, Sequence[TruthBox]]
"""The true boxes of each frame, by the frame's name."""

Detections = Mapping[str, Sequence[Detection]]
_Framed = Sequence[tuple[str, Detection | TruthBox]]


class Matching:
    """Pairs fixed boxes with the truth under any scores.

    Every IoU is computed once, so that trying new scores costs little more than a sort.

    Attributes:
        detections: Those of all frames in the mapping's order, which is the order of `scores`.
        wanted: The true boxes that are not ignored.
    """

    def __init__(self, truth: Truth, detections: Detections, name: str | None = None) -> None:
        """With `name`, only that object's detections and true boxes take part."""
        true = [(frame, each) for frame, boxes in truth.items() for each in boxes]
        found = [(frame, each) for frame, boxes in detections.items() for each in boxes]
        found = [pair for pair in found if name in (None, pair[1].name)]
        wanted = [pair for pair in true if not pair[1].ignore and name in (None, pair[1].name)]
        self.detections = [each for _, each in found]
        self.wanted = [each for _, each in wanted]

        # A box that lies at least half inside another has its centre inside that one.
        hitter, hit, common, area, true_area = _centres_inside(found, wanted)
        iou = common / np.maximum(area + true_area - common, 1e-300)
        order = np.lexsort((hit, -iou, hitter))
        order = order[iou[order] >= HIT_IOU]
        ends = np.searchsorted(hitter[order], np.arange(len(found) + 1))
        ranked = hit[order].tolist()
        self._candidates = [ranked[start:end] for start, end in pairwise(ends.tolist())]
        self._may_hit = np.diff(ends) > 0

        _, inside, common, _, area = _centres_inside([p for p in true if p[1].ignore], found)
        self._unmatched = np.full(len(found), FALSE, np.intp)
        self._unmatched[inside[(common >= area / 2) & (area > 0)]] = EXCUSED

    def rank(self, scores: Floats) -> tuple[Ints, Ints]:
        """The detections that count, best first, and for each its index in `wanted` or `FALSE`."""
        order = np.argsort(-scores, kind="stable")
        claimed_by: dict[int, int] = {}
        for detection in order[self._may_hit[order]].tolist():
            for candidate in self._candidates[detection]:
                if candidate not in claimed_by:
                    claimed_by[candidate] = detection
                    break
        outcomes = self._unmatched.copy()
        outcomes[list(claimed_by.values())] = list(claimed_by)
        order = order[outcomes[order] != EXCUSED]
        return order, outcomes[order]

    def average_precision(self, scores: Floats) -> float:
        """Of all detections pooled, if they had these scores."""
        return average_precision(self.rank(scores)[1] != FALSE, len(self.wanted))


def _centres_inside(outer: _Framed, inner: _Framed) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """At least those pairs of one frame and object in which the outer box holds the inner's centre.

    A k-d tree finds them, so that the time grows with the pairs and not with all boxes squared.

    Returns:
        For each pair, its indices in `outer` and `inner`, and the common, outer and inner area.
    """
    from scipy.spatial import cKDTree

    numbers = {ANY_OBJECT: 0}

    def arrays(framed: _Framed) -> tuple[Floats, Ints, Ints]:
        labels = [
            numbers.setdefault(text, len(numbers))
            for frame, each in framed
            for text in (frame, each.name)
        ]
        frames, names = np.array(labels, np.intp).reshape(-1, 2).T
        return np.array([each.box for _, each in framed], float).reshape(-1, 4), frames, names

    (boxes, frames, names), (others, other_frames, other_names) = arrays(outer), arrays(inner)
    first = second = np.zeros(0, np.intp)
    if outer and inner:
        radii = (boxes[:, 2:] - boxes[:, :2]).max(axis=1).clip(0) * 0.501  # Room for rounding.
        spacing = 2 * radii.max() + 1  # Frames lie further apart than any box reaches.
        centres, other_centres = (
            np.c_[(each[:, :2] + each[:, 2:]) / 2, spacing * frame]
            for each, frame in ((boxes, frames), (others, other_frames))
        )
        near = cKDTree(other_centres).query_ball_point(centres, radii, p=np.inf)
        first = np.repeat(np.arange(len(outer)), [*map(len, near)])
        second = np.fromiter(chain.from_iterable(near), np.intp)
        one, other = names[first], other_names[second]
        same_object = (one == other) | (one == 0) | (other == 0)
        first, second = first[same_object], second[same_object]
    boxes, others = boxes[first], others[second]
    common = np.c_[np.maximum(boxes, others)[:, :2], np.minimum(boxes, others)[:, 2:]]
    return first, second, _areas(common), _areas(boxes), _areas(others)


def _areas(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(axis=1)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Whether each detection that counts is a hit, best first, and how many there are to find."""

    hits: Flags
    wanted: int

    @property
    def precision(self) -> Floats:
        """The best precision at each detection's recall or beyond."""
        reached = np.cumsum(self.hits) / np.arange(1, len(self.hits) + 1)
        return np.maximum.accumulate(reached[::-1])[::-1]

    @property
    def recall(self) -> Floats:
        return np.cumsum(self.hits) / self.wanted


def average_precision(hits: Flags, wanted: int) -> float:
    """The area under the precision–recall curve of `Ranking(hits, wanted)`, as in PASCAL VOC."""
    return float(Ranking(hits, wanted).precision[hits].sum() / wanted) if wanted else nan
