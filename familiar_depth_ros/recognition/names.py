"""Which of several look-alikes a track is, from all its frames.

Successive frames make the same mistakes, so their odds may not be multiplied. The log scores are
averaged instead, each frame weighted by how clearly it decides. A close look thus outlasts any
number of ties, and a doubt that every frame has remains a doubt.
"""

from math import exp, log

from ..detection import Detection
from ..support.records import changed
from .scoring import TIE_BREAK
from .suppression import MIN_RIVAL_SCORE

_MEMORY_S = 5.0
"""Long enough to back away from an object, and short enough to notice that it was swapped."""
_TIE_WEIGHT = 0.1
"""The weight of a frame whose best two names tie. The log odds between them add to it."""


class NameEvidence:
    """The weighted sums of each name's log share, over a track's frames."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = {}
        self._weight = 0.0

    def pool(self, found: Detection, elapsed_s: float) -> Detection:
        """Add a frame, and return its detection with the place's probability shared out anew.

        The name that leads over the track wins, provided that this frame has it as a candidate.
        """
        candidates = [found, *found.rivals]
        total = sum(each.score for each in candidates)
        if not total > 0:
            return found
        # Log shares are counted from the most that a missing name can have, which needs no entry.
        votes = {c.name: log(max(c.score / total / MIN_RIVAL_SCORE, 1.0)) for c in candidates}
        best, second, *_ = sorted([*votes.values(), 0.0], reverse=True)
        weight, kept = best - second + _TIE_WEIGHT, exp(-elapsed_s / _MEMORY_S)
        self._weight = kept * self._weight + weight
        self._sums = {
            name: kept * self._sums.get(name, 0.0) + weight * votes.get(name, 0.0)
            for name in (*self._sums, *votes)
        }
        if not found.rivals:
            return found
        odds = {each.name: exp(self._sums[each.name] / self._weight) for each in candidates}
        winner, *rivals = sorted(candidates, key=lambda each: -odds[each.name])
        rival_odds = sum(odds[rival.name] for rival in rivals)
        # Frames that take turns cancel each other's tie-break, so the track needs it again.
        least = min(found.score / total, 1 / (1 + exp(-TIE_BREAK)))
        share = max(odds[winner.name] / (odds[winner.name] + rival_odds), least)
        whole = min(total, 1.0)
        scale = whole * (1 - share) / rival_odds
        rivals = [changed(rival, score=odds[rival.name] * scale, rivals=()) for rival in rivals]
        return changed(winner, score=whole * share, rivals=tuple(rivals))
