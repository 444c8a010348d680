"""The one record of an object over time."""

from dataclasses import dataclass, field
from math import inf, nan

from ..detection import Detection
from ..support.arrays import Floats
from .estimates import Estimate


@dataclass(eq=False)
class Track:
    """One physical object: a single one, a member of a category, or another detector's box.

    Attributes:
        seen: Its last detection, as that frame alone gave it.
        box: (4,): where it is taken to be in the newest frame.
        id: Empty until a frame confirms it.
        reported: `seen` after filtering.
        is_rigid: Whether it is one known object, whose pose is measured afresh in each frame.
        patch: Its pixels in `seen`'s frame; None without an image.
        unseen_s: The time since that frame.
        unseen_frames: The same in frames.
        rested_s: For how long `seen` has been reused, because its pixels have not changed.
        carried_px: How far the scene has moved since it was seen.
        drift: (3,): its box's motion against the scene in a second: x and y in pixels, log size.
            None until it has been seen twice.
        correlation: Of `patch` with the newest frame; NaN if it was not sought.
        growth_sd: The relative error of the size of `box`, if `patch` was found there.
    """

    seen: Detection
    box: Floats
    id: str = ""
    reported: Detection | None = None
    is_rigid: bool = False
    patch: "Floats | None" = None
    unseen_s: float = 0.0
    unseen_frames: int = 0
    rested_s: float = 0.0
    carried_px: tuple[float, float] = (0.0, 0.0)
    drift: "Floats | None" = None
    correlation: float = nan
    growth_sd: float = inf
    estimate: Estimate = field(default_factory=Estimate)

    def age(self, duration_s: float) -> None:
        """Go on to the next frame."""
        self.unseen_s += duration_s
        self.unseen_frames += 1
        self.correlation, self.growth_sd = nan, inf

    def confirm(self, seen: Detection, reported: Detection, patch: "Floats | None") -> None:
        """It is in the newest frame."""
        # At rest it keeps its patch, so that a creeping motion adds up until it is noticed.
        if not (self.rested_s and seen is self.seen):
            self.patch, self.rested_s = patch, 0.0
        self.seen, self.reported = seen, reported
        self.unseen_s, self.unseen_frames, self.carried_px = 0.0, 0, (0.0, 0.0)
