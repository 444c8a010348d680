"""All that a frame knows of a hypothesis, as the inputs of the scorer."""

from collections.abc import Sequence
from itertools import combinations
from math import log, log1p

import cv2
import numpy as np

from ..alignment.evidence import TERMS
from ..alignment.inspection import DETAIL_CUES
from ..alignment.verification import Fits
from ..geometry.boxes import Box
from ..pose.locator import PoseCues
from ..support.arrays import Floats
from ..support.records import changed
from .catalogue import Catalogue
from .hypothesis import Hypothesis, places_of
from .lookalikes import name_log_odds
from .search import Search

# Each input, and whether more of it speaks for the object (1), against it (-1), or either way (0).
_FIT = {"fit_log_odds": 1} | {
    name: TERMS[name]
    for name in ("flat", "grey", "masked", "log_detail", "log_size", "visible_share")
}
"""The alignment's own odds were fitted to ten times as many examples. Beside them, more of its
terms make the scorer worse on real objects that were left out."""
_CONTEXT = {
    "second_view": 1,  # The edge agreement of another of its templates.
    "shared_area": -1,  # Of its outline, within that of a better fit of its name.
    "shared_at_one_depth": -1,  # The same if both are of one size, and so could not overlap.
    "telling_points": 1,  # What speaks for it where it differs from the best name at its place.
    "least_hue_error": -1,  # Of all its fits. Rivals see the same light, so that hue tells much.
}
_POSE = {
    "log_reach": -1,
    "shape_misfit": -1,
    "log_plane_misfit": -1,
    "matched_print": 1,
    "unproven_shape": -1,
}
"""Each is 0 without a pose, and each misfit for a pose that fits as well as a true object's."""
INPUTS = _FIT | DETAIL_CUES | _CONTEXT | _POSE
NAME_INPUTS = ("least_hue_error", "disagreeing")
"""Those that also choose between the names at one place."""

_FIT_TERMS = [list(TERMS).index(name) for name in list(_FIT)[1:]]
_ONE_DEPTH_AREA_RATIO = 1.15
_CLOSE_LOG_ODDS = 6.0
"""Names whose fits are further apart are not compared point by point."""
_MOST_TELLING_LOG_ODDS = 8.0
_TRUE_CORRELATION, _TRUE_PLANE_MISFIT = 0.9, 3.0


def examine(hypotheses: Sequence[Hypothesis], search: Search) -> list[Hypothesis]:
    """The hypotheses, which come likeliest first, with the `cues` that need no pose."""
    fitted = [each for each in hypotheses if each.fits]
    if not fitted:
        return list(hypotheses)
    heads, verifier = Fits.joined([each.fits[:1] for each in fitted]), search.verifier
    leaders = (fitted[place] for place in places_of(fitted).tolist())
    cues = np.column_stack(
        [
            heads.log_odds,
            verifier.terms(heads)[:, _FIT_TERMS],
            verifier.inspect(heads),
            [each.fits.cue("edge_agreement")[1:].max(initial=0) for each in fitted],
            _shared_areas(heads, search.catalogue),
            [_telling(*pair, search) for pair in zip(leaders, fitted, strict=True)],
            [each.fits.cue("hue_error").min() for each in fitted],
        ]
    )
    sound = np.isfinite(cues).all(1)  # A fit may have collapsed.
    examined = [
        changed(each, cues=row) for each, row, ok in zip(fitted, cues, sound, strict=True) if ok
    ]
    return examined + [each for each in hypotheses if not each.fits]


def scorer_inputs(hypotheses: Sequence[Hypothesis]) -> Floats:
    """(n, i): the `INPUTS` of examined hypotheses that have fits."""
    return np.hstack(
        [[each.cues for each in hypotheses], [_pose_inputs(h.pose_cues) for h in hypotheses]]
    )


def _pose_inputs(cues: PoseCues) -> tuple[float, ...]:
    """The `_POSE` inputs. No comparison with NaN holds, so an unknown cue gives 0."""
    reach, correlation, plane = cues.reach, cues.shape_correlation, cues.plane_misfit
    return (
        log(reach) if reach > 1 else 0.0,
        _TRUE_CORRELATION - correlation if correlation < _TRUE_CORRELATION else 0.0,
        log1p(plane - _TRUE_PLANE_MISFIT) if plane > _TRUE_PLANE_MISFIT else 0.0,
        cues.print_log_odds if cues.print_log_odds > 0 else 0.0,
        float(correlation < _TRUE_CORRELATION and not cues.print_log_odds > 0),
    )


def _telling(leader: Hypothesis, other: Hypothesis, search: Search) -> float:
    if other is leader or leader.log_odds - other.log_odds > _CLOSE_LOG_ODDS:
        return 0.0
    log_odds = name_log_odds(leader.fits, other.fits, search)
    return float(_MOST_TELLING_LOG_ODDS * np.tanh(log_odds / _MOST_TELLING_LOG_ODDS))


def _shared_areas(fits: Fits, catalogue: Catalogue) -> Floats:
    """(n, 2): two of the `_CONTEXT` inputs of fits that come likeliest first.

    A print may fit a part of itself, which gives a duplicate that lies on the true fit.
    """
    shares, (boxes, labels) = np.zeros((len(fits), 2)), catalogue.boxes_and_labels(fits)
    named = list(zip(labels.tolist(), map(Box._make, boxes.tolist()), strict=True))
    for (better, (label, box)), (worse, (other_label, other)) in combinations(enumerate(named), 2):
        if label != other_label or not box.intersection(other).area > 0:
            continue
        pair = [better, worse]
        polygons = catalogue.shapes.polygons(fits.templates[pair], fits.warps[pair])
        hulls = [cv2.convexHull(np.ascontiguousarray(each.T, np.float32)) for each in polygons]
        smaller, larger = sorted(map(cv2.contourArea, hulls))
        share = min(cv2.intersectConvexConvex(*hulls)[0] / (smaller + 1), 1.0) ** 0.5
        both = share, share * (larger < _ONE_DEPTH_AREA_RATIO * smaller)
        shares[worse] = np.maximum(shares[worse], both)
    return shares
