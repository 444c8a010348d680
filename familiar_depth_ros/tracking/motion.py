"""Where something has moved from one frame to the next.

It is compared with itself a moment ago and not with a template, whose light and background differ.
"""

import cv2
import numpy as np

from ..alignment.pyramid import Pyramid, sample_patch
from ..geometry.warps import jacobians
from ..support.arrays import Floats

# In the unit coordinates of a warp.
_SPACING = 0.17
_REACH_POINTS = 6
_COVERED_SHARE = 0.9
_OFFSETS = np.indices((2 * _REACH_POINTS + 1,) * 2)[::-1].reshape(2, -1).T - _REACH_POINTS
_OFFSET_COSTS = 0.1 * ((_OFFSETS * _SPACING) ** 2).sum(1)
"""In correlation: of equally good places, the one nearest to the expected one wins."""


class Patch:
    """A small picture of an object, cut from one frame."""

    def __init__(self, pyramid: Pyramid, warp: Floats, half_size: Floats) -> None:
        """The object reaches `half_size` units each way from the origin of `warp`."""
        self._warp = np.vstack([np.hstack([jacobians(warp), warp[:2, 2:]]), (0, 0, 1)])
        columns, rows = np.maximum(2 * half_size * _COVERED_SHARE / _SPACING, 2).astype(int)
        self._patch = sample_patch(pyramid, self._warp, _SPACING, columns, rows)

    def motion_px(self, pyramid: Pyramid, expected_px: Floats) -> Floats:
        """(2,): how far the object has moved in a later frame, sought around `expected_px`."""
        warp, (rows, columns, _) = self._warp.copy(), self._patch.shape
        warp[:2, 2] += expected_px
        margin = 2 * _REACH_POINTS
        around = sample_patch(pyramid, warp, _SPACING, columns + margin, rows + margin)
        likeness = cv2.matchTemplate(around, self._patch, cv2.TM_CCOEFF_NORMED).ravel()
        return expected_px + warp[:2, :2] @ _OFFSETS[np.argmax(likeness - _OFFSET_COSTS)] * _SPACING


def squared_deformations(before: Floats, after: Floats) -> Floats:
    """(n,): the squared strain between two lists of warps. A shift or a roll is none."""
    change = np.linalg.solve(*(jacobians(warps).transpose(0, 2, 1) for warps in (before, after)))
    return (((change @ change.transpose(0, 2, 1) - np.eye(2)) / 2) ** 2).sum((1, 2))
