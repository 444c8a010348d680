"""Time between frames: how long it is, how far to trust it, and when to start afresh.

Many drivers stamp a frame when it arrives, and many videos show each picture twice. So a stamp is
taken for a measurement, whose error shows in how uneven the steps are.
"""

from math import exp, inf, isfinite, sqrt
from typing import NamedTuple

import cv2

from ..support.arrays import Floats

LONGEST_GAP_S = 5.0
"""After a longer one nothing is where it was. A busy node that drops frames stays well below it."""
NOMINAL_STEP_S = 1 / 15
"""Stands in for missing stamps: within a factor of two of the usual rates, 10 to 30 Hz."""
_SHORTEST_PERIOD_S = 0.003
"""Stamps that are closer on average say when a queue was emptied, and not how fast a camera is."""
_JITTER_S = 0.02
"""A stamp may be this much earlier than the last without time having run backwards."""
_MEMORY_S = 2.0
"""Of the period and the jitter: longer than a stall, and short enough to follow a new rate."""
_MOST_EQUAL_STAMPS = 8
"""A simulator's coarse clock gives several frames one stamp. More than these have no stamps."""
_REPEAT_SHARE, _LONGEST_REPEAT_S = 0.25, 0.19
"""A picture that has changed so much less than the last one did is that picture again. If that
lasts longer than a frame at 5 Hz, the scene has come to rest."""


class Step(NamedTuple):
    """From one frame to the next.

    Attributes:
        duration_s: `NOMINAL_STEP_S` unless `timed`.
        timed: Whether the stamps tell the duration, so that speeds mean something.
        afresh: Whether the frame does not follow the last.
        repeated_s: For how long the picture before this frame's was repeated.
        is_repeat: Whether the frame is the last picture again, and so shows nothing new.
        period_s: The usual time between two pictures of late.
        stamp_sd_s: By how much the frame's stamp may be off.
        is_queued: Whether it has waited behind a late frame, and was stamped just after that one.
    """

    duration_s: float
    timed: bool
    afresh: bool = False
    repeated_s: float = 0.0
    is_repeat: bool = False
    period_s: float = NOMINAL_STEP_S
    stamp_sd_s: float = 0.0
    is_queued: bool = False

    @property
    def picture_step_s(self) -> float:
        """The time by which the scene has moved on."""
        return 0.0 if self.is_repeat else self.duration_s + self.repeated_s


class Clock:
    """Turns frames' stamps into steps."""

    def __init__(self) -> None:
        self._size_px: tuple[int, int] | None = None
        self._started = False
        self._begin(None, None)

    def _begin(self, stamp_s: float | None, content: "Floats | None") -> None:
        self._stamp_s, self._content = stamp_s, content
        self._total_s = self._count = self._period_s = self._jitter_s = 0.0
        self._equal_stamps = _MOST_EQUAL_STAMPS
        self._change = self._repeated_s = self._lateness_s = 0.0

    def tick(
        self,
        stamp_s: float | None,
        size_px: tuple[int, int] | None,
        content: "Floats | None" = None,
        tolerance: float = 0.0,
    ) -> Step:
        """The step to a frame. It starts afresh if time runs back or jumps, or the size changes.

        Args:
            content: Any numbers that change when the picture does, such as a thumbnail.
            tolerance: The most by which one of them changes when a picture is repeated.
        """
        if stamp_s is not None and not isfinite(stamp_s):
            stamp_s = None
        gap_s = None if stamp_s is None or self._stamp_s is None else stamp_s - self._stamp_s
        follows = self._started and size_px == self._size_px
        follows = follows and -_JITTER_S <= (gap_s or 0) <= LONGEST_GAP_S
        self._size_px, self._started = size_px, True
        self._equal_stamps = 0 if gap_s and gap_s > 0 else self._equal_stamps + 1
        if not follows or gap_s is None or self._equal_stamps > _MOST_EQUAL_STAMPS:
            self._begin(stamp_s, content)
            return Step(NOMINAL_STEP_S, timed=False, afresh=not follows)
        if gap_s > 0:
            self._stamp_s = stamp_s
        gap_s, change = max(float(gap_s), 0.0), _difference(self._content, content)
        if change <= tolerance and self._is_repeat(change, self._repeated_s + gap_s):
            self._repeated_s += gap_s
            return Step(gap_s, timed=True, is_repeat=True)
        repeated_s, self._repeated_s = self._repeated_s, 0.0
        self._content, self._change = content, change
        return Step(gap_s, True, False, repeated_s, False, *self._judge(repeated_s + gap_s))

    def _is_repeat(self, change: float, since_s: float) -> bool:
        return change < _REPEAT_SHARE * self._change < inf and since_s < _LONGEST_REPEAT_S

    def _judge(self, step_s: float) -> tuple[float, float, bool]:
        """The usual period, the error of the stamp that ends this step, and whether it queued.

        A stall makes a frame late, and each that queued behind it less so by one period. Those
        frames share their error, so together they count as one.
        """
        is_queued = step_s < self._period_s / 2 < self._lateness_s
        if not is_queued:
            mean_s = self._total_s / self._count if self._count else step_s
            self._period_s = mean_s if mean_s > _SHORTEST_PERIOD_S else NOMINAL_STEP_S
        period_s = self._period_s
        kept, deviation_s = exp(-step_s / _MEMORY_S), abs(step_s - period_s)
        self._total_s, self._count = kept * self._total_s + step_s, kept * self._count + 1
        self._jitter_s += (min(deviation_s, period_s) - self._jitter_s) / self._count
        self._lateness_s = max(deviation_s, (self._lateness_s - period_s) * is_queued)
        sharing = max(self._lateness_s / period_s, 1.0)
        return period_s, max(self._lateness_s * sqrt(sharing), self._jitter_s), is_queued


def _difference(before: "Floats | None", after: "Floats | None") -> float:
    if before is None or after is None or before.shape != after.shape:
        return inf
    return cv2.norm(before, after, cv2.NORM_INF) if after.size else 0.0
