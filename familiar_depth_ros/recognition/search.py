"""Looking for a catalogue's objects in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..alignment.verification import Fits, Verifier
from ..detection import Detection
from ..features.sift import Features, extract_features
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..settings import DetectorSettings
from ..support.arrays import Image
from ..support.parallel import in_halves
from ..support.pixels import to_grey
from .blobs import propose_blobs
from .catalogue import Catalogue
from .hypotheses import verify
from .places import same_place
from .proposals import propose
from .pruning import MIN_RIVAL_SCORE
from .sightings import Sighting, gather_sightings

_POINTS_PER_CELL = (5, 10)
"""Few, because one good feature is enough to propose an object. With (3, 8), clutter in the same
cell crowds out one in fifteen of the small or partly hidden ones."""


class Finds(NamedTuple):
    """Sightings of single objects, and members of categories; the unlikely ones too."""

    sightings: Sequence[Sighting] = ()
    members: Sequence[Detection] = ()


@dataclass(frozen=True, eq=False)
class Search:
    """One frame, its camera, and what to look for.

    Attributes:
        area: In whole pixels. Features are taken only there, where a video has changed.
    """

    catalogue: Catalogue
    settings: DetectorSettings
    image: Image
    camera: Camera | None
    area: Box | None = None

    @property
    def size_px(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.catalogue.grids, self.catalogue.planes_for(self.image), self.image)

    def features(self, points_per_cell: tuple[int, int]) -> Features:
        x0, y0, x1, y1 = map(int, self.area or (0, 0, *self.size_px))
        grey = to_grey(self.image[y0:y1, x0:x1])
        features = extract_features(grey, self.catalogue.database.sift, points_per_cell)
        features.frames[:, :2] += x0, y0
        return features

    def proposals(self) -> Fits:
        """Where single objects may be, by the votes and by blobs of their colour."""
        features = self.features(_POINTS_PER_CELL)
        voted = propose(features, self.catalogue, self.verifier, self.settings.search_distances)
        return Fits.joined([voted, propose_blobs(self.catalogue.plain, self.verifier)])

    def everywhere(self) -> Finds:
        """The full search."""
        if not self.catalogue.rigid.any():
            return Finds(members=self.members())
        fits = verify(self.proposals(), self.verifier, self.catalogue)
        return Finds(gather_sightings(fits, self.catalogue), self.members())

    def members(self, near: Sequence[Detection] | None = None) -> list[Detection]:
        """The categories' members: anywhere, or only `near` earlier ones."""
        finder, settings = self.catalogue.category_finder, self.settings
        if finder is None:
            return []
        return finder.find(self.image, self.camera, near, settings.threshold, settings)

    def likely(self, finds: Finds) -> Finds:
        """The finds that reach the threshold."""
        threshold = self.settings.threshold
        return Finds(
            [each for each in finds.sightings if each.score >= threshold],
            [each for each in finds.members if each.score >= threshold],
        )

    def detections(self, finds: Finds) -> list[Detection]:
        """The likely finds and their rivals, each with its position."""
        likely = self.likely(finds)
        wanted = [
            each
            for each in finds.sightings
            if each in likely.sightings
            or (
                each.score > MIN_RIVAL_SCORE
                and any(same_place(each.box, s.box) for s in likely.sightings)
            )
        ]
        parts = in_halves(lambda part: list(map(self._locate, wanted[part])), len(wanted), 4)
        return [found for part in (*parts, likely.members) for found in part]

    def _locate(self, sighting: Sighting) -> Detection:
        found = Detection(self.catalogue.objects[sighting.label].name, sighting.score, sighting.box)
        return self.catalogue.locator.locate(found, sighting.fits, self.verifier, self.camera)
