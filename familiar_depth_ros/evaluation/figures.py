"""The figures of merit of detections, their depths, poses and speeds."""

from collections import Counter
from dataclasses import dataclass
from math import hypot, isfinite, nan, radians

import numpy as np

from ..detection import Detection
from ..support.arrays import Flags, Floats
from .matching import FALSE, Detections, Matching, Ranking, Truth, TruthBox, average_precision

FIGURES = {
    "found": "share of the true boxes that were hit",
    "precision": "hits among the hits and false detections",
    "right": "share of the true boxes with a depth that were hit, with the depth within 10 %",
    "depth_p50": "median relative depth error of the hits",
    "depth_p90": "its 90th percentile",
    "in_2sd": "share of the hits whose depth is within twice depth_sd_m of the truth",
    "wild": "share of the hits whose depth is off by over 15 % and over three depth_sd_m",
    "sure": "precision of the detections that score 0.9 or more",
    "posed": "share of the true boxes with a pose that were hit, within 10 % and 10°",
    "angle_p50": "median orientation error in degrees, of the hits that have one",
    "angle_2sd": "share of those that are within twice angle_sd_rad of the truth",
    "timed": "share of the true boxes closing within 20 s that were hit, with ttc_s within 25 %",
    "ttc_p50": "median relative error of those hits' closing rate, 1 / ttc_s",
    "alarmed": "share of the other hits with a true speed whose ttc_s is under 10 s",
    "ap": "average precision, all objects pooled",
    "map": "mean of the objects' average precisions",
}
# The limits that define those figures.
RIGHT_DEPTH_ERROR = 0.1
_WILD_DEPTH_ERROR = 0.15
_SURE_SCORE = 0.9
_RIGHT_ANGLE_RAD = radians(10)
_RIGHT_TTC_ERROR = 0.25
_CLOSING_TTC_S = 20
_ALARM_TTC_S = 10

_Hits = list[tuple[Detection, TruthBox]]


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
    hits: _Hits


def evaluate(truth: Truth, detections: Detections) -> Evaluation:
    """Score `detections`. A hit that lacks a depth or a time to collision errs in it by 100 %."""
    matching = Matching(truth, detections)
    scores = np.array([found.score for found in matching.detections])
    order, outcomes = matching.rank(scores)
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
        "found": _share(is_hit, len(matching.wanted)),
        "precision": _share(is_hit),
        **_depth_figures(hits, matching.wanted),
        "sure": _share(is_hit[scores[order] >= _SURE_SCORE]),
        **_pose_figures(hits, matching.wanted),
        **_speed_figures(hits, matching.wanted),
        "ap": average_precision(is_hit, len(matching.wanted)),
        "map": float(np.mean([*ap_by_object.values()])) if ap_by_object else nan,
    }
    return Evaluation(figures, ap_by_object, rankings, hits)


def _depth_figures(hits: _Hits, wanted: list[TruthBox]) -> dict[str, float]:
    hits = [(found, true) for found, true in hits if isfinite(true.depth_m)]
    errors = _depth_errors(hits)
    off_m = np.array([abs(found.depth_m - true.depth_m) for found, true in hits])
    sd_m = np.array([found.depth_sd_m for found, _ in hits])
    with_depth = sum(isfinite(true.depth_m) for true in wanted)
    return {
        "right": _share(errors <= RIGHT_DEPTH_ERROR, with_depth),
        "depth_p50": _percentile(errors, 50),
        "depth_p90": _percentile(errors, 90),
        "in_2sd": _share(off_m <= 2 * sd_m),
        "wild": _share((errors > _WILD_DEPTH_ERROR) & ~(off_m <= 3 * sd_m)),
    }


def _pose_figures(hits: _Hits, wanted: list[TruthBox]) -> dict[str, float]:
    with_pose = sum(true.orientation is not None for true in wanted)
    hits = [(found, true) for found, true in hits if true.orientation]
    hits = [(found, true) for found, true in hits if hypot(*found.orientation) > 0]
    pairs = np.array([(found.orientation, true.orientation) for found, true in hits], float)
    pairs = pairs.reshape(-1, 2, 4)
    pairs /= np.linalg.norm(pairs, axis=2, keepdims=True)  # A table rounds them.
    angles = 2 * np.arccos(np.abs(pairs.prod(axis=1).sum(axis=1)).clip(max=1))
    right = (_depth_errors(hits) <= RIGHT_DEPTH_ERROR) & (angles <= _RIGHT_ANGLE_RAD)
    return {
        "posed": _share(right, with_pose),
        "angle_p50": _percentile(np.degrees(angles), 50),
        "angle_2sd": _share(angles <= 2 * np.array([found.angle_sd_rad for found, _ in hits])),
    }


def _speed_figures(hits: _Hits, wanted: list[TruthBox]) -> dict[str, float]:
    all_rates = _closing_rates(wanted)
    rates = _closing_rates([true for _, true in hits])
    ttc_s = np.array([found.ttc_s if found.ttc_s > 0 else nan for found, _ in hits])
    closing = rates >= 1 / _CLOSING_TTC_S
    errors = _relative_errors(1 / ttc_s[closing], rates[closing])
    return {
        "timed": _share(errors <= _RIGHT_TTC_ERROR, np.sum(all_rates >= 1 / _CLOSING_TTC_S)),
        "ttc_p50": _percentile(errors, 50),
        "alarmed": _share(ttc_s[rates < 1 / _CLOSING_TTC_S] < _ALARM_TTC_S),
    }


def _closing_rates(boxes: list[TruthBox]) -> Floats:
    """The inverse of each time to collision, which stays finite as the closing speed passes 0."""
    return np.array([-true.vz_mps / true.depth_m for true in boxes])


def _depth_errors(hits: _Hits) -> Floats:
    depths_m = np.array([(found.depth_m, true.depth_m) for found, true in hits]).reshape(-1, 2)
    return _relative_errors(*depths_m.T)


def _relative_errors(values: Floats, truths: Floats) -> Floats:
    return np.nan_to_num(np.abs(values / truths - 1), nan=1.0)


def _share(flags: Flags, whole: int | None = None) -> float:
    """The number of `flags` that are set, over `whole` or else over all."""
    whole = len(flags) if whole is None else whole
    return float(np.count_nonzero(flags) / whole) if whole else nan


def _percentile(values: Floats, percent: float) -> float:
    return float(np.percentile(values, percent)) if len(values) else nan
