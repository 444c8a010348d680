"""Depths of a printed solid from its posed views, by a plane sweep (Collins, 1996).

Silhouettes cannot show that a side is flat or hollow, unless a view happens to run along it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..objects import Template
from ..support.arrays import Flags, Floats
from .closeups import RADIUS_PX, SIDE_PX, aimed_at, of_view, opponent

_BASELINES_RAD, _BEST_BASELINE_RAD = np.radians([8, 40]), np.radians(20)
"""With less there is no parallax, and with more a window is too distorted to match."""
_PARTNERS = 3
_PLANES = 36
"""Through the ball around the solid. From one to the next, a partner moves by under a pixel."""
_WINDOW_PX = (7, 7)
_NOISE = 4.0
"""In grey levels. A window with no more contrast than this correlates poorly with anything."""
_MIN_CORRELATION, _MIN_LEAD = 0.75, 0.15
"""Of the best plane, and over its neighbours four planes off: a straight edge may match in all."""
_MIN_PRINTED_SHARE = 0.15
"""Of a silhouette, that has a sure depth. Plain toys reach 0.1, and printed packs 0.3 to 0.7."""
_SPREAD_PX = 3.0
"""A depth is carried about this far into plain parts of the print."""


class DepthMap(NamedTuple):
    """What one view's close-up knows of the surface.

    Attributes:
        projection: (3, 4): from the object's frame to its pixels, times their depths.
        depths_m, weights: (side, side). A weight is from 0, where nothing is known, to 1.
    """

    projection: Floats
    depths_m: Floats
    weights: Floats


class _Closeup(NamedTuple):
    projection: Floats
    colours: Floats
    mask: Flags


def depth_maps(views: Sequence[Template], centre_m: Floats, radius_m: float) -> list[DepthMap]:
    """Of the posed views that have at least two partners, for a solid within that ball.

    There are none for a plain solid, whose shading and glints would pass for print.
    """
    closeups = [_closeup(view, centre_m, radius_m) for view in views]
    directions = np.array([each.projection[2, :3] for each in closeups])
    maps, shares = [], []
    for own, angles in zip(
        closeups, np.arccos((directions @ directions.T).clip(-1, 1)), strict=True
    ):
        usable = np.flatnonzero((angles > _BASELINES_RAD[0]) & (angles < _BASELINES_RAD[1]))
        partners = usable[np.argsort(abs(angles[usable] - _BEST_BASELINE_RAD))[:_PARTNERS]]
        if len(partners) > 1:
            middle_m = own.projection[2] @ np.append(centre_m, 1)
            planes_m = middle_m + radius_m * np.linspace(-1, 0.6, _PLANES)
            maps.append(_swept(own, [closeups[each] for each in partners], planes_m))
            shares.append(maps[-1].weights.sum() / max(own.mask.sum(), 1))
    return maps if maps and np.median(shares) > _MIN_PRINTED_SHARE else []


def _closeup(view: Template, centre_m: Floats, radius_m: float) -> _Closeup:
    assert view.pose is not None
    # A plane sweep needs no surroundings, so the ball may fill the picture.
    aim = aimed_at(view.pose[:3] @ np.append(centre_m, 1), radius_m * 2 * RADIUS_PX / SIDE_PX)
    image, mask = of_view(view, aim)
    return _Closeup(aim.from_rays @ view.pose[:3], opponent(image, 0.6), mask)


def _swept(own: _Closeup, partners: Sequence[_Closeup], planes_m: Floats) -> DepthMap:
    correlations = np.sort([_correlations(own, other, planes_m) for other in partners], axis=0)
    scores = correlations[-2:].mean(0)  # One partner may have a finger there.
    best = scores.argmax(0).clip(1, _PLANES - 2)[None]
    far_before, before, peak, after, far_after = (
        np.take_along_axis(scores, (best + step).clip(0, _PLANES - 1), 0)[0]
        for step in (-4, -1, 0, 1, 4)
    )
    shift = ((after - before) / (2 * np.maximum(2 * peak - before - after, 1e-3))).clip(-1, 1)
    depths_m = planes_m[best[0]] + shift * (planes_m[1] - planes_m[0])
    is_sure = (peak > _MIN_CORRELATION) & (2 * peak - far_before - far_after > 2 * _MIN_LEAD)
    is_sure &= own.mask
    weights, sums = (
        cv2.GaussianBlur(each.astype(np.float32), (0, 0), _SPREAD_PX)
        for each in (is_sure, is_sure * depths_m)
    )
    return DepthMap(own.projection, sums / np.maximum(weights, 1e-9), weights)


def _correlations(own: _Closeup, other: _Closeup, planes_m: Floats) -> Floats:
    """(planes, side, side): of each window with the other view, if it lay at that depth."""
    by_pixel = other.projection[:, :3] @ np.linalg.inv(own.projection[:, :3])
    epipole = other.projection[:, 3] - by_pixel @ own.projection[:, 3]
    to_edges = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    flags, correlations = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, []
    first, second = (each.colours - cv2.blur(each.colours, _WINDOW_PX) for each in (own, other))
    first_energy = _summed(first * first) + _NOISE**2
    for depth_m in planes_m:
        warp = (
            np.linalg.solve(to_edges, by_pixel + np.outer(epipole, (0, 0, 1 / depth_m))) @ to_edges
        )
        seen = cv2.warpPerspective(second, warp, (SIDE_PX, SIDE_PX), flags=flags)
        correlations.append(
            _summed(first * seen) / np.sqrt(first_energy * (_summed(seen * seen) + 1))
        )
    return np.array(correlations)


def _summed(products: Floats) -> Floats:
    """The mean over a window of the sum over the colours."""
    return cv2.blur(cv2.transform(products, np.ones((1, 3), np.float32)), _WINDOW_PX)
