"""The picture that a neural network is given, which is the image resized to a fixed shape."""

from typing import NamedTuple

from .boxes import Box


class NetworkInput(NamedTuple):
    """Maps boxes from that picture to the image: x becomes `x0 + scale_x * x`, and y likewise.

    Attributes:
        view: The part of the image that the picture shows.
    """

    x0: float
    y0: float
    scale_x: float
    scale_y: float
    view: Box

    @classmethod
    def of(cls, image_px: tuple[int, int], network_px: tuple[int, int], fit: str) -> "NetworkInput":
        """From both widths and heights, and a `fit` as in `RangerSettings.network_fit`."""
        (width, height), (columns, rows) = image_px, network_px
        scale_x, scale_y = width / columns, height / rows
        if fit != "stretch":
            scale_x = scale_y = (min if fit == "crop" else max)(scale_x, scale_y)
        before = 0.0 if fit == "pad" else 0.5
        x0, y0 = before * (width - columns * scale_x), before * (height - rows * scale_y)
        picture = Box(x0, y0, x0 + columns * scale_x, y0 + rows * scale_y)
        return cls(x0, y0, scale_x, scale_y, picture.intersection(Box(0, 0, width, height)))

    def to_image(self, box: Box) -> Box:
        x0, y0, scale_x, scale_y, _ = self
        if (x0, y0, scale_x, scale_y) == (0, 0, 1, 1):
            return box
        return Box(
            x0 + scale_x * box.x0,
            y0 + scale_y * box.y0,
            x0 + scale_x * box.x1,
            y0 + scale_y * box.y1,
        )
