"""Building a map of objects while finding the camera in it."""

from collections.abc import Sequence
from concurrent.futures import Executor
from math import inf, log

import numpy as np

from ..geometry.camera import Camera
from ..settings import MapSettings
from .absence import is_in_place, missed
from .adjustment import Adjuster
from .candidates import STEADY_S, Candidate, recall
from .landmarks import Keyframe, KeyframeObservation, Landmark, Landmarks
from .localizer import Localizer
from .loops import Loop, LoopFinder, corrections
from .matching import Belief, Match
from .object_map import ObjectMap
from .observations import Observation
from .odometry import Reading
from .residuals import inverse

GONE_S = 3.0
"""An object whose place is in plain view and empty for so long is gone. A passer-by is quicker.
One that the detector has overlooked before gets longer."""
_KEYFRAME_STEP, _KEYFRAME_TURN_RAD = 0.05, 0.2
"""A keyframe is due after travel of this share of an object's range, or after this turn."""
_JUDGED_WITHIN_M = 10.0


class Mapper(Localizer):
    """Keeps one entry for each physical object, and measures its size by the camera's motion."""

    def __init__(
        self,
        object_map: ObjectMap | None = None,
        settings: MapSettings | None = None,
        executor: Executor | None = None,
    ) -> None:
        """Go on with `object_map`, once the camera has been found in it, or begin a new one.

        Args:
            executor: Runs the fit of the whole map, for which `update` otherwise waits at times.
        """
        object_map = object_map or ObjectMap()
        super().__init__(object_map, settings)
        self._frame_id, self._filter.learns_bias = object_map.frame_id, False
        self._landmarks = Landmarks(map(Landmark.loaded, object_map.objects))
        self._adjuster = Adjuster(self._landmarks, self._filter, executor)
        self._next_id = max((each.id for each in object_map.objects), default=0) + 1
        self._leg, self._missed_s = 0, -inf

    def refine(self) -> None:
        """Fit the whole map to all that has been seen, as `update` does from time to time."""
        self._adopt(wait=True)
        self._adjuster.start()
        self._adopt(wait=True)

    def object_map(self) -> ObjectMap:
        """The map as it stands."""
        objects = sorted((each.describe() for each in self._landmarks), key=lambda each: each.id)
        return ObjectMap(tuple(objects), self._frame_id)

    def _follow(
        self, observations: Sequence[Observation], reading: Reading, camera: Camera | None
    ) -> tuple[Belief | None, list[Match]]:
        self._adopt(wait=False)
        if not self._filter.is_tracking(reading):
            self._leg += 1
            if len(self._landmarks):
                return super()._follow(observations, reading, camera)
            self._filter.restart(Belief(reading.pose, np.zeros((6, 6))), reading)
            self._adjuster.origin = Keyframe(reading, reading.pose, self._leg)
        belief, matches, strangers = self._track(observations, reading)
        assert belief is not None
        for _, landmark in matches:
            landmark.gone = False
        self._keep(matches, strangers, Keyframe(reading, belief.pose, self._leg))
        if camera:
            self._count_absences(observations, camera, belief, reading)
        for candidate in (each for each in self._candidates if each.is_steady):
            if loop := self._find_loop(candidate, belief, reading):
                self._close(loop, belief, reading)
                belief, matches = loop.belief, []
                break
            self._decide(candidate, belief, reading)
        self._adjuster.start(reading.time_s)
        return Belief(belief.pose, belief.covariance + self._adjuster.drift(reading)), matches

    def _keep(self, matches: list[Match], strangers: list[Match], keyframe: Keyframe) -> None:
        """Make the frame a keyframe if it shows anything from a new place."""
        if not any(_is_new_view(*match, keyframe) for match in (*matches, *strangers)):
            return
        for group, camera in (matches, keyframe.pose), (strangers, keyframe.reading.pose):
            for observation, landmark in group:
                landmark.keep(KeyframeObservation(keyframe, observation), camera)
        self._adjuster.is_stale |= bool(matches)

    def _count_absences(
        self, observations: Sequence[Observation], camera: Camera, belief: Belief, reading: Reading
    ) -> None:
        near = self._landmarks.near(belief.pose[:3, 3], _JUDGED_WITHIN_M)
        unseen = [each for each in near if not each.gone and each.last is not reading]
        for landmark in missed(unseen, observations, camera, belief.pose, reading):
            range_m = float(np.linalg.norm((landmark.pose - belief.pose)[:3, 3]))
            landmark.missed_s += reading.evidence_s(range_m)
            if landmark.missed_s > GONE_S / 4:
                self._missed_s = reading.time_s
            if landmark.missed_s >= GONE_S + 2 * min(landmark.overlooked_s, GONE_S):
                landmark.gone = True
                self._follow_move(landmark.name)

    def _find_loop(self, candidate: Candidate, belief: Belief, reading: Reading) -> Loop | None:
        if candidate.is_searched:
            return None
        candidate.is_searched = True
        finder = LoopFinder(candidate, self._candidates, self._landmarks, self._filter, reading)
        return finder.find(belief, self._missed_s)

    def _decide(self, candidate: Candidate, belief: Belief, reading: Reading) -> None:
        """Enter a steady candidate that closes no loop, drop it, or let it wait."""
        new = candidate.landmark
        (observation,) = recall([new], reading, self._filter)
        near = self._landmarks.near(
            self._filter.alignment[:3] @ new.pose[:, 3], observation.range_m
        )
        near = [each for each in near if not each.gone and each not in candidate.beside]
        occupant = next((k for k in near if is_in_place(observation, k, belief.pose)), None)
        if occupant is None:
            # While one of its name is being missed, wait: this may be that one, and get its id.
            is_missed = any(k.missed_s and not k.gone for k in self._landmarks.named(new.name))
            if not is_missed or reading.time_s > new.first_s + GONE_S + STEADY_S:
                self._enter(candidate)
        elif occupant.last_s >= new.first_s or reading.time_s > new.last_s + GONE_S:
            self._candidates.remove(candidate)  # It was the occupant, with a wrong pose or name.
        elif candidate.seen_s >= GONE_S:
            occupant.gone = True  # It was turned, nudged or exchanged.
            self._enter(candidate)

    def _enter(self, candidate: Candidate) -> None:
        landmark = candidate.landmark
        self._candidates.remove(candidate)
        landmark.pose = self._filter.alignment @ landmark.pose
        landmark.variances = landmark.local_variances()
        self._landmarks.add(landmark)
        self._follow_move(landmark.name)
        if not landmark.id:
            landmark.id, self._next_id = self._next_id, self._next_id + 1
        self._adjuster.is_stale = True

    def _follow_move(self, name: str) -> None:
        """An object that is gone has moved if one of its name and size has appeared since."""
        named = self._landmarks.named(name)
        for old in (each for each in named if each.gone):
            heirs = [
                each
                for each in named
                if not each.gone and each.first_s > old.last_s and _is_as_large(each, old)
            ]
            if heirs:
                heir = min(heirs, key=lambda each: np.linalg.norm((each.pose - old.pose)[:3, 3]))
                heir.id, heir.count = old.id, heir.count + old.count
                self._landmarks.reset(each for each in self._landmarks if each is not old)
                return

    def _close(self, loop: Loop, belief: Belief, reading: Reading) -> None:
        """Bend the map so that the loop closes, and merge its young objects into the old ones."""
        moves = corrections(loop, self._keyframes(), loop.belief.pose @ inverse(belief.pose))
        self._leg += loop.is_jump
        for keyframe, move in moves.items():
            keyframe.pose = move @ keyframe.pose
            keyframe.leg = self._leg if loop.is_jump else keyframe.leg
        for landmark in self._landmarks:
            if not landmark.stated and landmark.observations[0].keyframe in moves:
                landmark.pose = moves[landmark.observations[0].keyframe] @ landmark.pose
        for new, old in loop.same.items():
            old.absorb(new)
        for candidate in self._candidates:
            if candidate.landmark in loop.same:
                self._candidates.remove(candidate)
        self._landmarks.reset(each for each in self._landmarks if each not in loop.same)
        self._filter.restart(loop.belief, reading)
        self._adjuster.start_over()

    def _adopt(self, wait: bool) -> None:
        """Take over a finished fit. What is newer than it moves as its last keyframe did."""
        if not (adjusted := self._adjuster.finish(wait)):
            return
        correction, fitted = adjusted
        for keyframe in self._keyframes() - fitted:
            keyframe.pose = correction @ keyframe.pose
        for landmark in self._landmarks:
            if landmark not in fitted and not landmark.stated:
                landmark.pose = correction @ landmark.pose
        self._landmarks.reset(self._landmarks)
        self._adjuster.is_stale |= self._landmarks.merge_doubles()

    def _keyframes(self) -> set[Keyframe]:
        landmarks = (*self._landmarks, *(each.landmark for each in self._candidates))
        return {keyframe for each in landmarks for keyframe, _ in each.observations}


def _is_new_view(observation: Observation, landmark: Landmark, keyframe: Keyframe) -> bool:
    now = keyframe.reading
    for earlier, _ in reversed(landmark.observations):
        if earlier.reading.camera == now.camera and earlier.leg == keyframe.leg:
            step = (now.travel_m - earlier.reading.travel_m) / observation.range_m
            turn_rad = now.sums.turned_rad - earlier.reading.sums.turned_rad
            return step > _KEYFRAME_STEP or turn_rad > _KEYFRAME_TURN_RAD
    return True


def _is_as_large(first: Landmark, second: Landmark) -> bool:
    variance = np.nansum([first.variances[6], second.variances[6], 0.05**2])
    return bool(log(first.scale / second.scale) ** 2 < 9 * variance)
