"""The map as users read, store and write it."""

from dataclasses import dataclass, field
from math import isfinite, log, nan

from ..geometry.pose import Pose, Vector
from ..geometry.rotations import Quaternion

_CLEARLY_DEVIATIONS = 3.0
_LEAST_WRONG_SIZE = 0.05
"""A size that is off by less is no more wrong than a ruler or a wheel's radius often is."""


@dataclass(frozen=True)
class MappedObject:
    """One physical object. Vectors are in the map's frame, and whatever is unknown is NaN.

    One without deviations, as a person would write it, is taken as given and never adjusted.

    Attributes:
        id: Stays with the object, also when it is moved.
        position_m: Of the origin of the object's frame; where it was last, if it is gone.
        orientation: Of the object's frame, as x, y, z, w.
        scale: Its size as measured by the camera's motion, over the size that was taught.
        position_sd_m: The standard deviation of each coordinate.
        orientation_sd_rad: That of a small turn about each of the map's axes.
        sightings: In how many frames it was seen.
        last_seen_s: The stamp of the last of them.
        gone: Its place was in plain view since, and empty.
        bounds_m: The least and the greatest corner of its box in its own frame, as taught.
        seen_from_m: Some places from which a camera saw it.
        local_cholesky: The 28 numbers, row by row, of the lower Cholesky factor of the covariance
            of its pose and log scale relative to those places, in its own frame. The deviations
            above also hold the drift of the path that led there, which its neighbours share.
    """

    name: str
    id: int
    position_m: Vector
    orientation: Quaternion = (nan, nan, nan, nan)
    scale: float = 1.0
    position_sd_m: Vector = (nan, nan, nan)
    orientation_sd_rad: Vector = (nan, nan, nan)
    scale_sd: float = nan
    sightings: int = 0
    last_seen_s: float = nan
    gone: bool = False
    bounds_m: tuple[Vector, ...] = field(default=(), repr=False)
    seen_from_m: tuple[Vector, ...] = field(default=(), repr=False)
    local_cholesky: tuple[float, ...] = field(default=(), repr=False)

    @property
    def label(self) -> str:
        """Such as `mug #3`, or `mug #3 (gone)`."""
        return f"{self.name} #{self.id}" + " (gone)" * self.gone

    @property
    def is_oriented(self) -> bool:
        """Whether its orientation is known."""
        return isfinite(self.orientation[3])

    @property
    def pose(self) -> Pose:
        """Its frame in the map's, with the map's axes if its orientation is unknown."""
        return Pose(self.position_m, self.orientation if self.is_oriented else (0, 0, 0, 1))

    @property
    def size_warning(self) -> str | None:
        """One line if its size is clearly not the one that was taught."""
        least = max(_CLEARLY_DEVIATIONS * self.scale_sd / self.scale, _LEAST_WRONG_SIZE)
        if not abs(log(self.scale)) > least:
            return None
        return (
            f"{self.label} is {self.scale:.2f} ± {self.scale_sd:.2f} times the size that "
            "was taught: it is a picture or a copy, or that size or the odometry's scale is wrong"
        )


@dataclass(frozen=True)
class ObjectMap:
    """Objects in one frame, which is the odometry's frame as it was when mapping began."""

    objects: tuple[MappedObject, ...] = ()
    frame_id: str = "map"

    def find(self, name: str) -> MappedObject | None:
        """The object of that name to look for first: one that is not gone, and was seen last."""
        return max(
            (each for each in self.objects if each.name == name),
            key=lambda each: (not each.gone, each.last_seen_s if each.last_seen_s >= 0 else -1),
            default=None,
        )
