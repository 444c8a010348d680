"""One frame and what to look for in it, and the protocol of all that propose where to look."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from ..alignment.frame import Frame
from ..alignment.verification import Fits, Verifier
from ..features.sift import Features, extract_features
from ..geometry.boxes import Box
from ..settings import DetectorSettings
from ..support.pixels import to_grey
from .catalogue import Catalogue
from .hypothesis import Hypothesis


@dataclass(frozen=True, eq=False)
class Search:
    """What every stage needs.

    Attributes:
        area: In whole pixels. Features are taken only there, where a video has changed.
    """

    catalogue: Catalogue
    settings: DetectorSettings
    frame: Frame
    area: Box | None = None

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.catalogue.grids, self.catalogue.planes_for(self.frame), self.frame)

    def features(self, points_per_cell: tuple[int, int]) -> Features:
        x0, y0, x1, y1 = map(int, self.area or (0, 0, *self.frame.size_px))
        grey = to_grey(self.frame.image[y0:y1, x0:x1])
        features = extract_features(grey, self.catalogue.database.sift, points_per_cell)
        features.frames[:, :2] += x0, y0
        return features


class Proposals(NamedTuple):
    """Where objects may be.

    Attributes:
        rough: Templates at guessed places, of which most are wrong.
        tracked: Templates at the places where their tracks expect them.
        hypotheses: What needs no alignment, since its proposer has judged and located it.
    """

    rough: Fits = Fits.none()
    tracked: Fits = Fits.none()
    hypotheses: Sequence[Hypothesis] = ()


class Proposer(Protocol):
    """A source of proposals: features, colour blobs, categories or tracks."""

    def __call__(self, search: Search, /) -> Proposals: ...
