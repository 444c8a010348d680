"""The one record of an object over time."""

from dataclasses import dataclass, field
from math import inf, nan

from ..alignment.verification import Fits
from ..detection import Detection
from ..support.arrays import Floats
from .estimates import Estimate
from .names import NameEvidence

_TRUSTED_LOG_ODDS, _TRUST_SHARE, _MAX_TRUST = 3.0, 0.5, 4.5
"""An object that was plain to see earns log odds that carry it through blur and glare."""
_TRUSTED_MEMBER_LOG_ODDS, _MAX_MEMBER_TRUST = 1.5, 2.0
"""The same for a member of a category, whose odds are lower. Clutter seldom reaches the first."""
_FADE_LOG_ODDS_PER_S = (0.2, 3.0)
"""While an object looks like its anchor, and while it does not. The second lets a turning object
take a new anchor, but is slower than the evidence falls while something slides in front."""
_UNLIKE, _ALIKE = 0.45, 0.75
"""Correlations with the anchor. A search finds the first in any clutter; blur leaves the second."""
_HOPEFUL_FRAMES = 2


@dataclass(eq=False)
class Track:
    """One physical object: a single one, a member of a category, or another detector's box.

    Attributes:
        seen: Its last detection, as that frame alone gave it.
        box: (4,): where it is taken to be in the newest frame.
        id: Empty until it is first reported.
        fits: Of its templates and its rivals' when it was last seen; None unless it is a single
            object.
        patch: Its pixels when it was last seen; None without an image.
        log_odds: The evidence of that frame alone, if it is one of a model's objects.
        anchor: Its pixels when the evidence for it was strongest of late.
        anchor_log_odds: That evidence, fading with time.
        drift: (3,): its box's motion against the scene in a second: x and y in pixels, log size.
            None until it has been seen twice.
        carried_px: How far the scene has moved since it was last seen.
        correlation: Of `patch` with the newest frame at `box`; NaN if it was not sought.
        growth_sd: The relative error of the size of `box`, if `patch` was found there.
        likeness: The correlation of `anchor` with the newest frame.
        rested_s: For how long `seen` has been reused, because its pixels have not changed.
        estimate: Its filtered pose and velocity.
        reported: Its last detection after filtering.
        names: The evidence on its name.
    """

    seen: Detection
    box: Floats
    id: str = ""
    fits: Fits | None = None
    patch: "Floats | None" = None
    log_odds: float = -inf
    anchor: "Floats | None" = None
    anchor_log_odds: float = -inf
    drift: "Floats | None" = None
    carried_px: tuple[float, float] = (0.0, 0.0)
    correlation: float = nan
    growth_sd: float = inf
    likeness: float = 0.0
    unseen_s: float = 0.0
    unseen_frames: int = 0
    rested_s: float = 0.0
    estimate: Estimate = field(default_factory=Estimate)
    reported: Detection | None = None
    names: NameEvidence = field(default_factory=NameEvidence)

    @property
    def prior_log_odds(self) -> float:
        """What its past adds to the evidence of the newest frame.

        It counts for the object only while the place still looks as the object did. Where it does
        not, it counts against, because a fit that is refined frame after frame can latch on to
        anything.
        """
        if self.anchor is None:
            return 0.0
        trust = min(max(_TRUST_SHARE * (self.anchor_log_odds - _TRUSTED_LOG_ODDS), 0.0), _MAX_TRUST)
        alike = min(max((self.likeness - _UNLIKE) / (_ALIKE - _UNLIKE), 0.0), 1.0)
        if not self.fits:
            return alike * min(
                max(self.anchor_log_odds - _TRUSTED_MEMBER_LOG_ODDS, 0.0), _MAX_MEMBER_TRUST
            )
        return alike * trust - (1 - alike) * _TRUSTED_LOG_ODDS

    @property
    def is_hopeful(self) -> bool:
        """Whether it is worth looking for: it was seen a moment ago, or its place looks like it."""
        return self.unseen_frames <= _HOPEFUL_FRAMES or self.likeness > _UNLIKE

    def age(self, duration_s: float) -> None:
        """Go on to the next frame."""
        self.unseen_s += duration_s
        self.unseen_frames += 1
        self.anchor_log_odds -= _FADE_LOG_ODDS_PER_S[self.likeness < _ALIKE] * duration_s
        self.correlation, self.growth_sd, self.likeness = nan, inf, 0.0

    def weigh_anchor(self, log_odds: float) -> None:
        """Take the present patch for the anchor if the frame's own evidence is as strong."""
        self.log_odds = log_odds
        log_odds = min(log_odds, _TRUSTED_LOG_ODDS + _MAX_TRUST / _TRUST_SHARE)
        if log_odds >= self.anchor_log_odds:
            self.anchor, self.anchor_log_odds = self.patch, log_odds
