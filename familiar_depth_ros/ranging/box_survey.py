"""Noticing that another detector's classes or pixels are not the ones that the settings expect."""

from collections.abc import Iterable
from math import inf, isfinite

from ..geometry.boxes import Box

_NETWORK_SIDES_PX = 224, 256, 300, 320, 384, 416, 512, 544, 640, 960, 1024, 1280
"""The usual inputs of detection networks."""
_ENOUGH_BOXES = 20  # So many are unlikely to keep to one corner by chance.
_PLAINLY_SMALLER = 0.75  # The share of the image's longer side that a suspected network may have.
_SPREAD = 0.5  # Boxes that range over less of the network's picture may be one parked object.
_OVERHANG = 0.25  # Networks guess at what the edge cuts, but not so far beyond it.
_MOST_NAMES = 5


class BoxSurvey:
    """Gathers the classes and the reach of the boxes so far, in constant memory."""

    def __init__(self) -> None:
        self._count = self._outside = 0
        self._reach = Box(inf, inf, -inf, -inf)
        self._unknown: dict[str, None] = {}
        self._any_known = False
        self._stray_number = ""
        self._size_px = 0, 0

    def add_class(self, name: str, known: bool) -> None:
        """Note a class, whose number has been replaced by its name if it has one."""
        self._any_known |= known
        if not known and len(self._unknown) < _MOST_NAMES:
            self._unknown[name] = None
        if not known and name.isdecimal():
            self._stray_number = name

    def add_boxes(self, boxes: Iterable[Box], size_px: tuple[int, int]) -> None:
        """Note boxes that should lie in a picture of this width and height."""
        self._size_px = size_px
        finite = [box for box in boxes if isfinite(sum(box))]
        lefts, tops, rights, bottoms = zip(self._reach, *finite, strict=True)
        self._reach = Box(min(lefts), min(tops), max(rights), max(bottoms))
        most_x, most_y = ((1 + _OVERHANG) * side for side in size_px)
        self._outside += sum(box.x1 > most_x or box.y1 > most_y for box in finite)
        self._count += len(finite)

    def class_warning(self) -> str | None:
        """Why the classes so far seem to be misread, or None."""
        if self._stray_number:
            return (
                f"class {self._stray_number} has no name: set class_ids to the detector's "
                "numbering, or give its labels"
            )
        if self._unknown and not self._any_known:
            names = ", ".join(map(repr, self._unknown))
            return f"no class so far is known ({names}), so no box gets a depth"
        return None

    def size_warning(self) -> str | None:
        """Why the boxes so far seem not to be in the pixels that they should be in, or None."""
        size_px = self._size_px
        reach, furthest = self._reach, max(self._reach.x1, self._reach.y1)
        side = next((side for side in _NETWORK_SIDES_PX if furthest <= 1.02 * side), inf)
        cornered = (
            self._count >= _ENOUGH_BOXES
            and side <= _PLAINLY_SMALLER * max(size_px)
            and max(reach.width, reach.height) >= _SPREAD * side
        )
        normalised = 0 < furthest < 1 + _OVERHANG < min(size_px)
        if not (cornered or normalised or self._outside * _ENOUGH_BOXES > self._count):
            return None
        return (
            f"the boxes reach to x = {reach.x1:.4g} and y = {reach.y1:.4g} in a picture of "
            f"{size_px[0]}×{size_px[1]}: if they are in the network's own pixels, the depths are "
            "wrong until network_width_px, network_height_px and network_fit are set"
        )
