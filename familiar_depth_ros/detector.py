"""Frames in, detections out."""

from dataclasses import replace

from .detection import Detection
from .geometry.camera import Camera
from .model import Model
from .recognition.catalogue import Catalogue
from .recognition.chen_liu import detect_by_votes
from .recognition.pruning import prune
from .recognition.search import Search
from .settings import DetectorSettings
from .support.arrays import Image
from .support.pixels import checked_size_px
from .tracking.identities import Identities
from .tracking.tracker import Tracker

_MIN_SIDE_PX = 12


class Detector:
    """Finds a model's objects in frames, and says how far away they are.

    The same frames always give the same detections. Call one detector from one thread at a time.
    """

    def __init__(
        self,
        model: Model,
        settings: DetectorSettings | None = None,
        previous: "Detector | None" = None,
    ) -> None:
        """With the `previous` detector of the same camera, objects in view keep their ids."""
        self.model, self.settings = model, settings or DetectorSettings()
        if previous and previous.model is model:
            self._catalogue: Catalogue = previous._catalogue
        else:
            self._catalogue = Catalogue(model.objects, model.database, model.categories)
        self._identities: Identities = previous._identities if previous else Identities()
        self._tracker = Tracker()

    def reset(self) -> None:
        """Forget what was tracked, because the next frame does not follow the last."""
        self._identities.forget()
        self._tracker = Tracker()

    def warm_up(self) -> None:
        """Compile or load all compiled code now, so that the first frame does not wait for it."""
        settings = replace(self.settings, track=True, threshold=0.0)
        kinds = {known.category: known for known in self.model.objects if known.templates}
        for known in kinds.values():
            _candidates(
                Search(self._catalogue, settings, known.templates[0].image, None), Tracker()
            )

    def detect(
        self, image: Image, camera: Camera | None = None, stamp_s: float | None = None
    ) -> list[Detection]:
        """The objects in a BGR or grey 8-bit image, best first.

        Raises:
            MediaError: The array is no such image.
            CameraError: The camera's calibration is for another image size.
        """
        settings, size_px = self.settings, checked_size_px(image)
        search = Search(self._catalogue, settings, image, camera and camera.for_image(size_px))
        candidates = _candidates(search, self._tracker)
        found = [
            each
            for each in prune(candidates, settings, size_px)
            if each.score >= settings.threshold
        ]
        return self._identities.assign(found) if settings.track else found


def _candidates(search: Search, tracker: Tracker) -> list[Detection]:
    if min(search.size_px) < _MIN_SIDE_PX:
        return []
    if search.settings.method == "votes":
        return detect_by_votes(search)
    if search.settings.track:
        return tracker.track(search)
    return search.detections(search.everywhere())
