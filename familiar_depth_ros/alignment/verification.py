"""Dense verification: fit each proposal to the frame, from coarse to fine, and keep the likely."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Flags, Floats, Image, Ints
from ..support.parallel import in_halves
from .comparison import CUES, thumbnail_similarity
from .esm import align
from .evidence import log_odds
from .patterns import COARSE, CORE, FINE, MEDIUM, Grids
from .pyramid import make_pyramid

CLEAR_SUPPORT = 1.5
"""A weight of votes that chance seldom gives."""

_STEPS = {COARSE: 5, MEDIUM: 4, FINE: 3, CORE: 3}
_HOPELESS_LOG_ODDS = {COARSE: -4.0, MEDIUM: -3.0, FINE: -4.0}
_SECOND_LOOKS = {COARSE: 0.22, MEDIUM: 0.11, FINE: 0.11}
"""The share of the proposals that go on from each level although they are not likely yet."""
_MIN_SECOND_LOOKS = 10
_CLEAR_LOG_ODDS = 3.0
_WORTH_SHARING = {COARSE: 30, MEDIUM: 12, FINE: 8}
"""How many fits take long enough to be split between two threads."""


@dataclass(frozen=True, eq=False)
class Fits:
    """Templates at places in a frame.

    Attributes:
        templates: (n,).
        warps: (n, 3, 3): from each template's unit coordinates to the frame's pixels.
        supports: (n,): the weight of the votes that proposed each.
        cues: (n, c): the `CUES` of the last comparison.
        log_odds: (n,): that each is the object.
    """

    templates: Ints
    warps: Floats
    supports: Floats
    cues: Floats
    log_odds: Floats

    @classmethod
    def proposed(cls, templates: Ints, warps: Floats, supports: Floats) -> "Fits":
        """Fits that have not been compared with the frame yet."""
        cues = np.zeros((len(templates), len(CUES)), np.float32)
        return cls(templates, np.ascontiguousarray(warps), supports, cues, np.zeros(len(templates)))

    @classmethod
    def joined(cls, parts: "list[Fits]") -> "Fits":
        if not parts:
            return cls.proposed(np.empty(0, np.int32), np.empty((0, 3, 3)), np.empty(0))
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.templates)

    def __getitem__(self, chosen: "Flags | Ints | list[int] | slice") -> "Fits":
        return Fits(*(array[chosen] for array in vars(self).values()))

    def cue(self, name: str) -> Floats:
        return self.cues[:, CUES.index(name)]

    def ranked(self) -> "Fits":
        """Likeliest first."""
        return self[np.argsort(-self.log_odds, kind="stable")]


class Verifier:
    """Compares templates with one frame."""

    def __init__(self, grids: Grids, planes: Ints, image: Image) -> None:
        """`planes` is how many colours of each template can be compared with the frame."""
        self._grids, self._planes = grids, planes
        self.pyramid = make_pyramid(image)

    def thumbnail_similarity(self, templates: Ints, warps: Floats) -> Floats:
        """(n,): how much each warp's thumbnail looks like its template, from 0 to 1."""
        return thumbnail_similarity(self.pyramid, self._grids, templates, warps, self._planes)

    def fit(self, start: Fits, *levels: int) -> Fits:
        """The fits after alignment at each level of detail, with the last one's cues and odds."""

        def work(part: slice) -> tuple[Floats, Floats]:
            warps = start.warps[part]
            for level in levels:
                warps, cues = self._align(start.templates[part], warps, level)
            return warps, cues

        parts = in_halves(work, len(start), _WORTH_SHARING[levels[-1]])
        warps, cues = map(np.concatenate, zip(*parts, strict=True))
        odds = log_odds(cues, warps, start.supports, self._planes[start.templates])
        return Fits(start.templates, warps, start.supports, cues, odds)

    def verify(self, proposals: Fits) -> Fits:
        """Those proposals that stay plausible at every level of detail."""
        fits = proposals
        for level in COARSE, MEDIUM, FINE:
            fits = self.fit(fits, level).ranked()
            hopeful = np.count_nonzero(fits.log_odds > _HOPELESS_LOG_ODDS[level])
            clear = np.count_nonzero(fits.log_odds > _CLEAR_LOG_ODDS)
            second_looks = max(int(_SECOND_LOOKS[level] * len(proposals)), _MIN_SECOND_LOOKS)
            fits = fits[: min(hopeful, clear + second_looks)]
        # Something in front can pull the coarse levels off a warp that many votes had right.
        direct = self.fit(proposals[proposals.supports > CLEAR_SUPPORT], FINE)
        return Fits.joined([fits, direct[direct.log_odds > _HOPELESS_LOG_ODDS[FINE]]])

    def core_warps(self, fits: Fits) -> Floats:
        """(n, 3, 3): the warps that fit the middle of each object most exactly."""
        return self._align(fits.templates, fits.warps, CORE)[0]

    def _align(self, templates: Ints, warps: Floats, level: int) -> tuple[Floats, Floats]:
        return align(
            self.pyramid, self._grids, templates, warps, self._planes, level, _STEPS[level]
        )
