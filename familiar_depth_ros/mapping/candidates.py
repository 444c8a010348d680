"""What is seen but is not in the map: a new or moved object, a ghost, or a sign of being lost."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .landmarks import Landmark, Landmarks
from .matching import Belief, Match, pair_up
from .observations import Observation
from .odometry import Reading
from .pose_filter import PoseFilter
from .residuals import inverse

STEADY_S = 1.0
"""What has stood still in view for so long, at full score, is no passing ghost."""
_FADING = 0.3
"""Until then a second unseen undoes this much of a second seen, so that a flicker never adds up."""
_MOST_STEADY, _MEMORY_M = 8, 10.0
"""Steady ones out of view are remembered up to this count, and for this much travel."""


@dataclass(eq=False)
class Candidate:
    """An object that stands still in the odometry's frame.

    Attributes:
        landmark: In that frame.
        seen_s: For how long it has been seen, weighted by its score.
        is_searched: The map has been searched for it.
        beside: The map's landmarks that a frame has shown with it, and that it therefore is not.
    """

    landmark: Landmark
    seen_s: float = 0.0
    is_searched: bool = False
    beside: set[Landmark] = field(default_factory=set)

    @property
    def is_steady(self) -> bool:
        return self.seen_s >= STEADY_S


class Candidates:
    """Follows the observations that no landmark explains."""

    def __init__(self) -> None:
        self._all: dict[Landmark, Candidate] = {}

    def __iter__(self) -> Iterator[Candidate]:
        return iter(list(self._all.values()))

    def remove(self, candidate: Candidate) -> None:
        del self._all[candidate.landmark]

    def update(
        self, strangers: Sequence[Observation], reading: Reading, beside: Iterable[Landmark]
    ) -> list[Match]:
        """Take in a frame; each stranger with its candidate's landmark."""
        known: dict[Observation, Landmark] = {}
        camera = Belief(reading.pose, 2 * reading.jitter)
        if strangers and (pairs := pair_up(strangers, Landmarks(self._all), camera)):
            known = dict(pairs.matches[k] for k in pairs.assign(camera.covariance, even_twins=True))
        matches = []
        for observation in strangers:
            landmark = known.get(observation) or Landmark.seen(observation, reading.pose)
            candidate = self._all.pop(landmark, None) or Candidate(landmark)
            self._all[landmark] = candidate  # The one that was seen last comes last.
            landmark.note(observation, reading)
            candidate.seen_s += reading.evidence_s(observation.range_m) * observation.score**2
            candidate.beside.update(beside)
            matches.append((observation, landmark))
        self._forget(reading)
        return matches

    def _forget(self, reading: Reading) -> None:
        unseen = 0
        for candidate in reversed(list(self)):
            last = candidate.landmark.last
            if last is None or last is reading:
                continue
            if candidate.is_steady:
                unseen += 1
                is_over = unseen > _MOST_STEADY or reading.travel_m > last.travel_m + _MEMORY_M
            else:
                candidate.seen_s -= _FADING * reading.frame_s * (reading.camera == last.camera)
                is_over = candidate.seen_s < -_FADING * reading.frame_s
            if is_over or last.run != reading.run:
                self.remove(candidate)


def recall(
    landmarks: Iterable[Landmark], reading: Reading, odometry: PoseFilter
) -> dict[Observation, Landmark]:
    """What was last seen of each landmark, carried by odometry to this frame."""
    return {
        each.latest.carried(
            inverse(reading.pose) @ each.last.pose,
            odometry.drift(each.last, reading) + each.last.jitter * (each.last is not reading),
        ): each
        for each in landmarks
        if each.latest and each.last and each.last.run == reading.run
    }
