"""Dense verification: fit each proposal to the frame, from coarse to fine, and keep the likely."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..objects import Template
from .alignment import align
from .evidence import log_odds
from .patterns import COARSE, FINE, MEDIUM, Shapes, make_grids
from .proposals import Proposals
from .pyramid import Pyramid

_COARSE_FITS = 100
_MEDIUM_FITS = 30
_STEPS = 6


@dataclass(frozen=True, eq=False)
class Fits:
    """Templates (n,), warps (n, 3, 3), vote supports (n,), `CUES` (n, c) and log odds (n,)."""

    templates: Ints
    warps: Floats
    supports: Floats
    cues: Floats
    log_odds: Floats

    def __len__(self) -> int:
        return len(self.templates)

    def __getitem__(self, chosen: "Flags | Ints | slice") -> "Fits":
        return Fits(*(array[chosen] for array in vars(self).values()))

    def __add__(self, other: "Fits") -> "Fits":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Fits(*(np.concatenate(pair) for pair in pairs))

    def ranked(self) -> "Fits":
        """Likeliest first."""
        return self[np.argsort(-self.log_odds, kind="stable")]


class Verifier:
    """Fits templates to frames."""

    def __init__(self, templates: Sequence[Template], shapes: Shapes) -> None:
        self.grids = make_grids(templates, shapes)

    def fit(self, pyramid: Pyramid, planes: Ints, start: "Proposals | Fits", level: int) -> Fits:
        warps, cues = align(pyramid, self.grids, start.templates, start.warps, planes, level, _STEPS)
        odds = log_odds(level, cues, warps, start.supports, planes[start.templates])
        return Fits(start.templates, warps, start.supports, cues, np.nan_to_num(odds, nan=-np.inf))

    def verify(self, pyramid: Pyramid, planes: Ints, proposals: Proposals) -> Fits:
        best = Proposals(*(array[:_COARSE_FITS] for array in vars(proposals).values()))
        coarse = self.fit(pyramid, planes, best, COARSE).ranked()
        return self.fit(pyramid, planes, coarse[:_MEDIUM_FITS], MEDIUM).ranked()

    def polish(self, pyramid: Pyramid, planes: Ints, fits: Fits) -> Fits:
        warps, _ = align(pyramid, self.grids, fits.templates, fits.warps, planes, FINE, 3)
        return replace(fits, warps=warps)
