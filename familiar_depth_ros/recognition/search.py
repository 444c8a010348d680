"""One frame and what to look for in it, and the protocol of all that propose where to look."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple, Protocol

import numpy as np

from ..alignment.frame import Frame
from ..alignment.verification import Fits, Verifier
from ..detection import Detection
from ..features.sift import Features, extract_features
from ..geometry.boxes import Box
from ..settings import DetectorSettings
from ..support.pixels import to_grey
from .catalogue import Catalogue
from .hypothesis import Hypothesis


@dataclass(frozen=True, eq=False)
class Search:
    """What every stage needs: the frame, what to look for in it, and the settings.

    Attributes:
        areas: In whole pixels. If there are any, features are taken only there.
    """

    catalogue: Catalogue
    settings: DetectorSettings
    frame: Frame
    areas: Sequence[Box] = ()

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.catalogue.grids, self.catalogue.planes_for(self.frame), self.frame)

    @property
    def share(self) -> float:
        """The share of the frame's area in which features are taken."""
        return sum(area.area for area in self.areas) / prod(self.frame.size_px) or 1.0

    def features(self, points_per_cell: tuple[int, int]) -> Features:
        """The SIFT features of the areas or of the whole frame. An overlap is taken only once."""
        parts, sift = [], self.catalogue.database.sift
        taken = np.zeros(self.frame.image.shape[:2], bool) if len(self.areas) > 1 else None
        for area in self.areas or [Box(0, 0, *self.frame.size_px)]:
            x0, y0, x1, y1 = map(int, area)
            part = np.s_[y0:y1, x0:x1]
            mask = None if taken is None else ~taken[part]
            found = extract_features(to_grey(self.frame.image[part]), sift, points_per_cell, mask)
            found.frames[:, :2] += x0, y0
            parts.append(found)
            if taken is not None:
                taken[part] = True
        return Features.joined(parts)

    def members(self, threshold: float, near: Sequence[Detection] | None = None) -> list[Detection]:
        """The categories' members that reach `threshold`: anywhere, or only `near` these."""
        if not (finder := self.catalogue.member_finder):
            return []
        return finder.find(self.frame.image, self.frame.camera, near, threshold, self.settings)


class Proposals(NamedTuple):
    """Where objects may be.

    Attributes:
        rough: Templates at guessed places, of which most are wrong.
        tracked: Templates at the places where their tracks expect them.
        hypotheses: What needs no alignment, since its proposer has scored and located it.
    """

    rough: Fits = Fits.none()
    tracked: Fits = Fits.none()
    hypotheses: Sequence[Hypothesis] = ()


class Proposer(Protocol):
    """A source of proposals: features, colour blobs, categories or tracks."""

    def __call__(self, search: Search, /) -> Proposals: ...
