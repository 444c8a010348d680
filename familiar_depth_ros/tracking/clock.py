"""Time between frames, and the one rule for starting afresh."""

from math import isfinite
from typing import NamedTuple

LONGEST_GAP_S = 5.0
"""After a longer one nothing is where it was. A busy node that drops frames stays well below it."""
NOMINAL_STEP_S = 1 / 15
"""Stands in for missing stamps: within a factor of two of the usual rates, 10 to 30 Hz."""


class Step(NamedTuple):
    """From one frame to the next.

    Attributes:
        duration_s: `NOMINAL_STEP_S` unless `timed`.
        timed: Whether the stamps tell the duration, so that speeds mean something.
        afresh: Whether the frame does not follow the last.
    """

    duration_s: float
    timed: bool
    afresh: bool = False


class Clock:
    """Turns frames' stamps into steps."""

    def __init__(self) -> None:
        self._stamp_s: float | None = None
        self._size_px: tuple[int, int] | None = None
        self._started = self._running = False

    def tick(self, stamp_s: float | None, size_px: tuple[int, int] | None) -> Step:
        """The step to a frame with this stamp and size.

        It starts afresh if time runs backwards or jumps, or the size changes. One repeated stamp
        is a repeated frame, whereas stamps that stand still are no stamps.
        """
        if stamp_s is not None and not isfinite(stamp_s):
            stamp_s = None
        gap_s = None if stamp_s is None or self._stamp_s is None else stamp_s - self._stamp_s
        follows = self._started and size_px == self._size_px and 0 <= (gap_s or 0) <= LONGEST_GAP_S
        was_running, self._running = self._running, follows and bool(gap_s)
        self._stamp_s, self._size_px, self._started = stamp_s, size_px, True
        if follows and gap_s is not None and (gap_s > 0 or was_running):
            return Step(float(gap_s), timed=True)
        return Step(NOMINAL_STEP_S, timed=False, afresh=not follows)
