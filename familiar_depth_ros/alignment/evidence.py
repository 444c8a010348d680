"""From what was measured of a fit to the odds that it is the object.

One logistic model serves all objects and cameras. `benchmarks/fit_evidence.py` fits its weights.
"""

import numpy as np

from ..geometry.warps import jacobians, unit_sizes_px
from ..support.arrays import Floats, Ints
from .comparison import CUES

# For each term, its weight in colour and in grey.
WEIGHTS = {
    "constant": (-19.2, -18.4),
    "edges": (7.1, 8.0),
    "outline": (6.2, 4.7),
    "edges_in_outline": (-6.4, -5.3),
    "correlation": (-1.8, -2.2),
    "colour_correlation": (5.1, 0.0),
    "colour_error": (-6.1, 0.0),
    "contrast_change": (-2.7, -2.7),
    "brightness_change": (-2.0, -1.9),
    "log_size": (4.7, 4.2),
    "visible_share": (3.4, 0.4),
    "stretch": (-1.4, -1.1),
    "best_half": (4.1, 4.4),
    "log_support": (0.4, 0.6),
}
_WEIGHTS = np.array(list(WEIGHTS.values()))

_FULLY_RESOLVED_UNIT_PX = 24
_FAINT_SATURATION = 0.15


def terms(cues: Floats, warps: Floats, supports: Floats) -> dict[str, Floats]:
    """The value of each term of `WEIGHTS` for n fits, from their (n, c) `CUES`."""
    cue = dict(zip(CUES, cues.T, strict=True))
    edges, correlation = _fisher(cue["edge_agreement"]), _fisher(cue["correlation"])
    vividness = _FAINT_SATURATION + cue["saturation"]
    sizes_px = unit_sizes_px(warps)
    squares = (jacobians(warps) ** 2).sum((1, 2))
    return {
        "constant": np.ones(len(cues)),
        "edges": edges * cue["visible_share"],
        "outline": cue["outline_agreement"],
        "edges_in_outline": edges * cue["outline_agreement"],
        "correlation": correlation,
        "colour_correlation": correlation - _fisher(cue["luma_correlation"]),
        "colour_error": cue["colour_error"] / vividness,
        # More light raises brightness and contrast alike.
        "contrast_change": abs(cue["log_gain"] - cue["log_brightness"]),
        "brightness_change": abs(cue["log_brightness"]),
        "log_size": np.log(np.minimum(sizes_px, _FULLY_RESOLVED_UNIT_PX)),
        "visible_share": cue["visible_share"],
        "stretch": np.log(squares / (2 * sizes_px**2)),
        "best_half": _fisher(cue["best_half_agreement"]),
        "log_support": np.log(supports + 0.02),
    }


def log_odds(cues: Floats, warps: Floats, supports: Floats, planes: Ints) -> Floats:
    """(n,), for fits that compared (n,) `planes` colours; -∞ for one that has collapsed."""
    with np.errstate(all="ignore"):
        in_colour, in_grey = _WEIGHTS.T @ np.array(list(terms(cues, warps, supports).values()))
    odds = np.where(planes > 1, in_colour, in_grey)
    return np.where(np.isfinite(odds), odds, -np.inf)


def _fisher(correlation: Floats) -> Floats:
    """A scale on which 0.95 is as far above 0.9 as 0.6 is above 0.3."""
    return np.arctanh(np.minimum(np.maximum(correlation, -0.2), 0.97))
