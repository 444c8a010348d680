"""From what was measured of a fit to the odds that it is the object."""

import numpy as np

from ..arrays import Floats, Ints
from .comparison import CUES
from .votes import unit_sizes_px


def terms(cues: Floats, warps: Floats, supports: Floats) -> Floats:
    cue = dict(zip(CUES, cues.T, strict=True))
    return np.column_stack([np.ones(len(cues)), cue["correlation"], cue["edge_agreement"], cue["colour_error"]])


def log_odds(level: int, cues: Floats, warps: Floats, supports: Floats, planes: Ints) -> Floats:
    return terms(cues, warps, supports) @ np.array([-9, 6, 9, -15])
