"""Another detector's boxes, put into this package's names and the image's pixels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isnan

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.network_input import NetworkInput
from ..settings import BoxSettings
from .box_survey import BoxSurvey
from .class_names import NUMBERINGS, ClassNames


class BoxReader:
    """Reads classes and boxes as the settings describe them, and notices where that fails.

    Args:
        known: The names that the caller has a use for.
        to_known: Give each class its `known` spelling, and leave the others as they are. Otherwise
            every number gets its name, and every name stays.
    """

    def __init__(self, settings: BoxSettings, known: Iterable[str], to_known: bool = False) -> None:
        self._settings, self._known, self._to_known = settings, tuple(known), to_known
        self.set_labels({})

    @property
    def warning(self) -> str | None:
        """What seems wrong with the classes or the boxes so far, as one line."""
        warnings = self._survey.class_warning(), self._survey.size_warning()
        return "; ".join(filter(None, warnings)) or None

    def set_labels(self, labels: Mapping[int, str]) -> None:
        """Say which name each class number has. If empty, the setting `class_ids` says it."""
        self._names = ClassNames(self._known, labels or NUMBERINGS[self._settings.class_ids])
        self._survey = BoxSurvey()

    def read(
        self, detections: Sequence[Detection], image_px: tuple[int, int]
    ) -> tuple[list[Detection], Box]:
        """The detections, and the part of an image of this width and height that they were in.

        One that needs no change is returned itself.
        """
        network_px = self._settings.network_width_px, self._settings.network_height_px
        network_px = network_px if all(network_px) else image_px
        network = NetworkInput.of(image_px, network_px, self._settings.network_fit)
        self._survey.add_boxes((found.box for found in detections), network_px)
        return [self._read(found, network) for found in detections], network.view

    def _read(self, found: Detection, network: NetworkInput) -> Detection:
        name, known = self._names.label(found.name), self._names.known(found.name)
        self._survey.add_class(name, known is not None or not isnan(found.depth_m))
        if self._to_known:
            name = known or found.name
        box = network.to_image(found.box)
        rivals = tuple(self._read(rival, network) for rival in found.rivals)
        if name == found.name and box == found.box and rivals == found.rivals:
            return found
        return replace(found, name=name, box=box, rivals=rivals)
