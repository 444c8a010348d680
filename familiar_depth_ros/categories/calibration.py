"""From a support vector machine's margins on held-out examples to probabilities (Platt, 1999)."""

import numpy as np

from ..features.mklr_fit import softmax
from ..support.arrays import Flags, Floats, Ints

# Few templates separate perfectly and say little, so both fits lean towards a typical result.
_USUAL_SLOPE, _SLOPE_SD = 6.0, 2.0
_OFFSET_SD = 1.0
_SLOPES = np.linspace(2, 12, 41)
_OFFSETS = np.linspace(-4, 6, 51)
_SHARPNESSES = np.linspace(0.5, 5, 46)


def fit_platt(margins: Floats, positive: Flags, weights: Floats) -> tuple[float, float]:
    """The slope and offset with which `margins` are the most probable log odds of `positive`."""
    signs = np.where(positive, 1, -1)
    losses = np.array(
        [np.logaddexp(0, -signs * (s * margins + _OFFSETS[:, None])) @ weights for s in _SLOPES]
    )
    losses += ((_SLOPES[:, None] - _USUAL_SLOPE) / _SLOPE_SD) ** 2 / 2
    losses += (_OFFSETS / _OFFSET_SD) ** 2 / 2
    slope, offset = np.unravel_index(losses.argmin(), losses.shape)
    return float(_SLOPES[slope]), float(_OFFSETS[offset])


def fit_sharpness(margins: Floats, labels: Ints) -> float:
    """The factor with which the softmax of `margins` (n, classes) best predicts `labels`."""
    right = np.arange(len(labels)), labels
    return float(max(_SHARPNESSES, key=lambda s: np.log(softmax(s * margins)[right]).sum()))
