"""Upright boxes, in pixels whose edges are whole numbers: (0, 0, 640, 480) is a whole image."""

from typing import NamedTuple


class Box(NamedTuple):
    """Left, top, right and bottom edge."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def area(self) -> float:
        return max(self.width, 0.0) * max(self.height, 0.0)

    def intersection(self, other: "Box") -> "Box":
        """The common part, whose area is 0 if there is none."""
        return Box(
            max(self.x0, other.x0),
            max(self.y0, other.y0),
            min(self.x1, other.x1),
            min(self.y1, other.y1),
        )

    def iou(self, other: "Box") -> float:
        """Intersection over union."""
        common = self.intersection(other).area
        return common / (self.area + other.area - common) if common > 0 else 0.0

    def shifted(self, dx: float, dy: float) -> "Box":
        return Box(self.x0 + dx, self.y0 + dy, self.x1 + dx, self.y1 + dy)

    def enlarged(self, factor: float) -> "Box":
        """The box with the same centre and `factor` times the width and height."""
        dx, dy = self.width * (factor - 1) / 2, self.height * (factor - 1) / 2
        return Box(self.x0 - dx, self.y0 - dy, self.x1 + dx, self.y1 + dy)
