"""Dense verification: fit each proposal to the frame, from coarse to fine, and keep the likely."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from ..support.records import changed
from .comparison import CUES, measure_cues, thumbnail_similarity
from .disagreement import disagreement_map
from .esm import align
from .evidence import network, terms
from .frame import Frame
from .inspection import inspect
from .occlusion import hidden_sides
from .patterns import COARSE, CORE, FINE, MEDIUM, Grids
from .pyramid import sample

_STEPS = {COARSE: 4, MEDIUM: 4, FINE: 3, CORE: 2}
"""The most ESM steps at each level. Right fits have settled by then."""
_HOPELESS_LOG_ODDS = -4.5
"""Hardly one fit in a hundred that ends up likely was ever below this."""
_CARRIED_SUPPORT = 0.5
"""Votes were cast in an earlier frame, and must not keep alive what has gone since."""


@dataclass(frozen=True, eq=False)
class Fits:
    """Templates at places in a frame.

    Attributes:
        templates: (n,).
        warps: (n, 3, 3): from each template's unit coordinates to the frame's pixels.
        supports: (n,): the weight of the votes that proposed each.
        cues: (n, c): the `CUES` of the last comparison.
        log_odds: (n,): that each is the object, by this frame alone and leaving other fits aside.
        prior_log_odds: (n,): what a track's past adds to those.
    """

    templates: Ints
    warps: Floats
    supports: Floats
    cues: Floats
    log_odds: Floats
    prior_log_odds: Floats

    @classmethod
    def proposed(cls, templates: Ints, warps: Floats, supports: Floats) -> "Fits":
        """Fits that have not been compared with the frame yet."""
        cues = np.zeros((len(templates), len(CUES)), np.float32)
        return cls(
            templates, np.ascontiguousarray(warps), supports, cues, *np.zeros((2, len(cues)))
        )

    @classmethod
    @cache
    def none(cls) -> "Fits":
        return cls.proposed(np.empty(0, np.int32), np.empty((0, 3, 3)), np.empty(0))

    @classmethod
    def joined(cls, parts: "list[Fits]") -> "Fits":
        parts = [part for part in parts if part]
        if len(parts) < 2:
            return parts[0] if parts else cls.none()
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.templates)

    def __getitem__(self, chosen: "Flags | Ints | list[int] | slice") -> "Fits":
        return Fits(*[array[chosen] for array in vars(self).values()])

    @property
    def posterior_log_odds(self) -> Floats:
        return self.log_odds + self.prior_log_odds

    def cue(self, name: str) -> Floats:
        return self.cues[:, CUES.index(name)]

    def carried(self) -> "Fits":
        """These fits as a track takes them into a later frame."""
        return changed(self, supports=np.minimum(self.supports, _CARRIED_SUPPORT))

    def ranked(self) -> "Fits":
        """Likeliest first."""
        return self[np.argsort(-self.posterior_log_odds, kind="stable")]

    def hopeful(self) -> "Fits":
        """Those that may yet turn out right, likeliest first."""
        order = np.argsort(-self.log_odds, kind="stable")
        return self[order[: np.count_nonzero(self.log_odds > _HOPELESS_LOG_ODDS)]]


class Verifier:
    """Compares templates with one frame."""

    def __init__(self, grids: Grids, planes: Ints, frame: Frame) -> None:
        """`planes` is how many colours of each template can be compared with the frame."""
        self.grids, self.planes = grids, planes
        self.frame, self.pyramid = frame, frame.pyramid

    def thumbnail_similarity(self, templates: Ints, warps: Floats) -> Floats:
        """(n,): how much each warp's thumbnail looks like its template, from 0 to 1."""
        return thumbnail_similarity(self.pyramid, self.grids, templates, warps, self.planes)

    def fit(self, start: Fits, *levels: int) -> Fits:
        """The fits after alignment at each level of detail, with the last one's cues and odds."""
        if not len(start):
            return start
        warps = start.warps
        for level in levels:
            warps = self._align(start.templates, warps, level)
        cues = measure_cues(self.pyramid, self.grids, start.templates, warps, self.planes, level)
        fits = changed(start, warps=warps, cues=cues)
        return changed(fits, log_odds=network(level).log_odds(self.terms(fits)))

    def terms(self, fits: Fits) -> Floats:
        """(n, t): the `TERMS` from which the fits' odds follow."""
        return terms(self.grids, self.planes, fits.templates, fits.warps, fits.supports, fits.cues)

    def verify(self, proposals: Fits) -> Fits:
        """Those proposals that stay plausible at every level of detail, likeliest first."""
        for level in COARSE, MEDIUM, FINE:
            proposals = self.fit(proposals, level).hopeful()
        return proposals

    def core_warps(self, fits: Fits) -> Floats:
        """(n, 3, 3): the warps that fit the middle of each object most exactly."""
        return self._align(fits.templates, fits.warps, CORE)

    def core_cues(self, fits: Fits) -> Floats:
        """(n, c): the `CUES` of the middle of each object, under the warps as they are."""
        return measure_cues(self.pyramid, self.grids, fits.templates, fits.warps, self.planes, CORE)

    def sample(self, warp: Floats, spacing: float, points: Floats) -> Floats:
        """(4, n): the opponent colours at (2, n) unit coordinates, and whether each is in view."""
        return sample(self.pyramid, warp, np.float32(spacing), *np.float32(points))

    def inspect(self, fits: Fits) -> Floats:
        """(n, c): the `DETAIL_CUES` of fits at the finest level."""
        placed = self.pyramid, self.grids, fits.templates, fits.warps, self.planes
        return inspect(*placed, hidden_sides(*placed))

    def disagreement(self, template: int, warp: Floats) -> Floats:
        """(points,), from 0 to 1: where the frame plainly contradicts the fine pattern."""
        return disagreement_map(self.pyramid, self.grids, template, warp, self.planes, False)

    def telling(self, template: int, warp: Floats) -> Floats:
        """The same if the frame is a template's photo, beyond whose edges the object ends."""
        return disagreement_map(self.pyramid, self.grids, template, warp, self.planes, True)

    def _align(self, templates: Ints, warps: Floats, level: int) -> Floats:
        placed = self.pyramid, self.grids, templates, warps, self.planes
        return align(*placed, hidden_sides(*placed), level, _STEPS[level])
