"""The one record of an object over time."""

from dataclasses import dataclass, field
from math import cos, inf, nan, sin

import numpy as np

from ..detection import Detection, Vector
from ..geometry.boxes import Box
from ..support.arrays import Floats
from .camera_motion import Viewpoint, side_rays
from .estimates import Estimate
from .patches import Match


@dataclass(eq=False)
class KeyPatch:
    """An object's pixels in an earlier frame, against which its growth is measured.

    Attributes:
        sides: (4, 3): the `Viewpoint.directions` of the middles of the patch's sides.
        time_s: Of its frame.
        log_growth: From the track's first frame to this one.
        box: Where the patch was in the frame of the track's `seen`.
        match: Where it is in the newest frame, if it was found.
    """

    patch: Floats
    sides: Floats
    time_s: float
    log_growth: float
    box: Box
    match: Match | None = None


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
        image_velocity: Its box's own motion in a second: x and y in pixels, and log size.
            None until it has been seen twice.
        correlation: Of `patch` or its keyframe with the newest frame; NaN if it was not sought.
        growth_sd: The relative error of the size of `expected_box`, if they were found there.
        roll_rad, height_px: Its clockwise turn in the image, and its box's height, as far as the
            camera's motion has changed them.
        expected_box: Where it is taken to be in the newest frame.
        compensated: The middle and the height that the camera's rotation alone would give it.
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
    image_velocity: Vector | None = None
    correlation: float = nan
    growth_sd: float = inf
    roll_rad: float = 0.0
    height_px: float = nan
    keyframe: KeyPatch | None = None
    estimate: Estimate = field(default_factory=Estimate)
    expected_box: Box = field(init=False)
    compensated: Vector = field(init=False)

    def __post_init__(self) -> None:
        self.expected_box = self.seen.box
        self._sides: Floats | None = None

    @property
    def sides(self) -> Floats:
        """(4, 3): the `Viewpoint.directions` of the middles of the sides of `seen`'s box."""
        if self._sides is None:
            rays = side_rays(np.array([self.seen.box], float), self.viewpoint.camera)[0]
            self._sides = self.viewpoint.directions(rays)
        return self._sides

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
        (x0, y0, x1, y1), (x, y) = self.expected_box, self.seen.box.centre
        scale = self.height_px / self.seen.box.height
        a, b = scale * cos(self.roll_rad), scale * sin(self.roll_rad)
        shift_x, shift_y = (x0 + x1) / 2 - a * x + b * y, (y0 + y1) / 2 - b * x - a * y
        return np.array([[a, -b, shift_x], [b, a, shift_y], [0.0, 0.0, 1.0]])

    def age(self, duration_s: float) -> None:
        """Go on to the next frame."""
        self.unseen_s += duration_s
        self.unseen_frames += 1
        self.correlation, self.growth_sd = nan, inf
        if self.keyframe:
            self.keyframe.match = None

    def confirm(
        self,
        seen: Detection,
        reported: Detection,
        viewpoint: Viewpoint,
        sides: Floats,
        patch: "Floats | None",
    ) -> None:
        """Note that the newest frame has shown the object."""
        # At rest it keeps its patch, so that a creeping motion adds up until it is noticed.
        if not (self.rested_s and seen is self.seen):
            self.patch, self.rested_s = patch, 0.0
            if self.keyframe and self.keyframe.match:
                self.keyframe.box = self.keyframe.match.box
        self.seen, self.reported, self.viewpoint, self._sides = seen, reported, viewpoint, sides
        self.unseen_s, self.unseen_frames = 0.0, 0
