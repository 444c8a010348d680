"""What an object's past adds to the evidence of the newest frame.

An object that fitted well gets prior log odds, which carry it through blur and glare. They count
only while its place still looks like its reference: its patch in the frame where it fitted so well.
"""

from dataclasses import dataclass
from math import inf

from ..support.arrays import Floats

_TRUSTED_LOG_ODDS, _MAX_TRUST, _MAX_MEMBER_TRUST = 1.5, 4.5, 2.0
"""The prior is the log odds beyond those that distractors reach, up to a limit. That is lower for
a member of a category, which no fit holds in its place."""
_MISTRUST = 3.0
"""The log odds against a place that no longer looks like its reference. A fit that is refined frame
after frame can latch on to anything."""
_FADE_LOG_ODDS_PER_S = (0.2, 3.0)
"""While an object looks like its reference, and while it does not. The second lets a turning object
take a new reference, but is slower than the evidence falls while something slides in front."""
_UNLIKE, _ALIKE = 0.45, 0.75
"""Correlations with the reference. Any clutter reaches the first; a blurred object the second."""


@dataclass(eq=False)
class Trust:
    """How far one track's past may be relied on.

    Attributes:
        log_odds: The evidence of its last frame alone.
        reference: Its patch when that evidence was strongest of late.
        reference_log_odds: The reference's evidence, fading with time.
        likeness: The correlation of the reference with the newest frame.
    """

    log_odds: float = -inf
    reference: "Floats | None" = None
    reference_log_odds: float = -inf
    likeness: float = 0.0

    @property
    def is_recognisable(self) -> bool:
        """Whether the place looks at all like the reference."""
        return self.likeness > _UNLIKE

    def prior_log_odds(self, is_fitted: bool) -> float:
        """The prior of a single object if `is_fitted`, and else of a category's member."""
        if self.reference is None:
            return 0.0
        alike = _within((self.likeness - _UNLIKE) / (_ALIKE - _UNLIKE), 1.0)
        earned = self.reference_log_odds - _TRUSTED_LOG_ODDS
        if not is_fitted:
            return alike * _within(earned, _MAX_MEMBER_TRUST)
        return alike * _within(earned, _MAX_TRUST) - (1 - alike) * _MISTRUST

    def fade(self, duration_s: float) -> None:
        """Go on to the next frame."""
        self.reference_log_odds -= _FADE_LOG_ODDS_PER_S[self.likeness < _ALIKE] * duration_s
        self.likeness = 0.0

    def update(self, log_odds: float, patch: "Floats | None", is_whole: bool = True) -> None:
        """Note a frame's own evidence, and keep its patch as the reference if it is as strong.

        A box that the image cuts shows another part in each frame, so no older patch compares.
        """
        self.log_odds = log_odds
        useful = min(log_odds, _TRUSTED_LOG_ODDS + _MAX_TRUST)
        if useful >= self.reference_log_odds or not is_whole:
            self.reference, self.reference_log_odds = patch, useful


def _within(value: float, most: float) -> float:
    return min(max(value, 0.0), most)
