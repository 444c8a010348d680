"""All that a frame knows of a hypothesis, as the inputs of the scorer."""

from collections.abc import Sequence
from math import log, log1p

import cv2
import numpy as np

from ..alignment.comparison import CUES
from ..alignment.evidence import TERMS
from ..alignment.inspection import DETAIL_CUES
from ..alignment.verification import Fits
from ..geometry.suppression import pairwise_iou
from ..pose.locator import PoseCues
from ..support.arrays import Floats
from ..support.records import changed
from .catalogue import Catalogue
from .hypothesis import Hypothesis
from .search import Search

# Each input, and whether more of it speaks for the object (1), against it (-1), or either way (0).
_FIT = {"fit_log_odds": 1} | {
    name: TERMS[name] for name in ("flat", "grey", "masked", "log_detail", "visible_share")
}
"""The alignment's own odds were fitted to ten times as many examples. Beside them, more of its
terms make the scorer worse on real objects that were left out."""
_CLOSE_UP = {"core_agreement": 1}
"""Of the edges in the worst half of its middle, at a detail that tells small prints apart."""
_CONTEXT = {
    "second_view": 1,  # The edge agreement of another of its templates.
    "shared_area": -1,  # Of its outline, within that of a better fit of its name.
    "shortfall": -1,  # From its name's best fit in the frame, which shows what this light allows.
    "least_hue_error": -1,  # Of all its fits. Rivals see the same light, so that hue tells much.
}
_POSE = {
    "log_reach": -1,
    "shape_misfit": -1,
    "log_plane_misfit": -1,
    "matched_print": 1,
    "contour_misfit": -1,
}
"""Each is 0 without a pose, and each misfit for a pose that fits as well as a true object's."""
INPUTS = _FIT | DETAIL_CUES | _CLOSE_UP | _CONTEXT | _POSE
NAME_INPUTS = ("least_hue_error", "disagreeing")
"""Those that also choose between the names at one place."""

_FIT_TERMS = [list(TERMS).index(name) for name in list(_FIT)[1:]]
_WORST_HALF = CUES.index("worst_half_agreement")
_MOST_SHORTFALL_LOG_ODDS = 6.0
"""A clear copy must not be doubted without end for standing beside a perfect one."""
_TRUE_CORRELATION, _TRUE_CONTOUR, _TRUE_PLANE_MISFIT = 0.9, 0.4, 3.0


def examine(hypotheses: Sequence[Hypothesis], search: Search) -> list[Hypothesis]:
    """The hypotheses, which come likeliest first, with the `cues` that need no pose."""
    fitted = [each for each in hypotheses if each.fits]
    if not fitted:
        return list(hypotheses)
    heads, verifier = Fits.joined([each.fits[:1] for each in fitted]), search.verifier
    cues = np.column_stack(
        [
            heads.log_odds,
            verifier.terms(heads)[:, _FIT_TERMS],
            verifier.inspect(heads),
            verifier.core_cues(heads)[:, _WORST_HALF],
            [each.fits.cue("edge_agreement")[1:].max(initial=0) for each in fitted],
            _shared_areas(heads, search.catalogue),
            _shortfalls(heads, search.catalogue),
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
    contour = cues.contour_agreement
    return (
        log(reach) if reach > 1 else 0.0,
        _TRUE_CORRELATION - correlation if correlation < _TRUE_CORRELATION else 0.0,
        log1p(plane - _TRUE_PLANE_MISFIT) if plane > _TRUE_PLANE_MISFIT else 0.0,
        cues.print_log_odds if cues.print_log_odds > 0 else 0.0,
        _TRUE_CONTOUR - contour if contour < _TRUE_CONTOUR else 0.0,
    )


def _shared_areas(fits: Fits, catalogue: Catalogue) -> Floats:
    """(n,): the `shared_area` of fits that come likeliest first.

    A print may fit a part of itself, which gives a duplicate that lies on the true fit.
    """
    shares, labels = np.zeros(len(fits)), catalogue.labels[fits.templates]
    if len(set(labels.tolist())) == len(labels):
        return shares
    boxes = catalogue.shapes.boxes(fits.templates, fits.warps)
    touching = (pairwise_iou(boxes, boxes) > 0) & (labels == labels[:, None])
    for pair in np.argwhere(np.triu(touching, 1)):
        polygons = catalogue.shapes.polygons(fits.templates[pair], fits.warps[pair])
        hulls = [cv2.convexHull(np.ascontiguousarray(each.T, np.float32)) for each in polygons]
        share = cv2.intersectConvexConvex(*hulls)[0] / (min(map(cv2.contourArea, hulls)) + 1)
        shares[pair[1]] = max(shares[pair[1]], min(share, 1.0) ** 0.5)
    return shares


def _shortfalls(fits: Fits, catalogue: Catalogue) -> Floats:
    """(n,): how far each fit's log odds are below the best of its name."""
    labels = catalogue.labels[fits.templates]
    bests = np.where(labels == labels[:, None], fits.log_odds, -np.inf).max(1)
    return np.minimum(bests - fits.log_odds, _MOST_SHORTFALL_LOG_ODDS)
