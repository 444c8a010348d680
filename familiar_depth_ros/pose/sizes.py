"""The sizes of common things, by their names in the COCO data set."""

from dataclasses import dataclass
from math import nan


@dataclass(frozen=True)
class Size:
    """The usual size of a class of things. What is not known is NaN."""

    height_m: float = nan
    width_m: float = nan


SIZES = {"person": Size(1.7), "car": Size(1.53), "chair": Size(0.87)}
