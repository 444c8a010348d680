"""Frames in, detections out."""

import cv2
import numpy as np

from .arrays import Image
from .detection import Detection
from .geometry.boxes import Box
from .geometry.camera import Camera
from .recognition.catalogue import Catalogue
from .recognition.identities import Identities
from .recognition.proposals import propose
from .recognition.pruning import prune
from .recognition.pyramid import make_pyramid
from .recognition.sift import extract_features
from .recognition.verification import Verifier
from .recognition.voting import detect_by_votes
from .settings import DetectorSettings
from .training.backgrounds import painted_backgrounds
from .training.model import Model


class Detector:
    """Finds a model's objects in frames."""

    def __init__(
        self,
        model: Model,
        settings: DetectorSettings | None = None,
        previous: "Detector | None" = None,
    ) -> None:
        self.model, self.settings = model, settings or DetectorSettings()
        self._catalogue = Catalogue(model.objects, model.library)
        self._verifier = Verifier(self._catalogue.templates, self._catalogue.shapes)
        self._identities: Identities = previous._identities if previous else Identities()

    def reset(self) -> None:
        self._identities.forget()

    def warm_up(self) -> None:
        for template in self._catalogue.templates[:1]:
            Detector(self.model, self.settings).detect(template.image)

    def detect(self, image: Image, camera: Camera | None = None) -> list[Detection]:
        size_px = image.shape[1], image.shape[0]
        camera = camera and camera.for_image(size_px)
        found = []
        if min(size_px) >= 12:
            c, settings = self._catalogue, self.settings
            grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            features = extract_features(grey, c.library.sift)
            if settings.method == "votes":
                found = detect_by_votes(features, c, camera, size_px, settings.search_distances, settings.threshold)
            else:
                pyramid, planes, v = make_pyramid(image), c.planes_for(image), self._verifier
                proposals = propose(features, c.library, c.shapes, v.grids, pyramid, planes, settings.search_distances)
                fits = v.verify(pyramid, planes, proposals)
                fits = v.polish(pyramid, planes, fits[fits.log_odds > -2])
                for i, box in enumerate(c.shapes.boxes(fits.templates, fits.warps)):
                    location = c.ranger.locate(fits.templates[i:i+1], fits.warps[i:i+1], np.array([0.02]), camera, size_px)
                    found.append(Detection(c.name_of(fits.templates[i]), float(1 / (1 + np.exp(-fits.log_odds[i]))), Box(*box.tolist()), *location))
        found = [each for each in prune(found, self.settings, size_px) if each.score >= self.settings.threshold]
        return self._identities.assign(found) if self.settings.track else found
