"""Another detector's boxes, put into this package's names and the image's pixels."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf, isfinite, isnan

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.network_input import NetworkInput
from ..settings import BoxSettings
from ..support.records import changed
from .class_names import NUMBERINGS, ClassNames

_NETWORK_SIDES_PX = 224, 256, 300, 320, 384, 416, 512, 544, 640, 960, 1024, 1280
"""The usual inputs of detection networks."""
_ENOUGH_BOXES = 20  # So many are unlikely to keep to one corner by chance.
_PLAINLY_SMALLER = 0.75  # The share of the image's longer side that a suspected network may have.
_SPREAD = 0.5  # Boxes that range over less of the network's picture may be one parked object.
_OVERHANG = 0.25  # Networks guess at what the edge cuts, but not so far beyond it.
_MOST_NAMES = 5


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
        numbering = NUMBERINGS.get(self._settings.class_ids, {})
        self._names = ClassNames(self._known, labels or numbering)
        self._survey = _Survey()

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
        return changed(found, name=name, box=box, rivals=rivals)


class _Survey:
    """The classes and the extent of the boxes so far, which may show that a setting is wrong."""

    def __init__(self) -> None:
        self._count = self._outside = 0
        self._extent = Box(inf, inf, -inf, -inf)
        self._unknown: dict[str, None] = {}
        self._any_known = False
        self._stray_number = ""
        self._size_px = 0, 0

    def add_class(self, name: str, known: bool) -> None:
        """Note a class, whose number has been replaced by its name if it has one."""
        self._any_known |= known
        if not known and len(self._unknown) < _MOST_NAMES:
            self._unknown[name] = None
        if not known and name.removesuffix(".0").isdecimal():
            self._stray_number = name

    def add_boxes(self, boxes: Iterable[Box], size_px: tuple[int, int]) -> None:
        """Note boxes that should lie in a picture of this width and height."""
        self._size_px = size_px
        finite = [box for box in boxes if isfinite(sum(box))]
        lefts, tops, rights, bottoms = zip(self._extent, *finite, strict=True)
        self._extent = Box(min(lefts), min(tops), max(rights), max(bottoms))
        most_x, most_y = ((1 + _OVERHANG) * side for side in size_px)
        self._outside += sum(box.x1 > most_x or box.y1 > most_y for box in finite)
        self._count += len(finite)

    def class_warning(self) -> str | None:
        """Why the classes so far seem to be misread, or None."""
        if self._stray_number:
            return (
                f"class {self._stray_number} has no name, so its boxes get no depth: set "
                f"class_ids to the detector's numbering ({', '.join(NUMBERINGS)}), publish a "
                "LabelInfo on label_info, or state that number's size"
            )
        if self._unknown and not self._any_known:
            names = ", ".join(map(repr, self._unknown))
            return f"no class so far is known ({names}), so no box gets a depth"
        return None

    def size_warning(self) -> str | None:
        """Why the boxes so far seem not to be in the pixels that they should be in, or None."""
        size_px = self._size_px
        extent, furthest = self._extent, max(self._extent.x1, self._extent.y1)
        side = next((side for side in _NETWORK_SIDES_PX if furthest <= 1.02 * side), inf)
        cornered = (
            self._count >= _ENOUGH_BOXES
            and side <= _PLAINLY_SMALLER * max(size_px)
            and max(extent.width, extent.height) >= _SPREAD * side
        )
        normalised = 0 < furthest < 1 + _OVERHANG < min(size_px)
        if not (cornered or normalised or self._outside * _ENOUGH_BOXES > self._count):
            return None
        return (
            f"the boxes reach to x = {extent.x1:.4g} and y = {extent.y1:.4g} in a picture of "
            f"{size_px[0]}×{size_px[1]}: if they are in the network's own pixels, the depths are "
            "wrong until network_width_px, network_height_px and network_fit are set"
        )
