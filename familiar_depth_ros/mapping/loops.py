"""Telling that what seems new is an old part of the map, reached by drift or by being carried.

It may also be a copy, and a wrong loop ruins a map where a missed one only doubles some objects
until more of them agree. So the further a loop would move the robot, the more it must explain.
"""

from collections.abc import Iterable
from dataclasses import replace
from heapq import nlargest
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.rotations import make_pose, to_rotation_vector
from ..support.arrays import Floats
from .candidates import Candidate, recall
from .landmarks import Keyframe, Landmark, Landmarks
from .matching import Belief, Fit, locate
from .odometry import Reading
from .pose_filter import PoseFilter
from .residuals import GATE
from .search import search

_YOUNG, _YOUNG_M = 4, 15.0
"""The constellation holds so many of the newest landmarks, if they entered within this travel."""
_MISSED_WITHIN_S = 20.0
_UNLEARNT = 0.2
"""On a long way round, odometry's biases were not all along as well known as they are now."""
_SIGNS_OF_A_JUMP = 3.0
"""Each name that agrees counts 1, a further copy ½, and an object missing from its place 1. So two
shelves that hold the same two things in the same way stay two."""


class Loop(NamedTuple):
    """A return to old landmarks.

    Attributes:
        belief: The camera among them.
        same: For each young landmark or candidate, the old one that it is.
        tied_s: When the camera last saw anything that was mapped with the old ones.
        since_s: When the first of the young ones was seen.
        is_jump: Not even generous drift explains it, so odometry did not follow the robot there.
    """

    belief: Belief
    same: dict[Landmark, Landmark]
    tied_s: float
    since_s: float
    is_jump: bool


class LoopFinder:
    """Compares a steady candidate, and what was seen with it and just before it, with the map."""

    def __init__(
        self,
        candidate: Candidate,
        candidates: Iterable[Candidate],
        landmarks: Landmarks,
        odometry: PoseFilter,
        reading: Reading,
    ) -> None:
        self._new, self._landmarks = candidate.landmark, landmarks
        self._odometry, self._reading = odometry, reading
        self._in_view = [
            k.landmark for k in candidates if k is candidate or k.landmark.last is reading
        ]
        young = [
            each
            for each in nlargest(_YOUNG, landmarks, key=lambda each: each.first_s)
            if each.first and not each.stated and each.first.travel_m > reading.travel_m - _YOUNG_M
        ]
        seen = recall(self._in_view + young, reading, odometry)
        self._seen = {replace(each, since_s=seen[each].first_s): seen[each] for each in seen}

    def find(self, belief: Belief, missed_s: float) -> Loop | None:
        """The loop that the candidate closes, if any.

        Args:
            belief: The camera by odometry.
            missed_s: When an object was last missing from where odometry expected it.
        """
        if not (
            namesakes := [
                k for k in self._landmarks.named(self._new.name) if k.last_s < self._new.first_s
            ]
        ):
            return None
        point_m = self._odometry.alignment[:3] @ self._new.pose[:, 3]
        nearest = min(namesakes, key=lambda each: np.linalg.norm(each.pose[:3, 3] - point_m))
        prior = self._widened(belief, self._as_old_as([nearest]))
        reach_m = sqrt(GATE) * prior.deviations()[0]
        if (
            sum(k.name == nearest.name for k in self._landmarks.near(nearest.pose[:3, 3], reach_m))
            < 2
        ):
            in_view = [each for each, source in self._seen.items() if source in self._in_view]
            if loop := self._loop(locate(in_view, self._landmarks, prior), belief):
                return loop._replace(is_jump=False)
        found = search(list(self._seen), self._landmarks)
        if not (found and not found.is_ambiguous and (loop := self._loop(found.fit, belief))):
            return None
        signs = (len({each.name for each in loop.same}) + len(loop.same)) / 2
        signs += missed_s > loop.since_s - _MISSED_WITHIN_S
        against = sum(each.first_s < loop.since_s <= each.last_s for each in self._landmarks)
        since = sum(each.first_s >= loop.since_s for each in self._seen.values())
        is_likely = self._is_drift(belief, found.fit) or signs >= _SIGNS_OF_A_JUMP
        return loop if is_likely and len(loop.same) > max(against, 1, since / 2) else None

    def _loop(self, fit: Fit | None, belief: Belief) -> Loop | None:
        """That of a fit, if it explains the candidate and merges nothing twice."""
        same = {self._seen[each]: old for each, old in (fit.matches if fit else ())}
        if not fit or self._new not in same or same.keys() & same.values():
            return None
        is_jump = not self._is_drift(belief, fit, _UNLEARNT)
        tied_s = max(each.last_s for each in self._as_old_as(same.values()))
        return Loop(fit.belief, same, tied_s, min(each.first_s for each in same), is_jump)

    def _as_old_as(self, landmarks: Iterable[Landmark]) -> list[Landmark]:
        """All that were in the map when these were last seen. Each ties the camera to them."""
        last_s = max(each.last_s for each in landmarks)
        return [each for each in self._landmarks if each.first_s <= last_s]

    def _is_drift(self, belief: Belief, fit: Fit, unlearnt: float = 0.0) -> bool:
        widened = self._widened(belief, (old for _, old in fit.matches), unlearnt)
        return widened.distance(fit.belief) < GATE

    def _widened(
        self, belief: Belief, landmarks: Iterable[Landmark], unlearnt: float = 0.0
    ) -> Belief:
        """With all drift since any of the landmarks was last seen."""
        lasts = [
            each.last for each in landmarks if each.last and each.last.run == self._reading.run
        ]
        latest = max(lasts, key=lambda each: each.number, default=self._reading)
        drifted = Belief(belief.pose, self._odometry.drift(self._reading, latest, unlearnt))
        # A wrong heading moves the camera along an arc, which leaves the linear error's plane.
        position_sd_m, angle_sd_rad = drifted.deviations()
        arc = np.diag([(position_sd_m * min(angle_sd_rad, 1.0)) ** 2] * 3 + [0] * 3)
        return Belief(belief.pose, belief.covariance + drifted.covariance + arc)


def corrections(loop: Loop, keyframes: Iterable[Keyframe], gap: Floats) -> dict[Keyframe, Floats]:
    """How each keyframe must move, (4, 4), if the camera must by `gap`.

    The path round the loop is bent evenly: first its turns, and then what is left of the distance.
    The fit of the map could not do that, for it is linear, and after a kilometre the gap is not.
    """
    ordered = sorted(keyframes, key=lambda each: each.reading.number)
    after = [each for each in ordered if each.reading.time_s >= loop.since_s]
    bent = [each for each in ordered if loop.tied_s <= each.reading.time_s < loop.since_s]
    moves = dict.fromkeys(after, gap)
    if loop.is_jump or not (bent and after):
        return moves
    travels_m = np.array([each.reading.travel_m for each in (*bent, after[0])])
    shares = (travels_m - travels_m[0]) / max(travels_m[-1] - travels_m[0], 1e-9)
    turns = Rotation.from_rotvec(np.outer(shares, to_rotation_vector(gap[:3, :3])))
    before_m = np.array([each.pose[:3, 3] for each in (*bent, after[0])])
    places_m = np.vstack([before_m[0], turns[:-1].apply(np.diff(before_m, axis=0))]).cumsum(0)
    places_m += np.outer(shares, gap[:3] @ after[0].pose[:, 3] - places_m[-1])
    each_move = map(make_pose, turns.as_matrix(), places_m - turns.apply(before_m))
    return moves | dict(zip(bent, each_move, strict=False))
