"""From what was measured of a fit to the odds that it is the object.

These odds only choose which fits go on to the next level of detail; `recognition/scoring.py` gives
the score. One small network for each level serves all objects and cameras. It is monotonic: better
agreement never lowers the odds. `benchmarks/fit_evidence.py` fits it and writes `evidence.json`.
"""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from .comparison import CUES
from .patterns import COARSE, FINE, MEDIUM, Grids

WEIGHTS_PATH = Path(__file__).with_name("evidence.json")
LEVEL_NAMES = {COARSE: "coarse", MEDIUM: "medium", FINE: "fine"}

# Each term, and whether more of it speaks for the object (1) or against it (-1). One with 0 says
# what kind of pattern this is, and so how much the others prove: a plain or white one needs more.
_ON_FISHERS_SCALE = {
    "correlation": 1,
    "edge_agreement": 1,
    "best_half_agreement": 1,
    "worst_half_agreement": 1,
}
_AS_MEASURED = {
    "outline_agreement": 1,
    "best_half_outline": 1,
    "worst_half_outline": 1,
    "outline_presence": 1,
    "inlier_share": 1,
    "visible_share": 1,
    "missing_edges": -1,
    "extra_edges": -1,
    "saturation": 0,
    "log_detail": 0,
    "log_luma": 0,
    "masked": 0,
}
_WITHOUT_SIGN = {"warm_cast": -1, "green_cast": -1, "log_brightness": -1}
_OVER_VIVIDNESS = {"balanced_colour_error": -1, "balanced_hue_error": -1, "hue_error": -1}
_DERIVED = {
    "colour_correlation": 1,  # What colour adds to the correlation.
    "contrast_rise": -1,  # Beyond the brightness's, since more light raises both alike.
    "contrast_fall": -1,
    "log_size": 1,
    "log_zoom": -1,  # Beyond the template's own size, where it has no detail left to check.
    "stretch": -1,
    "uprightness": 1,  # The cosine of the roll from the template.
    "log_support": 1,
    "grey": 0,
    "flat": 0,
    "flat_edges": 1,  # A flat face has no unseen side to excuse a print that disagrees.
}
_CUE_TERMS = _ON_FISHERS_SCALE, _AS_MEASURED, _WITHOUT_SIGN, _OVER_VIVIDNESS
TERMS = {name: sign for group in (*_CUE_TERMS, _DERIVED) for name, sign in group.items()}

_SOURCES = np.array([(CUES.index(n), kind) for kind, group in enumerate(_CUE_TERMS) for n in group])
_CORRELATION, _LUMA_CORRELATION, _LOG_GAIN, _LOG_BRIGHTNESS, _SATURATION = map(
    CUES.index, ("correlation", "luma_correlation", "log_gain", "log_brightness", "saturation")
)
_BEST_HALF, _TERM_COUNT = CUES.index("best_half_agreement"), len(TERMS)
_FAINT_SATURATION = 0.15
# Beyond these, more tells nothing new.
_RESOLVED_UNIT_PX, _LARGEST_ZOOM, _AMPLE_SUPPORT = 32.0, 3.0, 3.0


@kernel
def terms(
    grids: Grids, planes: Ints, templates: Ints, warps: Floats, supports: Floats, cues: Floats
) -> Floats:
    """(n, t): the `TERMS` of n fits, from their (n, c) `CUES`. `planes` is for each template."""
    values = np.empty((len(cues), _TERM_COUNT), np.float32)
    for n in range(len(cues)):
        cue, warp, row, template = cues[n], warps[n], values[n], templates[n]
        for term in range(len(_SOURCES)):
            value, kind = cue[_SOURCES[term, 0]], _SOURCES[term, 1]
            if kind == 0:
                row[term] = _fisher(value)
            elif kind == 3:
                row[term] = value / (_FAINT_SATURATION + cue[_SATURATION])
            else:
                row[term] = abs(value) if kind == 2 else value
        xx, xy = warp[0, 0] - warp[0, 2] * warp[2, 0], warp[0, 1] - warp[0, 2] * warp[2, 1]
        yx, yy = warp[1, 0] - warp[1, 2] * warp[2, 0], warp[1, 1] - warp[1, 2] * warp[2, 1]
        size_px, contrast = np.sqrt(xx * yy - xy * yx), cue[_LOG_GAIN] - cue[_LOG_BRIGHTNESS]
        row = row[len(_SOURCES) :]
        row[0] = _fisher(cue[_CORRELATION]) - _fisher(cue[_LUMA_CORRELATION])
        row[1], row[2] = max(contrast, 0), max(-contrast, 0)
        row[3] = np.log(min(size_px, _RESOLVED_UNIT_PX))
        row[4] = np.log(min(max(size_px / grids.units_px[template], 1), _LARGEST_ZOOM))
        row[5] = np.log((xx * xx + xy * xy + yx * yx + yy * yy) / (2 * size_px * size_px))
        row[6] = (xx + yy) / np.hypot(xx + yy, yx - xy)
        row[7] = np.log(min(supports[n], _AMPLE_SUPPORT) + 0.02)
        row[8], row[9] = planes[template] == 1, grids.flat[template]
        row[10] = row[9] * _fisher(cue[_BEST_HALF])
    return values


@inlined
def _fisher(correlation: float) -> float:
    """A scale on which 0.95 is as far above 0.9 as 0.6 is above 0.3."""
    return np.arctanh(min(max(correlation, -0.2), 0.97))


class Network(NamedTuple):
    """log odds = a₀ + Σ gainsⱼ tanh aⱼ, where a = terms · weights + biases.

    Attributes:
        weights: (t, 1 + h).
        biases: (1 + h,).
        gains: (h,).
    """

    weights: Floats
    biases: Floats
    gains: Floats

    @classmethod
    def from_table(cls, table: Mapping[str, Any], names: Iterable[str]) -> "Network":
        """From a row of weights under each term's name, and the rows `biases` and `gains`."""
        return cls(*map(np.array, ([table[n] for n in names], table["biases"], table["gains"])))

    def log_odds(self, values: Floats) -> Floats:
        """(n,) from (n, t) `TERMS`; -∞ for a fit that has collapsed or turned over."""
        with np.errstate(all="ignore"):
            sums = values @ self.weights + self.biases
            odds = sums[:, 0] + np.tanh(sums[:, 1:]) @ self.gains
        return np.where(np.isfinite(odds), odds, -np.inf)


@cache
def network(level: int) -> Network:
    """The one for fits at that level of detail."""
    return Network.from_table(json.loads(WEIGHTS_PATH.read_bytes())[LEVEL_NAMES[level]], TERMS)
