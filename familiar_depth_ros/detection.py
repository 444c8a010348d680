"""The one type of result that every stage passes on."""

from dataclasses import dataclass
from math import nan

from .geometry.boxes import Box


@dataclass(frozen=True)
class Detection:
    """One object in one frame. Whatever is unknown is NaN.

    Attributes:
        name: The object's name, which is its template folder's.
        score: From 0 to 1.
        box: In the frame's pixels.
        position_m: x, y, z in the camera's optical frame, of the point that the templates'
            distances were measured to.
        position_sd_m: The standard deviation of each coordinate.
        relative_depth: Chen and Liu's β, the template's scale over the object's.
        id: The same for one physical object from frame to frame; empty without tracking.
        rivals: Other names for the same place, best first, each with its own score and position.
    """

    name: str
    score: float
    box: Box
    position_m: tuple[float, float, float] = (nan, nan, nan)
    position_sd_m: tuple[float, float, float] = (nan, nan, nan)
    relative_depth: float = nan
    id: str = ""
    rivals: tuple["Detection", ...] = ()

    def __eq__(self, other: object) -> bool:
        # From Python 3.13 on, a dataclass with a NaN would not even equal its own copy.
        return isinstance(other, Detection) and vars(self) == vars(other)

    @property
    def depth_m(self) -> float:
        """Distance along the optical axis."""
        return self.position_m[2]

    @property
    def depth_sd_m(self) -> float:
        return self.position_sd_m[2]
