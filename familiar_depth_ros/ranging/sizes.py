"""The usual sizes of common things, by their names in the COCO data set."""

from dataclasses import dataclass, replace
from enum import Enum
from math import inf, isnan, nan

from ..errors import SettingError

STATED_SPREAD = 0.05
"""Of a size that the user states without a spread: a tape's error, and a class of one kind."""
_UNSTATED_SPREAD = 0.25
"""Of a side that follows from a stated one by the usual proportions: it shows a box that is half
hidden, and has little say in the depth of a whole one."""


class Stance(Enum):
    """How a class of things is usually placed, which decides the sides from which it is seen."""

    ROAD = "road"
    """On the ground, and mostly along the camera's heading."""
    FLOOR = "floor"
    """On the ground, turned any way."""
    RAISED = "raised"
    """Upright, on furniture, a wall or a pole."""
    LYING = "lying"
    """Flat, and seen from above or held up."""


@dataclass(frozen=True)
class Size:
    """The usual size of a class of things. At least the height or the width must be known.

    Attributes:
        height_m: Or NaN.
        width_m: As seen from the front, or NaN.
        length_m: From front to back. With 0 the thing is taken to face the camera.
        height_spread: The standard deviation among individuals, as a share of the height.
        width_spread: The same for the width and the length.
        stance: None leaves it to the built-in class of that name, if there is one.
        is_round: Equally wide from all sides, as a bottle is.
        source: Where the figures are from.
    """

    height_m: float = nan
    width_m: float = nan
    length_m: float = 0.0
    height_spread: float = STATED_SPREAD
    width_spread: float = STATED_SPREAD
    stance: Stance | None = None
    is_round: bool = False
    source: str = ""

    def __post_init__(self) -> None:
        sides = [side for side in (self.height_m, self.width_m) if not isnan(side)]
        if not sides:
            raise SettingError("a size needs height_m or width_m")
        if not all(0 < side < inf for side in sides) or not 0 <= self.length_m < inf:
            raise SettingError("a size must be above 0")

    @property
    def on_ground(self) -> bool:
        return self.stance in (Stance.ROAD, Stance.FLOOR)

    def completed_by(self, usual: "Size | None") -> "Size":
        """With what it leaves open taken from a `usual` size, in the same proportions."""
        if usual is None:
            return self
        size = replace(self, stance=self.stance or usual.stance)
        # What stands on the ground is often half hidden. Other things seldom are, and one name,
        # such as a bottle's, covers too many shapes for its proportions to tell.
        if not usual.on_ground:
            return size
        if isnan(self.width_m):
            scale = self.height_m / usual.height_m
            spread = max(usual.width_spread, _UNSTATED_SPREAD)
            size = replace(size, width_m=usual.width_m * scale, width_spread=spread)
        else:
            scale = self.width_m / usual.width_m
        if isnan(self.height_m):
            spread = max(usual.height_spread, _UNSTATED_SPREAD)
            size = replace(size, height_m=usual.height_m * scale, height_spread=spread)
        if self.length_m:
            return size
        return replace(size, length_m=usual.length_m * scale, is_round=usual.is_round)


_ROAD, _FLOOR, _RAISED, _LYING = Stance
# The usual labelled 3-D boxes of three data sets; docs/reference/files.md cites their sources.
_KITTI, _NUSCENES, _SUN = "KITTI", "nuScenes", "SUN RGB-D"
_ESTIMATE = "estimate"

# Height, width, length, the spreads of height and width, stance, roundness and source. All spreads
# are estimates. Classes whose members differ by much more than a third, such as boats, birds,
# kites and plants, are left out.
SIZES = {
    "person": Size(1.70, 0.55, 0.40, 0.08, 0.25, _FLOOR, False, _ESTIMATE),
    "bicycle": Size(1.05, 0.60, 1.75, 0.12, 0.12, _FLOOR, False, _ESTIMATE),
    "car": Size(1.53, 1.63, 3.88, 0.10, 0.08, _ROAD, False, _KITTI),
    "motorcycle": Size(1.20, 0.77, 2.10, 0.15, 0.15, _ROAD, False, _ESTIMATE),
    "bus": Size(3.47, 2.94, 10.5, 0.14, 0.14, _ROAD, False, _NUSCENES),
    "truck": Size(2.84, 2.51, 6.93, 0.30, 0.20, _ROAD, False, _NUSCENES),
    "traffic light": Size(0.95, 0.35, 0.30, 0.25, 0.30, _RAISED, False, _ESTIMATE),
    "fire hydrant": Size(0.75, 0.35, 0.35, 0.20, 0.25, _FLOOR, True, _ESTIMATE),
    "stop sign": Size(0.75, 0.75, 0.0, 0.17, 0.20, _RAISED, False, _ESTIMATE),
    "bench": Size(0.82, 1.60, 0.60, 0.20, 0.22, _FLOOR, False, _ESTIMATE),
    "cat": Size(0.30, 0.18, 0.48, 0.25, 0.25, _FLOOR, False, _ESTIMATE),
    "dog": Size(0.58, 0.28, 0.78, 0.38, 0.38, _FLOOR, False, _ESTIMATE),
    "horse": Size(1.95, 0.65, 2.30, 0.17, 0.17, _FLOOR, False, _ESTIMATE),
    "sheep": Size(0.85, 0.50, 1.15, 0.22, 0.22, _FLOOR, False, _ESTIMATE),
    "cow": Size(1.45, 0.75, 2.25, 0.18, 0.20, _FLOOR, False, _ESTIMATE),
    "elephant": Size(2.70, 1.70, 3.90, 0.28, 0.28, _FLOOR, False, _ESTIMATE),
    "zebra": Size(1.65, 0.60, 2.15, 0.15, 0.15, _FLOOR, False, _ESTIMATE),
    "giraffe": Size(4.60, 0.95, 3.10, 0.20, 0.25, _FLOOR, False, _ESTIMATE),
    "backpack": Size(0.46, 0.32, 0.20, 0.18, 0.20, _RAISED, False, _ESTIMATE),
    "suitcase": Size(0.65, 0.43, 0.26, 0.22, 0.20, _FLOOR, False, _ESTIMATE),
    "frisbee": Size(0.03, 0.26, 0.26, 0.25, 0.12, _LYING, True, _ESTIMATE),
    "skateboard": Size(0.11, 0.20, 0.80, 0.20, 0.15, _LYING, False, _ESTIMATE),
    "tennis racket": Size(0.03, 0.27, 0.68, 0.20, 0.10, _LYING, False, _ESTIMATE),
    "bottle": Size(0.24, 0.07, 0.07, 0.25, 0.22, _RAISED, True, _ESTIMATE),
    "wine glass": Size(0.20, 0.08, 0.08, 0.16, 0.18, _RAISED, True, _ESTIMATE),
    "cup": Size(0.10, 0.09, 0.09, 0.25, 0.20, _RAISED, True, _ESTIMATE),
    "fork": Size(0.02, 0.025, 0.19, 0.25, 0.15, _LYING, False, _ESTIMATE),
    "spoon": Size(0.02, 0.035, 0.17, 0.25, 0.22, _LYING, False, _ESTIMATE),
    "bowl": Size(0.07, 0.17, 0.17, 0.30, 0.30, _RAISED, True, _ESTIMATE),
    "banana": Size(0.035, 0.06, 0.18, 0.20, 0.20, _LYING, False, _ESTIMATE),
    "apple": Size(0.075, 0.078, 0.0, 0.13, 0.13, _RAISED, False, _ESTIMATE),
    "orange": Size(0.075, 0.075, 0.0, 0.16, 0.16, _RAISED, False, _ESTIMATE),
    "donut": Size(0.035, 0.09, 0.09, 0.20, 0.15, _LYING, True, _ESTIMATE),
    "chair": Size(0.83, 0.55, 0.59, 0.14, 0.17, _FLOOR, False, _SUN),
    "couch": Size(0.85, 1.87, 0.92, 0.13, 0.25, _FLOOR, False, _SUN),
    "bed": Size(0.93, 1.62, 2.11, 0.28, 0.20, _FLOOR, False, _SUN),
    "dining table": Size(0.72, 1.28, 0.79, 0.12, 0.32, _FLOOR, False, _SUN),
    "toilet": Size(0.76, 0.45, 0.70, 0.17, 0.14, _FLOOR, False, _SUN),
    "tv": Size(0.45, 0.72, 0.06, 0.38, 0.38, _RAISED, False, _ESTIMATE),
    "laptop": Size(0.22, 0.33, 0.25, 0.15, 0.12, _RAISED, False, _ESTIMATE),
    "mouse": Size(0.037, 0.062, 0.11, 0.15, 0.12, _LYING, False, _ESTIMATE),
    "remote": Size(0.02, 0.047, 0.18, 0.25, 0.22, _LYING, False, _ESTIMATE),
    "keyboard": Size(0.03, 0.42, 0.14, 0.25, 0.17, _LYING, False, _ESTIMATE),
    "cell phone": Size(0.01, 0.072, 0.15, 0.20, 0.12, _LYING, False, _ESTIMATE),
    "microwave": Size(0.29, 0.50, 0.38, 0.17, 0.17, _RAISED, False, _ESTIMATE),
    "oven": Size(0.80, 0.65, 0.60, 0.22, 0.16, _RAISED, False, _ESTIMATE),
    "toaster": Size(0.19, 0.28, 0.18, 0.13, 0.20, _RAISED, False, _ESTIMATE),
    "refrigerator": Size(1.70, 0.70, 0.68, 0.20, 0.20, _FLOOR, False, _ESTIMATE),
    "book": Size(0.025, 0.16, 0.23, 0.40, 0.22, _LYING, False, _ESTIMATE),
    "toothbrush": Size(0.02, 0.015, 0.19, 0.25, 0.12, _LYING, False, _ESTIMATE),
}
