"""How good detections are, against labelled truth.

Detections are taken in order of score. One is a hit if it overlaps an unclaimed true box of its
object by at least half (intersection over union). Otherwise it is excused if at least half of it
lies in an ignored box of its object or of `ANY_OBJECT`, and false if not.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import SupportsFloat

import numpy as np

from .detection import Detection, Quaternion
from .geometry.boxes import Box
from .support.arrays import Flags, Floats, Ints

ANY_OBJECT = "*"
HIT_IOU = 0.5
RIGHT_DEPTH_ERROR = 0.1
FALSE, EXCUSED = -1, -2


@dataclass(frozen=True)
class TruthBox:
    """Where an object really is, or with `ignore`, an area where finding it counts for nothing."""

    name: str
    box: Box
    depth_m: float = nan
    ignore: bool = False
    orientation: Quaternion | None = None
    vz_mps: float = nan


Truth = Mapping[str, Sequence[TruthBox]]
"""The true boxes of each frame, by the frame's name."""

Detections = Mapping[str, Sequence[Detection]]


class Matching:
    """Pairs fixed boxes with the truth under any scores.

    All overlaps are computed once, so that trying new scores costs little more than a sort.

    Attributes:
        detections: Those of all frames in the mapping's order, which is the order of `scores`.
        wanted: The true boxes that are not ignored.
    """

    def __init__(self, truth: Truth, detections: Detections, name: str | None = None) -> None:
        """With `name`, only that object's detections and true boxes take part."""
        self.detections: list[Detection] = []
        self.wanted: list[TruthBox] = []
        indices_in: dict[str, list[int]] = {}
        for frame, boxes in truth.items():
            for true in boxes:
                if not true.ignore and name in (None, true.name):
                    indices_in.setdefault(frame, []).append(len(self.wanted))
                    self.wanted.append(true)
        self._candidates: list[list[int]] = []
        unmatched = []
        for frame, found in detections.items():
            for detection in found:
                if name in (None, detection.name):
                    self.detections.append(detection)
                    self._candidates.append(self._overlapped(detection, indices_in.get(frame, [])))
                    unmatched.append(
                        EXCUSED if _excused(detection, truth.get(frame, ())) else FALSE
                    )
        self._unmatched = np.array(unmatched, np.intp)
        self._may_hit = np.array([bool(indices) for indices in self._candidates], bool)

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

    def _overlapped(self, detection: Detection, indices: list[int]) -> list[int]:
        overlaps = {
            index: self.wanted[index].box.iou(detection.box)
            for index in indices
            if self.wanted[index].name in (detection.name, ANY_OBJECT)
        }
        enough = (index for index in overlaps if overlaps[index] >= HIT_IOU)
        return sorted(enough, key=lambda index: -overlaps[index])


def _excused(detection: Detection, boxes: Sequence[TruthBox]) -> bool:
    return any(
        true.box.intersection(detection.box).area >= detection.box.area / 2 > 0
        for true in boxes
        if true.ignore and true.name in (detection.name, ANY_OBJECT)
    )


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


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The figures, and what they were computed from.

    Attributes:
        figures: Those of `FIGURES`; NaN where the truth or the detections do not tell.
        ap_by_object: Average precision of each object in the truth.
        rankings: Of each object in the truth.
        hits: Each detection that is a hit, with its true box.
    """

    figures: dict[str, float]
    ap_by_object: dict[str, float]
    rankings: dict[str, Ranking]
    hits: list[tuple[Detection, TruthBox]]


FIGURES = {
    "found": "share of the true boxes that were hit",
    "precision": "hits among the hits and false detections",
    "right": "share of the true boxes with a depth that were hit, with the depth within 10 %",
    "depth_p50": "median relative depth error of the hits",
    "depth_p90": "its 90th percentile",
    "in_2sd": "share of the hits whose depth is within twice depth_sd_m of the truth",
    "ap": "average precision, all objects pooled",
    "map": "mean of the objects' average precisions",
}


def evaluate(truth: Truth, detections: Detections) -> Evaluation:
    """Score `detections`. A hit that lacks a depth has a depth error of 100 %."""
    matching = Matching(truth, detections)
    order, outcomes = matching.rank(np.array([found.score for found in matching.detections]))
    is_hit = outcomes != FALSE
    hits = [
        (matching.detections[found], matching.wanted[true])
        for found, true in zip(order[is_hit], outcomes[is_hit], strict=True)
    ]
    names = np.array([matching.detections[index].name for index in order], object)
    counts = Counter(true.name for true in matching.wanted)
    rankings = {name: Ranking(is_hit[names == name], counts[name]) for name in sorted(counts)}
    ap_by_object = {name: average_precision(r.hits, r.wanted) for name, r in rankings.items()}
    figures = {
        "found": _share(len(hits), len(matching.wanted)),
        "precision": _share(len(hits), len(order)),
        **_depth_figures(hits, matching.wanted),
        "ap": average_precision(is_hit, len(matching.wanted)),
        "map": _share(sum(ap_by_object.values()), len(ap_by_object)),
    }
    return Evaluation(figures, ap_by_object, rankings, hits)


def _depth_figures(
    hits: list[tuple[Detection, TruthBox]], wanted: list[TruthBox]
) -> dict[str, float]:
    depths = np.array([(found.depth_m, found.depth_sd_m, true.depth_m) for found, true in hits])
    depths = depths.reshape(-1, 3)
    depth_m, sd_m, true_m = depths[~np.isnan(depths[:, 2])].T
    errors = np.nan_to_num(np.abs(depth_m / true_m - 1), nan=1.0)
    median, tail = np.percentile(errors, [50, 90]) if len(errors) else (nan, nan)
    with_depth = sum(not np.isnan(true.depth_m) for true in wanted)
    return {
        "right": _share(np.sum(errors <= RIGHT_DEPTH_ERROR), with_depth),
        "depth_p50": float(median),
        "depth_p90": float(tail),
        "in_2sd": _share(np.sum(np.abs(depth_m - true_m) <= 2 * sd_m), len(errors)),
    }


def _share(part: SupportsFloat, whole: int) -> float:
    return float(part) / whole if whole else nan
