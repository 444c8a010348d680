"""The one record of an object over time."""

from dataclasses import dataclass, field
from math import cos, inf, nan, sin

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..support.arrays import Floats
from .camera_motion import Viewpoint, side_rays
from .estimates import Estimate


@dataclass(eq=False)
class Keyframe:
    """An object's pixels in an earlier frame, against which its growth is measured.

    Attributes:
        rays: (4, 2): through the middles of the patch's sides, from `viewpoint`.
        log_growth: From the track's first frame to this one.
        box: (4,): where the patch was when the track was last seen.
    """

    patch: Floats
    rays: Floats
    viewpoint: Viewpoint
    log_growth: float
    box: Floats


@dataclass(eq=False)
class Track:
    """One physical object: a single one, a member of a category, or another detector's box.

    Attributes:
        seen: Its last detection, as that frame alone gave it.
        viewpoint: The camera in that frame.
        is_rigid: Whether it is one known object, whose pose is measured afresh in each frame.
        patch: Its pixels in that frame; None without an image.
        id: Empty until a frame confirms it.
        reported: `seen` after filtering.
        unseen_s: The time since that frame.
        unseen_frames: The same in frames.
        rested_s: For how long `seen` has been reused, because its pixels have not changed.
        image_velocity: (3,): its box's own motion in a second: x and y in pixels, and log size.
            None until it has been seen twice.
        correlation: Of `patch` with the newest frame; NaN if it was not sought.
        growth_sd: The relative error of the size of `box`, if `patch` was found there.
        roll_rad, height_px: Its clockwise turn in the image, and its box's height, as far as the
            camera's motion has changed them.
        box: (4,): where it is taken to be in the newest frame.
        compensated: (4,): the middle and size that the camera's rotation alone would give it.
    """

    seen: Detection
    viewpoint: Viewpoint
    is_rigid: bool = False
    patch: "Floats | None" = None
    id: str = ""
    reported: Detection | None = None
    unseen_s: float = 0.0
    unseen_frames: int = 0
    rested_s: float = 0.0
    image_velocity: "Floats | None" = None
    correlation: float = nan
    growth_sd: float = inf
    roll_rad: float = 0.0
    height_px: float = nan
    keyframe: Keyframe | None = None
    estimate: Estimate = field(default_factory=Estimate)
    box: Floats = field(init=False)
    compensated: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.box = np.array(self.seen.box, float)
        self._rays: Floats | None = None

    @property
    def rays(self) -> Floats:
        """(4, 2): through the middles of the sides of `seen`'s box."""
        if self._rays is None:
            self._rays = side_rays(np.array([self.seen.box], float), self.viewpoint.camera)[0]
        return self._rays

    @property
    def expected_box(self) -> Box:
        """Its `box` as a `Box`."""
        return Box(*self.box.tolist())

    @property
    def depth_m(self) -> float:
        """Its depth when it was last seen."""
        return (self.reported or self.seen).depth_m

    @property
    def stands_still(self) -> bool:
        """Whether it has a place in the fixed frame, and is likely to stay there."""
        if not (self.viewpoint.pose and 0 < self.depth_m < inf):
            return False
        return self.is_rigid if self.image_velocity is None else self.estimate.stillness > 0.5

    @property
    def warp(self) -> Floats:
        """(3, 3): the similarity that takes its pixels from `seen`'s frame to the newest.

        Its scale is from the camera's motion alone. With the patch's measured growth, a false fit
        could keep up with the clutter that it lies on.
        """
        (x0, y0, x1, y1), (x, y) = self.box.tolist(), self.seen.box.centre
        scale = self.height_px / self.seen.box.height
        a, b = scale * cos(self.roll_rad), scale * sin(self.roll_rad)
        shift_x, shift_y = (x0 + x1) / 2 - a * x + b * y, (y0 + y1) / 2 - b * x - a * y
        return np.array([[a, -b, shift_x], [b, a, shift_y], [0.0, 0.0, 1.0]])

    def age(self, duration_s: float) -> None:
        """Go on to the next frame."""
        self.unseen_s += duration_s
        self.unseen_frames += 1
        self.correlation, self.growth_sd = nan, inf

    def confirm(
        self,
        seen: Detection,
        reported: Detection,
        viewpoint: Viewpoint,
        rays: Floats,
        patch: "Floats | None",
    ) -> None:
        """Note that the newest frame has shown the object."""
        # At rest it keeps its patch, so that a creeping motion adds up until it is noticed.
        if not (self.rested_s and seen is self.seen):
            self.patch, self.rested_s = patch, 0.0
        self.seen, self.reported, self.viewpoint, self._rays = seen, reported, viewpoint, rays
        self.unseen_s, self.unseen_frames = 0.0, 0
